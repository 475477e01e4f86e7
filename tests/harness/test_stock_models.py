import pytest

from support import checkpoints
from support.data import png
from support.scripted import Simple

KEY = "sk-made-up-0123456789"


def scripted(model_args=""):
    return "--model", "scripted", "--model_args", model_args


@pytest.mark.parametrize("kind", [(), ("--force_simple",)], ids=["chat", "simple"])
def test_sixteen_samples_are_drawn_and_logged_with_the_picture_and_the_papers_settings(lab, kind):
    lab.rows([{"image": png(size=(40, 30))}])
    run = lab.run(*scripted("says={sizes} {temperature} {top_k} {top_p} {max_new_tokens}"), *kind)
    expected = ["[(40, 30)] 0.8 50 0.95 1024"] * 16
    assert run.texts() == {("0", "scripted"): expected}
    assert run.logged()[0]["filtered_resps"] == [expected]


def test_every_sample_is_scored_not_only_the_first(lab):
    lab.rows([{"answer": 1}])
    run = lab.run(*scripted("says=A|B|B|C|D"), "--repeats", 5)
    scores = run.scores()
    assert (scores["voting"], scores["ettc"], scores["vote[scripted]"]) == (1, 1, 1)
    assert scores["mean_sample"] == scores["sample[scripted]"] == 0.4
    assert run.logged()[0]["question"]["votes"] == {"scripted": [0, 1, 1, 2, 3]}


@pytest.mark.parametrize("seed", [0, 1])
def test_abstentions_are_counted_and_never_guessed(lab, seed):
    lab.rows([{"answer": 1}])
    says = scripted("says=too blurry|too blurry|B")
    scores = lab.run(*says, "-n", 3, "--seed", seed, "--gen_kwargs", "max_new_tokens=2").scores()
    assert scores["ettc"] == 1
    assert scores["abstained"] == scores["cut_off"] == pytest.approx(2 / 3)


def test_options_with_one_text_are_one_option(lab):
    lab.rows([{"options": ["5", "7", "7", "9"], "answer": 2}])
    scores = lab.run(*scripted("says=B|C|A|A|B|C"), "-n", 6).scores()
    assert (scores["voting"], scores["mean_sample"]) == (1, pytest.approx(4 / 6))


def test_a_label_in_the_picture_is_not_taken_for_a_marker(lab):
    lab.rows([{"options": ["r", "a", "e", "m"], "answer": 1}])
    assert lab.run(*scripted("says=Answer: a")).scores()["mean_sample"] == 1


def test_thoughts_reach_the_extractor_and_the_log_whole(lab):
    run = lab.run(*scripted("says=<think>(A) looks likely|(B) maybe</think>A"), "-n", 2)
    assert run.logged()[0]["filtered_resps"] == [["<think>(A) looks likely", "(B) maybe</think>A"]]
    assert run.scores()["abstained"] == run.scores()["mean_sample"] == 0.5


def test_the_harnesss_dummy_model_has_an_undefined_cut_off_share(lab):
    scores = lab.run("--model", "dummy").scores()
    assert (scores["ettc"], scores["cut_off"]) == (1, None)


def test_one_greedy_sample_can_be_asked_for_even_with_the_harnesss_cache(lab):
    argv = *scripted("says=A"), "-n", 1, "--gen_kwargs", "temperature=0"
    for _ in range(2):
        run = lab.run(*argv, "--use_cache", lab.folder / "cache", "--cache_requests", "true")
        assert list(run.texts().values()) == [["A"]] * 3


def test_a_request_that_fails_now_and_then_is_retried_and_never_scored(lab):
    scores = lab.run(*scripted("says=A,fail=7")).scores()
    assert (scores["mean_sample"], scores["abstained"]) == (1, 0)


def test_a_dead_model_ends_the_run(lab):
    assert "all 48 requests failed" in lab.refusal(*scripted("fail=1"))


def test_samples_that_stay_missing_end_the_run_but_the_rest_are_saved(lab):
    assert "6 of 48 requests kept failing" in lab.refusal(*scripted("fail=2"))
    assert len(list(lab.folder.rglob("*.ettc.jsonl.gz"))) == 1


def test_a_model_that_never_varies_is_stopped_early_and_named(lab, monkeypatch):
    monkeypatch.setenv("GREEDY", "1")
    lab.rows(50)
    assert "model stuck: it never varies" in lab.refusal(*scripted("model=stuck"))
    assert lab.calls().count("sample stuck") <= 6 * 16


@pytest.mark.parametrize("member", [False, True])
def test_a_confident_model_is_not_one_that_never_varies(lab, member):
    lab.rows([{"answer": 1}] * 20)
    model = lab.ensemble(lab.member("a", "says=B")) if member else scripted("says=B")
    run = lab.run(*model, "--tasks", "ettc_tqa_direct")
    assert run.scores("ettc_tqa_direct")["ettc"] == 1


def test_a_checkpoints_top_k_of_one_does_not_make_a_stock_model_greedy(lab):
    checkpoints.save("qwen2_5_vl", folder := lab.folder / "tiny")
    (folder / "generation_config.json").write_text('{"do_sample": true, "top_k": 1}')
    lab.rows(1)
    model_args = f"pretrained={folder},device_map=cpu,max_pixels=3136,min_pixels=3136"
    model = "--model", "qwen2_5_vl", "--force_simple", "--model_args", model_args, "--device", "cpu"
    (texts,) = lab.run(*model, "-n", 4, "--gen_kwargs", "max_new_tokens=6").texts().values()
    assert len(set(texts)) == 4


def test_a_tiny_picture_among_normal_ones_is_answered_undistorted(lab):
    lab.rows([{"image": png(size=size)} for size in [(40, 30), (150, 12)]])
    texts = lab.run(*scripted("says={sizes}"), "-n", 1).texts()
    assert list(texts.values()) == [["[(40, 30)]"], ["[(350, 28)]"]]


@pytest.mark.parametrize(
    "argument",
    [f"key={KEY}", f'extra_headers={{"X-Key": "{KEY}"}}', f"base_url=http://me:{KEY}@localhost/v1"],
)
def test_no_key_reaches_the_results_or_an_error(lab, monkeypatch, capsys, argument):
    run = lab.run(*scripted(f"model=m,{argument}"), "-n", 1)
    assert run.results["config"]["model_args"].startswith("model=m,")
    assert KEY not in str(run.results)

    def fail(self, **arguments):
        raise RuntimeError(f"cannot take {arguments}")

    monkeypatch.setattr(Simple, "__init__", fail)
    message = lab.refusal(*scripted(argument))
    assert "cannot take" in message
    assert KEY not in message + capsys.readouterr().err
