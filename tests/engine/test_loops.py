"""The compiled loops compute what torch does, at any size."""

import math
import os
import subprocess
import sys

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from ettc_lmms.model_wrappers.engine.cpu import compiler, tuning
from ettc_lmms.model_wrappers.engine.kernels import portable
from support import tiny

sizes = st.integers(1, 70)
spreads = st.sampled_from([1e-3, 1, 30, 1e3])


@pytest.fixture(scope="module")
def loops():
    if not compiler.compile_loops(16):
        pytest.skip("Numba cannot be used here")
    from ettc_lmms.model_wrappers.engine.cpu import loops

    return loops


def numbers(*shape):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(math.prod(shape)))


@given(sizes, sizes, spreads)
def test_norm_and_activations(loops, rows, width, spread):
    both, weight, got = numbers(rows, 2, width) * spread, numbers(width), torch.empty(rows, width)
    first = both[:, 0].clone(memory_format=torch.contiguous_format)

    loops.rms_norm(first.numpy(), weight.numpy(), 1e-5, got.numpy())
    torch.testing.assert_close(got, functional.rms_norm(first, [width], weight, 1e-5))
    loops.gate(both.numpy(), got.numpy())
    torch.testing.assert_close(got, functional.silu(first) * both[:, 1])
    loops.gelu(first.numpy())
    torch.testing.assert_close(first, functional.gelu(both[:, 0], approximate="tanh"))


@given(st.integers(1, 5), st.integers(1, 3), st.integers(1, 7), st.integers(0, 9), sizes, spreads)
def test_attention_over_a_prompt_and_a_reply(loops, rows, heads, sharing, start, seen, spread):
    end, scale = start + seen, min(spread, 30) / 4
    queries, (key, value) = numbers(rows, heads, sharing, 16), numbers(2, rows, heads, 16)
    prompt, own = numbers(2, rows, heads, 3, 16), numbers(2, rows + 1, heads, end + 2, 16)
    own[:, :, :, :start] = own[:, :, :, end - 1 :] = own[:, rows] = math.nan
    after = own.clone()
    after[:, :rows, :, end - 1] = torch.stack([key, value])
    outputs, sums = portable(queries, *prompt, scale)

    given = [each.numpy() for each in (queries, key, value, own)]
    loops.attention(16)(*given, (start, end), scale, sums.numpy(), outputs.numpy())

    whole = torch.cat([prompt, after[:, :rows, :, start:end]], 3)
    torch.testing.assert_close(outputs, portable(queries, *whole, scale)[0], atol=2e-4, rtol=0)
    torch.testing.assert_close(own, after, equal_nan=True, atol=0, rtol=0)


def test_what_is_not_a_number_stays_so(loops):
    broken, gated = torch.full((1, 2, 20), math.nan), torch.zeros(1, 20)
    loops.gate(broken.numpy(), gated.numpy())
    loops.gelu(broken[0].numpy())
    assert gated.isnan().all() and broken.isnan().all()


@pytest.mark.skipif(not torch.cpu.get_capabilities().get("avx2"), reason="needs an x86 CPU")
def test_a_float32_model_gets_the_loops(loops):
    model = tiny.model("idefics3")
    tuning.tune_for_cpu(model)
    layer = model.get_decoder().layers[0]
    assert "forward" in vars(layer.mlp).keys() & vars(layer.input_layernorm).keys()
    assert hasattr(model, "ettc_attend_to_replies")


def start(**variables):
    """Return whether a new process gets the loops, and how many threads torch has afterwards."""
    code = (
        f"import torch, {compiler.__name__} as c;"
        "print(c.compile_loops(16), torch.get_num_threads())"
    )
    env = os.environ | {"OMP_NUM_THREADS": "1", **variables}
    return subprocess.check_output([sys.executable, "-c", code], env=env, text=True).split()


def test_a_damaged_cache_is_passed_over_and_torch_keeps_its_threads(loops, tmp_path):
    variables = {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_NUM_THREADS": "3"}
    assert start(**variables) == ["True", "1"]
    assert [index.write_text("") for index in tmp_path.rglob("*.nbi")]
    assert start(**variables) == ["True", "1"]


def test_loops_are_never_run_uncompiled():
    assert start(NUMBA_DISABLE_JIT="1") == ["False", "1"]
