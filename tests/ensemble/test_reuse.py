import pytest

from support.data import png


def test_a_finished_run_repeated_loads_no_model_and_holds_the_same_samples(lab, capsys):
    argv = *lab.ensemble(lab.member("a", "says=A|B|B|C")), "-n", 4
    first = lab.run(*argv)
    assert lab.calls() == ["load a", *["sample a"] * 12]
    second = lab.run(*argv)
    assert lab.calls() == []
    assert list(first.texts().values()) == list(second.texts().values()) == [list("ABBC")] * 3
    assert (second.total("reused"), second.total("drawn")) == (12, 0)
    assert "reused 12 samples and drew 0" in capsys.readouterr().out


def test_more_samples_questions_or_members_draw_only_what_is_missing(lab, monkeypatch):
    a, b = lab.member("a"), lab.member("b")
    assert lab.run(*lab.ensemble(a), "-n", 4, "--limit", 2).total("drawn") == 8
    assert lab.run(*lab.ensemble(a), "-n", 4).total("drawn") == 4
    assert lab.run(*lab.ensemble(a), "-n", 6).total("drawn") == 6
    assert lab.run(*lab.ensemble(a), "-n", 2).total("drawn") == 0
    grown = lab.run(*lab.ensemble(b, a), "-n", 6)
    assert grown.total("drawn") == 18
    assert lab.calls().count("sample a") == 18
    monkeypatch.setenv("ETTC_STORE", str(lab.folder / "another"))
    assert lab.run(*lab.ensemble(a, b), "-n", 6).texts() == grown.texts()


def test_neighbouring_seeds_share_no_sample(lab):
    lab.rows(1)
    argv = *lab.ensemble(lab.member("a")), "-n", 4
    seven, eight = (lab.run(*argv, "--seed", seed).texts()["0", "a"] for seed in (7, 8))
    assert len({*seven, *eight}) == 8


@pytest.mark.parametrize(
    "change",
    [
        ["--gen_kwargs", "temperature=0.7"],
        ["--gen_kwargs", "top_k=40"],
        ["--gen_kwargs", "top_p=0.9"],
        ["--gen_kwargs", "max_new_tokens=512"],
        ["--gen_kwargs", "repetition_penalty=1.1"],
        ["--seed", "1"],
        ["--tasks", "ettc_tqa_direct"],
        ["--system_instruction", "Be brief."],
    ],
    ids=" ".join,
)
def test_a_changed_setting_is_never_answered_from_the_store(lab, change):
    argv = *lab.ensemble(lab.member("a")), "-n", 2
    lab.run(*argv)
    assert lab.run(*argv, *change).total("reused") == 0


def test_a_changed_question_option_or_image_is_drawn_afresh_but_a_changed_gold_is_not(lab):
    argv = *lab.ensemble(lab.member("a")), "-n", 2
    lab.rows(4)
    before = lab.run(*argv).texts()
    lab.rows(
        [{"question": "Else?"}, {"options": ["x", "y"]}, {"image": png("blue")}, {"answer": 1}]
    )
    after = lab.run(*argv).texts()
    assert [before[key] == after[key] for key in before] == [False, False, False, True]


def test_a_changed_member_is_drawn_afresh(lab):
    lab.run(*lab.ensemble(lab.member("a")), "-n", 2)
    for changed in ({"model_args": "length=9"}, {"system_instruction": "Be brief."}):
        assert lab.run(*lab.ensemble(lab.member("a", **changed)), "-n", 2).total("reused") == 0


def test_questions_with_one_prompt_are_paid_for_once(lab):
    lab.rows([{"question": "Same?"}] * 2)
    texts = lab.run(*lab.ensemble(lab.member("a"))).texts()
    assert texts["0", "a"] == texts["1", "a"]
    assert lab.calls().count("sample a") == 16


def test_unpinned_weights_resume_a_failed_run_but_not_a_finished_one(lab):
    unpinned = lab.folder / "api.yaml"
    unpinned.write_text("model: scripted\n")
    assert "member dead" in lab.refusal(*lab.ensemble(unpinned, lab.member("dead", "fail=1")))
    assert lab.run(*lab.ensemble(unpinned), "--limit", 1).total("reused") == 16
    assert lab.run(*lab.ensemble(unpinned)).total("reused") == 32
    assert lab.run(*lab.ensemble(unpinned)).total("reused") == 0


def test_a_member_that_never_varies_is_stopped_and_its_copies_are_not_reused(lab, monkeypatch):
    lab.rows(30)
    argv = lab.ensemble(lab.member("stuck"))
    monkeypatch.setenv("GREEDY", "1")
    assert "member stuck: it never varies" in lab.refusal(*argv)
    assert lab.calls().count("sample stuck") == 3 * 16
    monkeypatch.delenv("GREEDY")
    assert lab.run(*argv).total("reused") == 0


def test_the_store_can_be_turned_off(lab):
    lab.run("--model", "ettc", "--model_args", f"members={lab.member('a')},store=false")
    assert not (lab.folder / "store").exists()


def test_a_store_that_cannot_be_written_is_found_before_any_model_loads(lab, monkeypatch):
    monkeypatch.setenv("ETTC_STORE", "/dev/null/store")
    assert "cannot write to the sample store" in lab.refusal(*lab.ensemble(lab.member("a")))
    assert lab.calls() == []
