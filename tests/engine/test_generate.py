"""What callers of `generate` rely on, on the shared path (qwen3) and the plain one (lfm2)."""

from copy import copy
from dataclasses import replace
from functools import cache

import pytest
import torch
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

from ettc_lmms.errors import EttcError
from ettc_lmms.model_wrappers.engine import (
    Request,
    generate,
    kernels,
    pictures,
    plain,
    scheduler,
    supports,
)
from ettc_lmms.model_wrappers.engine.memory import cgroup_headroom
from ettc_lmms.sampling.settings import Settings
from support import tiny

both_paths = pytest.mark.parametrize("kind", ["qwen3", "lfm2"])
shared_model = cache(tiny.model)


def request(tag=0, seeds=range(4), eos=range(2, 12), **settings):
    prompt = tiny.inputs("qwen3", 3 + tag)
    return Request(tag, prompt, Settings(**{"max_new_tokens": 10, **settings}), seeds, eos)


def replies(model, requests, **options):
    """Return the tokens by tag and seed, having checked that each sample came once."""
    seeds = {each.tag: each.seeds for each in requests}
    samples = list(generate(model, requests, **options))
    found = {(s.tag, seeds[s.tag][s.index]): s.tokens for s in samples}
    assert len(samples) == len(found) == sum(map(len, seeds.values()))
    return found


def watch_steps(monkeypatch, fail=lambda rows: False):
    """Record the rows of every step, and run out of memory where `fail` says so."""
    step, sizes = scheduler.step, []

    def watched(model, groups):
        logits = step(model, groups)
        if fail(len(logits)):
            raise torch.OutOfMemoryError
        sizes.append(len(logits))
        return logits

    monkeypatch.setattr(scheduler, "step", watched)
    return sizes


@cache
def alone(kind, tag, seed):
    return replies(shared_model(kind), [request(tag, [seed])])[tag, seed]


@both_paths
@examples(max_examples=12)
@given(
    wanted=st.dictionaries(st.integers(0, 3), st.lists(st.integers(0, 7), unique=True), min_size=1),
    max_rows=st.integers(1, 12),
    global_seed=st.integers(0, 99),
)
def test_a_sample_depends_on_its_prompt_and_seed_alone(kind, wanted, max_rows, global_seed):
    torch.manual_seed(global_seed)
    requests = [request(tag, seeds) for tag, seeds in wanted.items()]
    found = replies(shared_model(kind), requests, max_rows=max_rows)
    assert found == {key: alone(kind, *key) for key in found}


def test_requests_with_different_settings_share_a_batch():
    model = shared_model("qwen3")
    requests = [request(0, temperature=0), request(1, repetition_penalty=2), request(2, top_k=3)]
    assert replies(model, requests) == {
        key: tokens for each in requests for key, tokens in replies(model, [each]).items()
    }


@both_paths
def test_the_checkpoints_generation_config_never_applies(kind):
    model, asked = tiny.model(kind), [request(seeds=range(8), eos=())]
    expected = replies(model, asked)
    model.generation_config.update(
        do_sample=True, top_k=1, repetition_penalty=3.0, num_beams=2, suppress_tokens=[*range(60)]
    )
    assert replies(model, asked) == expected
    assert len(set(map(tuple, expected.values()))) == 8


@both_paths
def test_temperature_zero_is_greedy_generate(kind):
    model, asked = shared_model(kind), request(seeds=[5], eos=(), temperature=0)
    expected = model.generate(**asked.inputs, do_sample=False, max_new_tokens=10, eos_token_id=[])
    assert replies(model, [asked])[0, 5] == expected[0, -10:].tolist()


@both_paths
def test_the_three_ways_to_end(kind):
    model, asked = shared_model(kind), request(seeds=[1], eos=(), max_new_tokens=4)
    [(*_, tokens, cut_off)] = generate(model, [asked])
    assert (len(set(tokens)), cut_off) == (4, True)
    for change, expected in (
        ({"eos": tokens[:1]}, []),
        ({"eos": tokens[3:]}, tokens[:3]),
        ({"stop": lambda so_far: so_far == tokens[:2]}, tokens[:2]),
    ):
        assert list(generate(model, [replace(asked, **change)])) == [(0, 0, expected, False)]


