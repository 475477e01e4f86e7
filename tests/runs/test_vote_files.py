import json

import pytest

import ettc_lmms
from ettc_lmms import EttcError
from ettc_lmms.runs import read


def write(path, *rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def question(id="1", gold="B", n_options=4, **votes):
    return {"id": id, "gold": gold, "n_options": n_options, "votes": votes or {"m": ["B"]}}


def test_null_abstains_and_open_answers_are_compared_as_strings(tmp_path):
    path = write(
        tmp_path / "votes.jsonl",
        question(m=["B", None, "D"]),
        question("2", "0.5", None, m=["1/2", "1/2", "0.5"]),
    )
    (experiment,) = read(path)
    assert experiment.votes.choices.tolist() == [[[1, -1, 3]], [[1, 1, 0]]]
    assert (experiment.votes.options.tolist(), experiment.picks) == ([4, 0], None)


def test_open_questions_join_across_files(tmp_path):
    a = write(tmp_path / "a.jsonl", question("1", "7", None, a=["9", "9", "8"]))
    b = write(tmp_path / "b.jsonl", question(1, 7, None, b=[7, 7, 7]))
    found = ettc_lmms.score(ettc_lmms.read_votes(a, b))
    assert (found["ettc"], found["vote[a]"], found["mean_sample"]) == (1, 0, 0.5)
    (record,) = read([a, b])[0].records()
    assert [record.options[vote] for vote in record.replies["a"].votes] == ["9", "9", "8"]


def test_files_that_share_no_question_are_separate_benchmarks(tmp_path):
    write(tmp_path / "aime.jsonl", question("a"))
    write(tmp_path / "hmmt.jsonl", question("h"))
    assert [experiment.task for experiment in read(tmp_path)] == ["aime", "hmmt"]


def test_one_name_with_other_samples_is_kept_apart_and_a_prefix_counts_once(tmp_path):
    a = write(tmp_path / "a.jsonl", question(m=["A", "B"]))
    b = write(tmp_path / "b.jsonl", question(m=["C", "B"]))
    longer = write(tmp_path / "longer.jsonl", question(m=["A", "B", "D"]))
    assert read([a, b])[0].votes.members == ("m (a.jsonl)", "m (b.jsonl)")
    assert read([a, longer])[0].votes.choices.tolist() == [[[0, 1, 3]]]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (question("2", m=["E"]), "'E' is not one of the options A to D"),
        (question("2", gold="b"), "'b' is not one of the options"),
        (question("2", n_options=0), "n_options must be 1 to 26"),
        (question("2", m="AB"), "the field 'm' cannot be \"AB\""),
        ({"id": "2", "gold": "A", "votes": {}}, "the field 'n_options' is missing"),
        (question(), "question '1' is also on line 1"),
    ],
)
def test_a_bad_line_is_named(tmp_path, row, message):
    with pytest.raises(EttcError, match=f"votes.jsonl, line 2: {message}"):
        read(write(tmp_path / "votes.jsonl", question(), row))


def test_a_line_cut_short_is_named(tmp_path):
    path = write(tmp_path / "votes.jsonl", question(), question("2"))
    path.write_text(path.read_text()[:-9])
    with pytest.raises(EttcError, match="line 2: the file is cut short"):
        read(path)
