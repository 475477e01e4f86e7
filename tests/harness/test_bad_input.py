import pytest

from support.data import png, write_rows
from support.harness import spawn


@pytest.fixture(params=["stock", "ensemble"])
def model(request, lab):
    return ("--model", "scripted") if request.param == "stock" else lab.ensemble(lab.member("a"))


@pytest.mark.parametrize(
    ("argv", "cause"),
    [
        (["--gen_kwargs", "temperature=0"], "temperature=0 (or do_sample=false) cannot sample"),
        (["--gen_kwargs", "do_sample=false"], "cannot sample"),
        (["--gen_kwargs", "top_k=1"], "top_k=1 cannot sample"),
        (["--gen_kwargs", "top_p=0"], "top_p must be above 0"),
        (["--gen_kwargs", "temperature=hot"], "temperature must be a number, not 'hot'"),
        (["--gen_kwargs", "seed=3"], "use --seed"),
        (["--gen_kwargs", "temperature"], "--gen_kwargs must be written name=value"),
        (["--offset", "-1"], "--offset must be >= 0"),
        (["--output_path", ""], "Specify --output_path"),
        (["--tasks", "ettc_tqa,no_such_task"], "no_such_task"),
        (["--repeats", "0"], "--repeats must be 1 or more"),
        (["--offset", "3"], "--offset 3 is past"),
        (["--tasks", "ettc_mathvsta"], "Did you mean 'ettc_mathvista'?"),
        (["--tasks", "ettc_mmmu"], "mmmu"),
        (["--output_path", "/dev/null/results"], "cannot write to --output_path"),
    ],
)
def test_a_bad_command_is_refused_before_any_model_loads(lab, model, argv, cause):
    assert cause in lab.refusal(*model, *argv)
    assert lab.calls() == []


def test_a_broken_image_is_found_before_any_model_loads(lab, model):
    lab.rows([{}, {"image": png()[:60]}])
    assert "TQA row 1" in lab.refusal(*model)
    assert lab.calls() == []


def test_a_missing_column_is_found_before_any_model_loads(lab, model):
    write_rows(lab.folder / "data/tqa/test.parquet", [{"question": "Which?", "answer": 0}])
    assert "options" in lab.refusal(*model)
    assert lab.calls() == []


def test_an_unknown_setting_is_refused(lab, monkeypatch):
    monkeypatch.setenv("ETTC_PROMPT", "paper")
    assert "ETTC_PROMPT must be default or authors" in lab.refusal("--model", "dummy")


def test_earlier_entries_of_a_config_list_are_shown_when_a_later_one_fails(lab, capsys):
    config = lab.folder / "list.yaml"
    config.write_text("- {model: dummy}\n- {model: dummy, gen_kwargs: temperature=0}\n")
    assert "cannot sample" in lab.refusal("--config", config)
    assert "vote[dummy]" in capsys.readouterr().out


def test_the_installed_command_exits_with_1_and_hides_the_hub_token(lab, monkeypatch):
    token = "hf_" + "s3cret" * 6
    monkeypatch.setenv("HF_TOKEN", token)
    done = spawn("--model", "ettc", "--model_args", "members=smoll", "--tasks", "ettc_demo")
    assert done.returncode == 1
    assert "member 'smoll'" in done.stderr
    assert "preset (smol)" in done.stderr
    assert "Traceback" not in done.stderr
    assert token not in done.stdout + done.stderr


def test_an_ensemble_on_an_unknown_stock_task_fails(lab):
    assert "mmmu_vall" in lab.refusal(*lab.ensemble(lab.member("a")), "--tasks", "mmmu_vall")


def test_a_mistyped_argument_is_refused_without_its_key(lab):
    message = lab.refusal("--model", "scripted", "--model_args", "api_key:sk-made-up-key")
    assert message == "ettc: --model_args must be written name=value,name=value"
