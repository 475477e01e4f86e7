"""The engine's logits are plain `generate`'s, at every step. `pytest -s` prints the differences."""

from collections import defaultdict
from copy import deepcopy

import accelerate
import pytest
import torch
import transformers as tf
from PIL import Image, ImageDraw

from ettc_lmms.model_wrappers import engine
from ettc_lmms.model_wrappers.engine import Request, architectures, branches, plain, scheduler
from ettc_lmms.model_wrappers.engine.cpu import packing, tuning
from ettc_lmms.sampling.settings import Settings
from support import tiny

UNSHARED = {"gpt2", "gpt_oss", "lfm2", "qwen3_5"}
KINDS = [*tiny.TEXT_MODELS, *tiny.VISION_MODELS]
SMOLVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"


def generate(model, requests, **options):
    """The engine repacks its model, so the one that it is compared with must be another."""
    return engine.generate(deepcopy(model), requests, **options)


class Watch:
    """Sees the logits that every row samples from, and which prompts share a step."""

    def __init__(self, monkeypatch):
        self.logits = defaultdict(list)
        self.batches = []
        for path in (plain, scheduler):
            monkeypatch.setattr(path, "advance", self.advance)

    def advance(self, batch, logits):
        rows = [(each.request.tag, tuple(row.tokens)) for each in batch for row in each.rows]
        for row, values in zip(rows, logits, strict=True):
            self.logits[row].append(values.float().clone())
        self.batches.append({(each.request.tag, each.length) for each in batch})
        return branches.advance(batch, logits)

    def differences(self, model, requests, samples):
        """Return, for every step of every sample, how far our logits are from `generate`'s."""
        found = []
        for sample in samples:
            expected = stock_logits(model, requests[sample.tag], sample)
            for step, logits in enumerate(expected):
                seen = self.logits[sample.tag, tuple(sample.tokens[:step])]
                found.append(torch.stack(seen) - logits)
        return torch.cat(found).abs()


@pytest.fixture
def watch(monkeypatch):
    return Watch(monkeypatch)


def stock_logits(model, request, sample):
    """Make `generate` write the sample, one row by itself, and return its logits."""
    script = iter([*sample.tokens, 0])
    seen = []

    def follow(_, logits):
        seen.append(logits[0].clone())
        return torch.zeros_like(logits).index_fill(1, torch.tensor(next(script)), 1)

    model.generate(
        **request.inputs,
        do_sample=False,
        max_new_tokens=len(sample.tokens) + (not sample.cut_off),
        eos_token_id=[],
        pad_token_id=0,
        repetition_penalty=float(request.settings.repetition_penalty),
        logits_processor=[follow],
    )
    return seen


def tiny_requests(kind, **settings):
    """Prompts shorter and longer than a sliding window, with 0 to 2 pictures."""
    pictures = (1, 2, 1, 0, 0) if kind in tiny.VISION_MODELS else (0,) * 5
    return [
        Request(
            tag,
            tiny.inputs(kind, length, pictures[tag]),
            Settings(**{"max_new_tokens": (36, 7, 15, 9, 5)[tag], **settings}),
            seeds=range(10 * tag, 10 * tag + 3),
            eos=range(2, 7),
        )
        for tag, length in enumerate((2, 25, 9, 4, 14))
    ]


def test_every_architecture_that_shares_its_cache_is_compared_here():
    configs = [tiny.model(kind).config for kind in KINDS if kind not in UNSHARED]
    compared = {part.model_type for c in configs for part in (c, c.get_text_config())}
    assert compared == architectures.DECODERS | architectures.VISION_MODELS


@pytest.mark.parametrize("loops", [True, False], ids=["compiled loops", "torch alone"])
@pytest.mark.parametrize("kind", KINDS)
def test_tiny_models(kind, loops, watch, monkeypatch):
    if not loops:  # as on a GPU, and in bfloat16
        monkeypatch.setattr(tuning, "compile_loops", lambda _: False)
    model, requests = tiny.model(kind), tiny_requests(kind)
    samples = list(generate(model, requests, max_rows=7))

    assert sorted(sample[:2] for sample in samples) == [(t, i) for t in range(5) for i in range(3)]
    assert len({len(sample.tokens) for sample in samples}) > 3
    assert max(len(sample.tokens) for sample in samples) > tiny.WINDOW
    mixed = any(all(len(set(part)) > 1 for part in zip(*b, strict=True)) for b in watch.batches)
    assert mixed == (kind not in UNSHARED), "prompts of different ages should share a step"
    worst = watch.differences(model, requests, samples).max()
    print(f"{kind}: {worst:.1e}")
    assert worst < 1e-4


@pytest.mark.skipif(not torch.backends.mkl.is_available(), reason="needs MKL")
@pytest.mark.parametrize("mkl", [False, True])
def test_either_librarys_packed_weights_on_any_cpu(mkl, watch, monkeypatch):
    monkeypatch.setattr(packing, "prefers_mkl", lambda _: mkl)
    model, requests = tiny.model("idefics3"), tiny_requests("idefics3")
    samples = list(generate(model, requests))
    assert watch.differences(model, requests, samples).max() < 1e-4