def test_the_prompt_is_read_once_even_for_more_samples_than_rows(monkeypatch):
    model, seen = tiny.model("qwen2_5_vl"), []
    model.model.visual.register_forward_hook(lambda *_: seen.append("image"))
    model.lm_head.register_forward_pre_hook(lambda _, given: seen.append(given[0].shape[1]))
    sizes = watch_steps(monkeypatch)
    asked = replace(request(seeds=range(20)), inputs=tiny.inputs("qwen2_5_vl", 9, 1))
    replies(model, [asked], max_rows=6)
    assert seen == ["image"] + [1] * (1 + len(sizes))
    assert max(sizes) == 6


@pytest.mark.parametrize("kind", sorted(set(tiny.VISION_MODELS) - {"mllama", "qwen3_5"}))
def test_a_picture_that_comes_again_is_not_encoded_again(kind, monkeypatch):
    model, encoded = tiny.model(kind), []
    first, other = (replace(request(i), inputs=tiny.inputs(kind, 5 + i, 1)) for i in range(2))
    again = replace(
        other, tag=2, inputs=other.inputs | {"pixel_values": first.inputs["pixel_values"]}
    )
    requests = [first, other, again]
    expected = {key: found for each in requests for key, found in replies(model, [each]).items()}
    model.get_encoder("image").register_forward_hook(lambda *_: encoded.append(1))
    assert (replies(model, requests), len(encoded)) == (expected, 2)
    kept = pictures.Pictures()
    replies(tiny.model(kind), requests, pictures=kept)  # an earlier round's copy of the model
    assert (replies(model, requests, pictures=kept), len(encoded)) == (expected, 2)
    monkeypatch.setattr(pictures, "_MOST_BYTES", 0)
    assert (replies(model, requests), len(encoded)) == (expected, 2 + 3)


def test_pictures_that_overflow_their_room_still_serve_the_next_round(monkeypatch):
    model, encoded = tiny.model("idefics3"), []
    requests = [replace(request(i, [0]), inputs=tiny.inputs("idefics3", i, 1)) for i in range(20)]
    model.get_encoder("image").register_forward_hook(lambda *_: encoded.append(1))
    monkeypatch.setattr(pictures, "_MOST_BYTES", 18 * 4 * 64 * 4)  # 18 pictures of 4 tokens
    kept = pictures.Pictures()
    assert replies(model, requests, pictures=kept) == replies(model, requests, pictures=kept)
    assert 20 < len(encoded) <= 30


def test_samples_that_agree_so_far_are_one_row(monkeypatch):
    sizes = watch_steps(monkeypatch)
    replies(shared_model("qwen3"), [request(seeds=range(16), eos=(), temperature=0.001)])
    assert sizes == [1] * 9


@pytest.mark.parametrize("kind", ["qwen2_5_vl", "idefics3", "qwen3_5"])
def test_the_model_is_usable_between_requests_and_afterwards(kind):
    model, prompt = tiny.model(kind), tiny.inputs(kind, 5, 1)

    def own_reply():
        return model.generate(**prompt, do_sample=False, max_new_tokens=4).tolist()

    def requests():
        for tag in range(99):
            read.append(own_reply())
            yield replace(request(tag, eos=()), inputs=tiny.inputs(kind, 7, 2))

    expected, before, read = own_reply(), repr(model.generation_config), []
    samples = generate(model, requests(), max_rows=8)
    for _ in range(5):
        next(samples)
        assert torch.is_grad_enabled()
    samples.close()
    assert read in ([expected] * 2, [expected] * 3)
    assert (own_reply(), repr(model.generation_config)) == (expected, before)


@pytest.mark.parametrize("free", [1, 300_000, 3_000_000])
def test_little_memory_gives_smaller_batches_and_the_same_samples(monkeypatch, free):
    model, requests = shared_model("qwen3"), [request(tag, range(40)) for tag in range(3)]
    expected = replies(model, requests)
    sizes = watch_steps(monkeypatch)
    monkeypatch.setattr(scheduler, "free_bytes", lambda _: free)
    assert replies(model, requests) == expected
    row_bytes = 32 * 3 * 2 * 2 * 16 * 4  # a chunk of tokens, layers, keys and values, heads, size
    assert free / row_bytes / 5 <= max(sizes) <= max(1, free / row_bytes)


