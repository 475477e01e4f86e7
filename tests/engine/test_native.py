import io
import shutil
import weakref
from dataclasses import replace
from pathlib import Path

import pytest
import torch
import transformers as tf
from PIL import Image

from ettc_lmms.errors import EttcError
from ettc_lmms.model_wrappers import engine
from ettc_lmms.model_wrappers.native import NativeBackend, backend, hardware
from ettc_lmms.sampling.jobs import Job, Prompt
from ettc_lmms.sampling.settings import Settings
from support import tiny


@pytest.fixture(scope="module")
def text_model(tmp_path_factory):
    return tiny.checkpoint(tmp_path_factory.mktemp("text"), "llama", max_position_embeddings=100)


@pytest.fixture(scope="module")
def vision_model(tmp_path_factory):
    return tiny.checkpoint(tmp_path_factory.mktemp("vision"), "qwen2_5_vl")


@pytest.fixture
def asked(monkeypatch):
    """The model (weakly) and inputs of each request that reaches the engine."""
    generate, seen = engine.generate, []

    def spy(model, requests, **options):
        requests = list(requests)
        seen.extend((weakref.ref(model), request.inputs) for request in requests)
        return generate(model, requests, **options)

    monkeypatch.setattr(engine, "generate", spy)
    return seen


def png(width=64, height=64, colour="red"):
    Image.new("RGB", (width, height), colour).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def job(*parts, seed=0, numbers=(0, 1, 2), system="", **settings):
    settings = Settings(**{"max_new_tokens": 12, **settings})
    return Job("question 7", Prompt(parts or ("Why?",), system), settings, seed, tuple(numbers))


def draw(model, *jobs, **arguments):
    drawn = NativeBackend(model, **arguments).draw(iter(jobs))
    return [each.sample for each in sorted(drawn, key=lambda d: (jobs.index(d.job), d.number))]


def test_a_sample_follows_from_seed_plus_number(text_model):
    whole = draw(text_model, job(seed=5, numbers=range(6)))
    assert len(set(whole)) == 6
    assert draw(text_model, job(seed=6, numbers=(0, 4)), batch_size=1) == [whole[1], whole[5]]


def test_a_checkpoint_with_top_k_1_still_varies_and_its_eos_tokens_apply(text_model, tmp_path):
    folder = shutil.copytree(text_model, tmp_path / "greedy")
    ends = list(range(5, 20))
    tf.GenerationConfig(do_sample=True, top_k=1, eos_token_id=ends).save_pretrained(folder)
    samples = draw(str(folder), job(numbers=range(16)))
    assert len({sample.text for sample in samples}) > 8
    assert {sample.cut_off for sample in samples} == {True, False}
    assert not any(set(sample.text) & set(" !#$%&'()*+,-") for sample in samples)


def test_until_ends_a_sample_and_is_left_out(text_model):
    [whole] = draw(text_model, job(numbers=[0]))
    stop = whole.text[4:7]
    [cut] = draw(text_model, job(numbers=[0], until=("never", stop)))
    assert (cut.text, cut.cut_off) == (whole.text[:4], False)
    assert cut.tokens < whole.tokens


def test_think_tags_stay_and_other_special_tokens_go(text_model):
    samples = draw(text_model, job(numbers=range(64), temperature=9, top_k=0, max_new_tokens=30))
    text = "".join(sample.text for sample in samples)
    assert "</think>" in text
    assert not any(token in text for token in ("<pad>", "<bos>", "<eos>", "<|image_pad|>"))


def test_a_thought_that_the_template_opens_is_part_of_the_sample(tmp_path):
    model = tiny.checkpoint(tmp_path, template=tiny.CHAT_TEMPLATE + "{{ '<think>\\n' }}")
    assert all(sample.text.startswith("<think>\n") for sample in draw(model, job()))


def test_the_system_prompt_is_given(text_model, asked):
    draw(text_model, job("Why?", system="Be brief."))
    prompt = tf.AutoTokenizer.from_pretrained(text_model).decode(asked[0][1]["input_ids"][0])
    assert prompt == "system:Be brief.<eos>user:Why?<eos>assistant:"


def test_pictures_none_or_several_with_special_tokens_in_the_text(vision_model, asked):
    text = "Is <|image_pad|> an <eos>?"
    samples = draw(vision_model, job(text), job(png(), text), job(png(), text, png(150, 12)))
    assert len(samples) == 9
    assert [len(inputs.get("image_grid_thw", ())) for _, inputs in asked] == [0, 1, 2]
    assert [int((inputs["input_ids"] == 2).sum()) for _, inputs in asked] == [1, 1, 1]


@pytest.mark.parametrize(
    ("limit", "patches"),
    [({}, [40, 80]), ({"max_image_side": 160}, [20, 40]), ({"max_pixels": 12_800}, [20, 40])],
)
def test_image_limits(vision_model, asked, limit, patches):
    draw(vision_model, job(png(320, 160), "What?", numbers=[0]), **limit)
    assert asked[0][1]["image_grid_thw"][0, 1:].tolist() == patches