@pytest.mark.parametrize("kind", ["qwen3", "mllama", "lfm2"])
def test_repetition_penalty(kind, watch):
    model, requests = tiny.model(kind), tiny_requests(kind, repetition_penalty=1.7)
    samples = list(generate(model, requests))
    assert watch.differences(model, requests, samples).max() < 1e-4


def test_replies_longer_than_a_cache_chunk_and_the_window(watch):
    model = tiny.model("gemma3")
    request = Request(0, tiny.inputs("gemma3", 20, 2), Settings(max_new_tokens=70), range(3), ())
    samples = list(generate(model, [request]))
    assert watch.differences(model, [request], samples).max() < 1e-4


@pytest.mark.parametrize("kind", ["gemma3", "llava", "mllama", "qwen2_5_vl", "qwen3"])
def test_loaded_from_disk_under_the_hooks_of_a_device_map(kind, watch, tmp_path):
    built = tiny.model(kind)
    built.save_pretrained(tmp_path)
    model = type(built).from_pretrained(tmp_path, attn_implementation="eager")
    places = dict.fromkeys(dict(model.named_modules()), "cpu")
    accelerate.hooks.attach_align_device_hook_on_blocks(model, places, offload=False)
    requests = tiny_requests(kind)[:4]
    samples = list(generate(model, requests))
    assert watch.differences(model, requests, samples).max() < 1e-4


def test_positions_that_depend_on_the_longest_row_are_not_batched(watch):
    rope = {"rope_type": "dynamic", "rope_theta": 100.0, "factor": 4.0}
    model = tiny.model("llama", rope_parameters=rope, max_position_embeddings=16)
    list(generate(model, tiny_requests("llama")))
    assert max(map(len, watch.batches)) == 1


def test_a_padded_prompt(watch):
    model, prompt = tiny.model("qwen3"), tiny.inputs("qwen3", 9)
    prompt["attention_mask"][0, :3] = 0
    request = Request(0, prompt, Settings(max_new_tokens=6), range(3), ())
    samples = list(generate(model, [request]))
    assert watch.differences(model, [request], samples).max() < 1e-4


def test_an_encoder_decoder(watch):
    sizes = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2}
    config = tf.T5Config(vocab_size=tiny.VOCABULARY, decoder_start_token_id=0, **sizes)
    model = tf.T5ForConditionalGeneration(config).eval()
    requests = tiny_requests("t5")[:3]
    samples = list(generate(model, requests))
    assert watch.differences(model, requests, samples).max() < 1e-4


@pytest.fixture(scope="module")
def smolvlm():
    """The model in float32, and three questions: two about pictures and one without."""
    processor = tf.AutoProcessor.from_pretrained(SMOLVLM, size={"longest_edge": 512})
    requests = []
    for tag, colour in enumerate(("red", "blue", None)):
        content = [{"type": "text", "text": "Describe the scene. " + "Take your time. " * tag}]
        if colour:
            picture = Image.new("RGB", (300, 200), "white")
            ImageDraw.Draw(picture).ellipse((40, 40, 150 + 90 * tag, 160), fill=colour)
            content.insert(0, {"type": "image", "image": picture})
        prompt = processor.apply_chat_template(
            [{"role": "user", "content": content}],
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
        )
        settings = Settings(max_new_tokens=(12, 5, 8)[tag])
        requests.append(Request(tag, prompt, settings, [1, 2], [processor.tokenizer.eos_token_id]))
    return tf.AutoModelForImageTextToText.from_pretrained(SMOLVLM, dtype=torch.float32), requests


@pytest.mark.real
def test_smolvlm(smolvlm, watch):
    model, requests = smolvlm
    samples = list(generate(model, requests, max_rows=4))
    assert max(map(len, watch.batches)) > 1
    worst = watch.differences(model, requests, samples).max()
    print(f"SmolVLM, float32: {worst:.1e}")
    assert worst < 1e-3


@pytest.mark.real
def test_smolvlm_in_bfloat16_is_as_near_to_float32_as_generate_is(smolvlm, watch):
    exact, requests = smolvlm
    model = tf.AutoModelForImageTextToText.from_pretrained(SMOLVLM, dtype=torch.bfloat16)
    samples = [sample for sample in generate(model, requests, max_rows=4) if sample.index == 0]
    ours, stock = [], []
    for sample in samples:
        truth, rounded = (stock_logits(m, requests[sample.tag], sample) for m in (exact, model))
        for step, logits in enumerate(truth):
            ours.append(watch.logits[sample.tag, tuple(sample.tokens[:step])][0] - logits)
            stock.append(rounded[step] - logits)
    ours, stock = torch.stack(ours).abs(), torch.stack(stock).abs()
    for name, errors in (("engine", ours), ("generate", stock)):
        print(f"SmolVLM, bfloat16, {name}: mean {errors.mean():.3f}, max {errors.max():.2f}")
    assert ours.mean() < 1.5 * stock.mean()
