import csv
import io
import json
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ettc_lmms
from ettc_lmms import EttcError
from ettc_lmms.runs import Hints, read
from ettc_lmms.runs.formats import plain
from support.runs import make_run, records

HEADINGS = ["question", "member", "response", "options", "gold"]
ROWS = [
    ["1", "a", 'Not "Four";\nso, answer: None', '["None", "Four", "Six"]', "None"],
    ["1", "b", "Answer: C", "['None', 'Four', 'Six']", "None"],
    ["2", "a", "It is 45°.", '["30°", "45°"]', "45°"],
    ["2", "b", "", '["30°", "45°"]', "45°"],
]
CHOICES = [[[0], [2]], [[1], [-1]]]


def sheet(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8", name="samples.csv", hints=None):
        (tmp_path / name).write_bytes(text.encode(encoding))
        (experiment,) = read(tmp_path / name, hints=hints)
        return experiment.votes

    return load


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (sheet([HEADINGS, *ROWS]), "utf-8"),
        (sheet([HEADINGS, *ROWS], quoting=csv.QUOTE_ALL), "utf-8-sig"),
        (sheet([HEADINGS, *ROWS], delimiter="\t"), "utf-16"),
        ("sep=;\r\n" + sheet([HEADINGS, *ROWS], delimiter=";"), "utf-8"),
        (sheet([["My samples", ""], [], HEADINGS, *ROWS, [""] * 5]), "utf-8"),
        (sheet([["", *row, ""] for row in [HEADINGS, *ROWS]]), "utf-8"),
        (sheet([HEADINGS, *ROWS[:2], HEADINGS, *ROWS[2:]]), "utf-8"),
        (sheet([["Question ID ", "Model", "RESPONSE", "Choices", "Gold"], *ROWS]), "utf-8"),
        (sheet([HEADINGS, *([f"{row[0]}.0", *row[1:]] for row in ROWS)]), "utf-8"),
    ],
)
def test_a_table_as_a_spreadsheet_saves_it(load, text, encoding):
    votes = load(text, encoding)
    assert (votes.ids, votes.choices.tolist(), votes.gold.tolist()) == (("1", "2"), CHOICES, [0, 1])


def test_a_legacy_encoding_must_be_named(load):
    with pytest.raises(EttcError, match=r"line 5: this is not utf-8 text.*--encoding"):
        load(sheet([HEADINGS, *ROWS]), "cp1252")
    votes = load(sheet([HEADINGS, *ROWS]), "cp1252", hints=Hints(encoding="cp1252"))
    assert votes.choices.tolist() == CHOICES


def test_json_lines_may_list_a_members_samples(load):
    row = {
        "id": 1,
        "member": "a",
        "answer": ["B", None, "18"],
        "options": [12, 15, 18],
        "gold": "B",
    }
    assert load(json.dumps(row), name="samples.jsonl").choices.tolist() == [[[1, -1, 2]]]


def test_none_is_an_option_padding_is_not_and_twins_are_one(load):
    votes = load(
        "id,member,answer,A,B,C,D,n,gold\n1,m,None,None,Four,Six,,9,A\n2,m,C,5,7,7,9,9,7\n"
    )
    assert votes.options.tolist() == [3, 3]
    assert ettc_lmms.score(votes)["ettc"] == 1


def test_open_questions_and_counted_options(load):
    votes = load("id,member,answer,n_options,gold\n1,m,0.5,,0.5\n2,m,c,4,C\n1,m,1/2,,0.5\n")
    assert (votes.options.tolist(), votes.choices.tolist()) == ([0, 4], [[[0, 0]], [[2, -2]]])


@pytest.mark.parametrize(("column", "start"), [("answer", ""), ("response", "Half. Answer: ")])
def test_equivalent_open_answers_vote_together_and_meet_gold(load, column, start):
    rows = [[1, "m", start + answer, "", "0.500"] for answer in ("0.5", "7", "1/2", "7", ".50")]
    scores = ettc_lmms.score(load(sheet([["id", "member", column, "options", "gold"], *rows])))
    assert (scores["ettc"], scores["mean_sample"]) == (1, 0.6)


def test_a_later_json_line_may_have_more_options_than_the_first(load):
    first = {"id": 1, "member": "m", "answer": "A", "A": "x", "B": "y", "gold": "A"}
    second = first | {"id": 2, "answer": "C", "C": "z", "category": "long"}
    votes = load(f"{json.dumps(first)}\n{json.dumps(second)}\n", name="samples.jsonl")
    assert (votes.options.tolist(), votes.choices.ravel().tolist()) == ([2, 3], [0, 2])


def test_answers_alone_are_never_extracted_again(tmp_path):
    (tmp_path / "a.csv").write_text("id,member,answer,A,B,gold\n1,m,0,x,y,A\n")
    (experiment,) = read(tmp_path, reextract=True)
    assert [record.replies["m"].votes for record in experiment.records()] == [[0]]


def test_a_folders_hidden_copies_are_not_members(tmp_path):
    (tmp_path / ".ipynb_checkpoints").mkdir()
    (tmp_path / ".ipynb_checkpoints" / "samples.csv").write_text(START.replace(",m,", ",old,"))
    (tmp_path / "SAMPLES.CSV").write_text(START)
    assert ettc_lmms.read_votes(tmp_path).members == ("m",)


def golds(*rows):
    listed = ([n, "m", "x", json.dumps(options), gold] for n, (options, gold) in enumerate(rows))
    return sheet([HEADINGS, *listed])


