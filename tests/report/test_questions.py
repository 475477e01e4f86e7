import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from ettc_lmms import extract
from ettc_lmms.report import questions
from ettc_lmms.report.marking import split_at_vote
from ettc_lmms.report.pictures import embed
from ettc_lmms.runs import read
from ettc_lmms.tables.results import Results
from support.runs import make_run

OPTIONS = ["12", "15", "18"]


@pytest.mark.parametrize(
    ("text", "marked"),
    [
        ("B. 15", "B. 15"),
        ("It is not 12. The answer is (B). Hope that helps!", "The answer is (B)."),
        ("Answer: B\nThat is because the sum is 15.", "Answer: B"),
        ("The answer is A. Wait, no.\nThe answer is C.", "The answer is C."),
        ("I cannot see the picture.", ""),
    ],
)
def test_the_sentence_that_gives_the_vote_is_marked(text, marked):
    assert split_at_vote(text, extract(text, OPTIONS), OPTIONS, True)[1] == marked


@given(st.lists(st.sampled_from(["Answer: ", "B", "(C)", "12", ". ", "\n", "not ", "😀"])))
def test_marking_loses_no_text_and_never_marks_another_option(pieces):
    text = "".join(pieces)
    parts = split_at_vote(text, 1, OPTIONS, True)
    assert "".join(parts) == text
    assert not parts[1] or extract(parts[1], OPTIONS) == 1


def test_pictures_come_only_from_the_runs_folder(tmp_path):
    (folder := tmp_path / "run").mkdir()
    Image.new("RGB", (40, 40)).save(file := io.BytesIO(), "PNG")
    for path in (folder / "own.png", tmp_path / "other.png"):
        path.write_bytes(file.getvalue())
    (folder / "link.png").symlink_to(tmp_path / "other.png")
    (folder / "cut.png").write_bytes(file.getvalue()[:20])
    assert embed(str(folder / "own.png"), [folder])["src"].startswith("data:image/webp")
    for name in ("link.png", "../other.png"):
        assert embed(str(folder / name), [folder]) == {
            "missing": "it lies outside the run's folder"
        }
    assert "missing" in embed(str(folder / "cut.png"), [folder])


@pytest.fixture
def results(tmp_path):
    for benchmark in ("oaks", "pines"):
        make_run(tmp_path, ("a", "b", "c"), 150, samples=3, benchmark=benchmark)
    return Results.of(read(tmp_path))


def test_disagreements_get_most_of_the_room_in_every_benchmark(results):
    kept = questions.gather(results, 20).details
    for t, (group, _) in enumerate(results.benchmarks()):
        differ = group.outcomes[0]["ettc"] != group.outcomes[0]["voting"]
        assert sorted(differ[q] for q in range(150) if f"{t}-{q}" in kept) == [0] * 2 + [1] * 8


def test_a_question_asked_for_is_kept_beyond_the_limit(results):
    assert set(questions.gather(results, 0, {"q149"}).details) == {"0-149", "1-149"}


def test_long_responses_leave_room_for_fewer_questions(results, monkeypatch):
    monkeypatch.setattr(questions, "TEXT_LIMIT", 200)
    monkeypatch.setattr(questions, "MIN_TEXT", 0)
    kept = questions.gather(results, 40).details
    assert 0 < len(kept) < 40
    monkeypatch.undo()
    assert kept == questions.gather(results, len(kept)).details