def test_the_context_refuses_a_prompt_and_cuts_off_a_reply(text_model):
    with pytest.raises(EttcError, match=r"question 7 takes 116 tokens.*holds 100"):
        draw(text_model, job("x" * 100))
    assert {sample[1:] for sample in draw(text_model, job("x" * 81))} == {(3, True)}


def test_bad_jobs_are_refused_before_the_model_loads(text_model, vision_model, asked):
    with pytest.raises(EttcError, match=r"question 7.*reads only text"):
        draw(text_model, job(png(), "What?"))
    with pytest.raises(EttcError, match="cannot read question 7"):
        draw(vision_model, job(b"no image", "What?"))
    assert not asked


@pytest.mark.parametrize("early", [True, False])
def test_the_model_is_freed(text_model, asked, early):
    samples = NativeBackend(text_model).draw([job()])
    next(samples)
    model = asked[0][0]
    assert model() is not None
    samples.close() if early else list(samples)
    assert model() is None


def test_identity(vision_model, tmp_path):
    def identity(model=vision_model, **arguments):
        return NativeBackend(str(model), **arguments).identity()

    copy = shutil.copytree(vision_model, tmp_path / "copy")
    assert identity(copy, batch_size=2, device="cpu", dtype="float32") == identity()
    for change in ({"dtype": "bfloat16"}, {"max_image_side": 99}, {"min_pixels": 99}):
        assert identity(**change) != identity()


@pytest.mark.parametrize(
    ("own", "fast", "used"),
    [("bfloat16", True, "bfloat16"), ("bfloat16", False, "float32"), ("float16", True, "float32")],
)
def test_the_default_dtype_on_a_cpu(text_model, tmp_path, monkeypatch, own, fast, used):
    config = shutil.copytree(text_model, tmp_path / "copy") / "config.json"
    config.write_text(config.read_text().replace("float32", own))
    monkeypatch.setattr(hardware, "has_fast_bfloat16", lambda: fast)
    assert NativeBackend(str(config.parent), device="cpu").identity()["dtype"] == used


def test_each_rank_takes_its_own_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)
    monkeypatch.setenv("LOCAL_RANK", "2")
    chosen = [str(hardware.choose_device(name)) for name in (None, "cuda", "cuda:1", "cpu")]
    assert chosen == ["cuda:2", "cuda:2", "cuda:1", "cpu"]


@pytest.mark.parametrize(("free", "place"), [(10**9, "cuda:0"), (10**5, "auto")])
def test_a_model_too_large_for_one_gpu_is_spread(text_model, monkeypatch, free, place):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(backend, "free_bytes", lambda _: free)
    assert str(NativeBackend(text_model)._placement()) == place


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"max_pixel": 5}, "unknown model argument max_pixel"),
        ({"max_pixels": 5}, "takes no max_pixels"),
        ({"batch_size": 0}, "batch_size must be"),
        ({"max_image_side": "big"}, "max_image_side must be"),
        ({"dtype": "int4"}, "dtype must be"),
        ({"device": "gpu"}, "unknown device"),
        ({"device": "cuda:99"}, "torch sees"),
    ],
)
def test_bad_arguments(text_model, arguments, cause):
    with pytest.raises(EttcError, match=cause):
        NativeBackend(text_model, **arguments)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("config.json", "{", "cannot load"),
        ("config.json", '{"model_type": "vit"}', "vit model"),
        ("chat_template.jinja", "", "no chat template"),
        ("model.safetensors", "torn", "cannot load"),
    ],
)
def test_bad_checkpoints(text_model, tmp_path, name, content, cause):
    folder = shutil.copytree(text_model, tmp_path / "copy")
    (folder / name).write_text(content)
    with pytest.raises(EttcError, match=cause):
        draw(str(folder), job())


def test_weights_that_the_checkpoint_lacks_are_not_left_random(text_model, tmp_path):
    config = Path(shutil.copytree(text_model, tmp_path / "copy")) / "config.json"
    config.write_text(config.read_text().replace('layers": 3', 'layers": 4'))
    with pytest.raises(EttcError, match=r"lacks 9 weights.*layers\.3"):
        draw(str(config.parent), job())


def test_extra_settings_are_refused_by_name(text_model):
    backend = NativeBackend(text_model)
    assert backend.settings_used(Settings())["top_k"] == 50
    with pytest.raises(EttcError, match="min_p"):
        backend.settings_used(replace(Settings(), extra={"min_p": 0.1}))


@pytest.mark.real
def test_smolvlm_sees_one_tile_and_names_its_colour(asked):
    question = "What colour is this <image>? Answer in one word."
    jobs = [job(png(900, 700, colour), question, temperature=0.2) for colour in ("red", "blue")]
    samples = draw("HuggingFaceTB/SmolVLM-256M-Instruct", *jobs, max_image_side=512)
    assert asked[0][1]["pixel_values"].shape == (1, 1, 3, 512, 512)
    assert [sample.text.strip(" .").lower() for sample in samples] == ["red"] * 3 + ["blue"] * 3
    assert not any(sample.cut_off for sample in samples)