@pytest.mark.parametrize(
    ("rows", "wanted"),
    [
        ([("xyz", "(b)"), ("xyz", "z")], [1, 2]),
        ([("xyz", "1"), ("xyz", "0")], [1, 0]),
        ([("xyz", "1"), ("xyz", "3.0")], [0, 2]),
        ([("234", "2"), ("789", "9")], [0, 2]),
        ([("DGCA", "A"), ("wxyz", "B")], [0, 1]),
        ([("DGCA", "A"), ("wxyz", "x")], [3, 1]),
        ([(["True", "False"], "FALSE"), (["0.25", "0.50"], "0.5")], [1, 1]),
    ],
)
def test_gold_is_a_letter_a_text_or_an_index_and_other_rows_settle_doubt(load, rows, wanted):
    assert load(golds(*((list(options), gold) for options, gold in rows))).gold.tolist() == wanted


@pytest.mark.parametrize(
    ("options", "gold", "meanings"),
    [
        ("xyz", "1", {"index0": 1, "index1": 0}),
        ("234", "2", {"text": 0, "index0": 2, "index1": 1}),
        ("DGCA", "A", {"letter": 0, "text": 3}),
    ],
)
def test_ambiguous_gold_is_refused_until_settled(load, options, gold, meanings):
    text = golds((list(options), gold))
    with pytest.raises(EttcError, match=r"line 2: gold .* could mean .* --gold-as"):
        load(text)
    assert {how: load(text, hints=Hints(gold_as=how)).gold[0] for how in meanings} == meanings


START = "id,member,answer,A,B,gold,sample\n1,m,A,x,y,A,0\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1: the file is empty"),
        (START.partition("\n")[0], "line 1: the file holds no samples"),
        ("id,member,answer,A,B\n1,m,A,x,y\n", "line 1: there is no column 'gold'"),
        ("id,member,response,gold\n1,m,A,A\n", "line 1: there is no column 'options'"),
        ("id,member,model,answer,A,B,gold\n", "line 1: the columns 'member' and 'model' mean"),
        (START + "1,m,A,x", "line 3: the row is cut short"),
        (START + '1,m,"It is\nnot', "line 3: the file is cut short"),
        (START + "1,m,Well, A,x,y,A,1\n", "line 3: 8 cells stand under 7 headings"),
        (START + "1,,A,x,y,A,1\n", "line 3: the 'member' cell is empty"),
        (START + "1,M,A,x,y,A,1\n", "line 3: are 'm' and 'M' one member"),
        (START + "1,m,A,x,y,B,1\n", "line 3: question '1' is also on line 2, with different gold"),
        (START + "2,m,A,x,y,C,1\n", "line 3: gold 'C' is not one of the options"),
        (START + "2,m,A,,y,B,1\n", "line 3: option 1 is empty"),
        (START + "1,m,A,x,y,A,0\n", "line 2: this member's sample 0 .* twice"),
        (START + "1.2E+11,m,A,x,y,A,0\n", "line 3: the id .* was rounded"),
        (sheet([HEADINGS, [1, "m", "A", "['x' 'y']", "A"]]), "line 2: a question needs 2 to 26"),
        (sheet([HEADINGS, [1, "m", "A", "x or y", "A"]]), "line 2: options must be a list"),
    ],
)
def test_a_bad_table_is_named_with_line_and_cause(load, text, message):
    with pytest.raises(EttcError, match=f"samples.csv, {message}"):
        load(text)


def test_a_task_column_keeps_benchmarks_apart_and_prompts_are_compared(tmp_path):
    path = tmp_path / "samples.csv"
    rows = ["x,1,a,A,2,A,Which?", "x,1,b,A,2,A,Say!", "y,1,a,A,2,B,Which?"]
    path.write_text("\n".join(["task,id,member,answer,n_options,gold,prompt", *rows]))
    x, y = read(path)
    assert (x.task, y.task, y.notes) == ("x", "y", ())
    assert "prompts differ on 1 of 1" in x.notes[0]
    assert [list(record.replies) for record in y.records()] == [["a"]]


def samples_of(rows):
    return [
        [record.id, member, text, json.dumps(record.options), "ABCD"[record.gold]]
        for record in rows
        for member, replies in record.replies.items()
        for text in replies.texts
    ]


def test_a_table_joins_a_run_with_the_same_question_ids(tmp_path):
    (tmp_path / "b.csv").write_text(sheet([HEADINGS, *samples_of(records(["b"]))]), newline="")
    (joined,) = read([tmp_path / "b.csv", make_run(tmp_path / "a", ["a"])])
    (whole,) = read(make_run(tmp_path / "both", ["a", "b"]))
    assert joined.task == "ettc_trees"
    assert np.array_equal(joined.votes.choices, whole.votes.choices)


@given(st.permutations(samples_of(records(questions=3, samples=4))), st.integers(0, 5000))
def test_neither_the_order_of_rows_nor_their_batching_matters(rows, batch):
    def summary(rows):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "samples.csv")
            path.write_text(sheet([HEADINGS, *rows]), newline="")
            (experiment,) = read(path)
            ids, members = experiment.votes.ids, experiment.votes.members
            return ettc_lmms.score(experiment.votes, supervised=False) | {
                "cut_off": None,
                **{
                    (r.id, m): [
                        e.texts[i] for i in experiment.picks[ids.index(r.id), members.index(m)]
                    ]
                    for r in experiment.records()
                    for m, e in r.replies.items()
                },
            }

    wanted = summary(sorted(rows))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plain, "_BATCH", batch)
        assert summary(rows) == wanted