def test_replies_that_outgrow_their_memory_start_over(monkeypatch):
    model = shared_model("qwen3")
    requests = [request(tag, range(2), eos=(), max_new_tokens=300) for tag in range(2)]
    expected = replies(model, requests)
    sizes = watch_steps(monkeypatch)
    monkeypatch.setattr(scheduler, "free_bytes", lambda _: 1_600_000)
    assert replies(model, requests) == expected
    assert (sizes[100], sizes[298]) == (4, 2)


def test_running_out_of_memory_in_a_step_shrinks_the_batch(monkeypatch):
    model, requests = shared_model("qwen3"), [request(tag, range(8)) for tag in range(3)]
    expected = replies(model, requests)
    watch_steps(monkeypatch, fail=lambda rows: rows > 3)
    assert replies(model, requests) == expected
    watch_steps(monkeypatch, fail=lambda rows: True)
    with pytest.raises(EttcError, match="out of memory on a single sample of 0"):
        replies(model, requests)


def test_a_prompt_that_needs_the_batchs_memory_waits_for_it(monkeypatch):
    model, requests = shared_model("qwen3"), [request(0), request(1)]
    expected, prefill, sizes = replies(model, requests), scheduler.prefill, watch_steps(monkeypatch)

    def tight(model, asked):
        if asked.tag and not sizes:
            raise torch.OutOfMemoryError
        return prefill(model, asked)

    monkeypatch.setattr(scheduler, "prefill", tight)
    assert replies(model, requests) == expected
    sizes.clear()
    with pytest.raises(EttcError, match="out of memory on a single sample of 1"):
        replies(model, requests[1:])


def test_the_plain_path_shrinks_too(monkeypatch):
    model, requests = shared_model("lfm2"), [request(seeds=range(7))]
    expected, stock = replies(model, requests), plain.stock_generate

    def tight(model, inputs, options, **hooks):
        if options["num_return_sequences"] > 2:
            raise torch.OutOfMemoryError
        return stock(model, inputs, options, **hooks)

    monkeypatch.setattr(plain, "stock_generate", tight)
    assert replies(model, requests) == expected


def test_cgroup_limits_of_both_versions_and_of_parents(tmp_path):
    for name, text in {
        "proc/self/cgroup": "5:cpu:/x\n4:memory:/docker/unmounted\n0::/job/step\n",
        "sys/fs/cgroup/memory/memory.limit_in_bytes": "900\n",
        "sys/fs/cgroup/memory/memory.stat": "total_cache 700\ntotal_rss 100\n",
        "sys/fs/cgroup/job/step/memory.max": "max\n",
        "sys/fs/cgroup/job/step/memory.stat": "anon 10\n",
        "sys/fs/cgroup/job/memory.max": "500\n",
        "sys/fs/cgroup/job/memory.stat": "anon 20\nfile 400\n",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(cgroup_headroom(tmp_path)) == [800, 480]
    assert list(cgroup_headroom(tmp_path / "no_linux")) == []


def test_a_fused_kernel_is_used_only_if_it_agrees_with_the_definition(monkeypatch):
    choose = kernels.best_kernel.__wrapped__
    assert choose(torch.device("cpu"), torch.bfloat16, 64) is not kernels.portable
    monkeypatch.setattr(
        kernels, "_cpu", lambda q, k, v, scale: kernels.portable(q, k, v, 2 * scale)
    )
    assert choose(torch.device("cpu"), torch.bfloat16, 64) is kernels.portable


def test_a_layer_that_bypasses_our_attention_is_an_error_not_a_sample():
    model = tiny.model("qwen3")
    model.model.layers[1].self_attn.config = copy(model.config)
    with pytest.raises(EttcError, match="attention layers have been replaced"):
        replies(model, [request()])


def test_the_cuda_kernel_is_called_as_torch_declares_it():
    queries, keys = (torch.empty(2, 3, tokens, 64, device="meta") for tokens in (7, 50))
    outputs, sums = kernels._cuda(queries, keys, keys, 0.1)
    assert (outputs.shape, sums.shape) == (queries.shape, queries.shape[:3])


def test_a_model_with_its_own_generate():
    class Deaf(type(shared_model("qwen3"))):
        def generate(self, input_ids, **_):
            return input_ids

    model = Deaf(shared_model("qwen3").config)
    assert supports(shared_model("qwen3"))
    assert supports(shared_model("lfm2"))
    assert not supports(model)
    assert not supports(torch.nn.Linear(1, 1))
    with pytest.raises(EttcError, match="does not follow our sampling settings"):
        replies(model, [request()])
