import csv
import io
import json
import tempfile
from base64 import b64encode
from pathlib import Path

import datasets
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ettc_lmms.tasks.own.questions import OwnQuestions
from support.data import image_cell, png, write_rows

RED, BLUE = png("red", (32, 32)), png("blue", (48, 48))
RED64, BLUE64 = b64encode(RED).decode(), b64encode(BLUE).decode()
HEAD = "id,question,A,B,C,answer,image\n"
GOOD = "q1,Which?,oak,elm,,B,pictures/red.png\n"


def table(rows, delimiter=","):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(rows)
    return text.getvalue()


def jsonl(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def test_a_spreadsheets_csv_with_its_own_headings(bench):
    rows = (
        "\ufeffTree quiz;;;;;;;;\r\n"
        "Nr.;Frage ;Eins;Zwei;Drei;Lösung;Bild;Text;Thema\r\n"
        '7;"How many;\r\nroughly?";None;4;;none;pictures\\red.png;Look up.;count\r\n'
        ";;;;;;;;\r\n"
        "8;Is <image 1> an oak?;True;;False;FALSE;pictures/blue.png;;\r\n"
    )
    keys = (
        "columns: {id: Nr., question: frage, options: [Eins, Zwei, Drei], answer: Lösung, "
        "image: Bild, hint: Text, categories: Thema}"
    )
    one, two = bench.load(rows, keys)
    assert (one.id, one.text, one.options, one.gold) == (
        "7",
        "How many;\nroughly?",
        ("None", "4"),
        0,
    )
    assert (one.images, one.hint, one.categories) == ((RED,), "Look up.", {"Thema": "count"})
    assert (two.text, two.options, two.gold) == ("Is the image an oak?", ("True", "False"), 1)
    assert (two.images, two.categories) == ((BLUE,), {})


def test_a_vlmevalkit_tsv_needs_no_column_names(bench):
    rows = [
        ["index", "question", "hint", "A", "B", "answer", "l2-category", "image", "image_path"],
        [0, "Borrowed?", "", "None", "Four", "A", "x", "2.0", "0.jpg"],
        [1, "Own?", "Hm.", "yes", "no", "B", "x", RED64, "1.jpg"],
        [2, "Both?", "", "", "", "['two', '2']", "y", str([RED64, BLUE64]), "2.jpg"],
        [3, "Name the ring in <image 2>.", "", "a", "b", "a", "y", "2", "3.jpg"],
    ]
    questions = bench.load(table(rows, "\t"), file="rows.tsv")
    assert [each.images for each in questions] == [(RED, BLUE), (RED,), (RED, BLUE), (BLUE,)]
    assert [each.gold for each in questions] == [0, 1, None, 0]
    assert questions[0].options == ("None", "Four")
    assert (questions[1].hint, questions[1].categories) == ("Hm.", {"l2-category": "x"})
    assert questions[2].accepted == ("two", "2")
    assert "options" not in questions[2].prompt


def test_jsonl_lines_may_differ_in_their_fields(bench):
    rows = jsonl(
        {"question": "Sum?", "answer": 0},
        {"question": "Q", "choices": [1.5, 0, None], "answer": "B", "meta": {"level": 2}},
        {"question": "Q", "choices": {"B": "y", "A": "x"}, "answer": "y", "image": "red.png"},
        {"question": "Q", "answer": "x", "image": [f"data:image/png;base64,{BLUE64}", "red.png"]},
    )
    keys = "images_optional: true\nimage_folder: pictures\ncolumns: {categories: meta.level}"
    questions = bench.load(rows, keys, "rows.jsonl")
    assert [each.id for each in questions] == ["1", "2", "3", "4"]
    assert [each.options for each in questions] == [(), ("1.5", "0"), ("x", "y"), ()]
    assert [each.images for each in questions] == [(), (), (RED,), (BLUE, RED)]
    assert (questions[0].accepted, questions[1].categories) == (("0",), {"meta.level": "2"})


def test_parquet_shards_and_the_hub_give_the_same_questions(bench, monkeypatch):
    rows = [
        {"question": "Q", "choices": ["x", "y"], "answer": gold, "image": image_cell(data)}
        for gold, data in enumerate([RED, BLUE])
    ]
    for number, row in enumerate(rows):
        write_rows(bench.folder / f"part-{number}.parquet", [row])
    asked = []

    def load_dataset(*args, split):
        asked.append((*args, split))
        return datasets.Dataset.from_list(rows).cast_column("image", datasets.Image())

    monkeypatch.setattr(datasets, "load_dataset", load_dataset)
    questions = bench.load(None, file="part-*.parquet")
    assert [(each.gold, each.images) for each in questions] == [(0, (RED,)), (1, (BLUE,))]
    assert bench.load(None, "hub: lab/trees\nconfig: oaks\nsplit: dev", file="") == questions
    assert asked == [("lab/trees", "oaks", "dev")]


def test_an_ambiguous_answer_is_settled_by_a_key(bench):
    rows = "question,A,B,C,answer\nHow many?,2,3,4,2\n"
    message = bench.refusal(rows)
    assert message.startswith("rows.csv, line 2: gold '2' could mean")
    assert "gold_as: letter|text|index0|index1" in message
    golds = [bench.load(rows, f"gold_as: {way}")[0].gold for way in ("text", "index1", "index0")]
    assert golds == [0, 1, 2]


def test_a_legacy_encoding_is_named_by_a_key(bench):
    rows = "question,A,B,answer\nCafé?,x,y,A\n".encode("cp1252")
    assert "key encoding: cp1252" in bench.refusal(rows)
    assert bench.load(rows, "encoding: cp1252")[0].text == "Café?"


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("q2,Which?,oak,elm,,C,pictures/red.png", "its answer 'C' is not one of its options"),
        ("q2,Which?,oak,elm,,ash,pictures/red.png", "its answer 'ash' is not one of its options"),
        ("q2,Which?,oak,elm,,,pictures/red.png", "its answer is empty"),
        ('q2,Share?,,,,"0,5",pictures/red.png', "one number or two?"),
        ("q2,,oak,elm,,A,pictures/red.png", "its question is empty"),
        ("q2,Which?,oak,,,A,pictures/red.png", "needs 2 to 26 options"),
        ("q2,Which?,oak,#NAME?,,A,pictures/red.png", "a spreadsheet's error"),
        ("q1,Which?,oak,elm,,A,pictures/red.png", "the id 'q1' is taken by rows.csv, line 2"),
        ("q2,Which?,oak,elm,,A,", "its image is missing from column 'image'"),
        ("q2,Which?,oak,elm,,A,pictures/gone.png", "there is no file pictures/gone.png"),
        ("q2,Which?,oak,elm,,A,q9", "nor a row with that id"),
        ("q2,Which?,oak,elm,,A,q2", "nor a row with that id"),
        ("q2,Which?,oak,elm,,A,https://example.org/a.png", "a web address"),
        ("q2,Which?,oak,elm,,A,rows.csv", "the image is not a readable"),
        (f"q2,Which?,oak,elm,,A,{RED64[:69]}", "nor whole base64"),
        (f"q2,Which?,oak,elm,,A,{RED64[:68]}", "the image is broken"),
    ],
)
def test_a_bad_row_is_named(bench, row, cause):
    message = bench.refusal(f"{HEAD}{GOOD}{row}\n")
    assert message.startswith("rows.csv, line 3")
    assert cause in message


def test_the_first_ten_bad_rows_are_listed_together(bench):
    lines = bench.refusal(HEAD + GOOD * 13).splitlines()
    assert (len(lines), lines[-1]) == (11, "and 2 more rows")


@pytest.mark.parametrize(
    ("rows", "keys", "message"),
    [
        (HEAD + GOOD, "colums: {}", "trees.yaml, line 4: there is no key 'colums'. Did you mean"),
        (HEAD + GOOD, "columns:\n  anser: x", "line 5: there is no key 'anser'"),
        (HEAD + GOOD, "answer: x", "indent it under 'columns:'"),
        (HEAD + GOOD, "direct: 'no'", "'direct' must be true or false"),
        (HEAD + GOOD, "gold_as: index", "must be one of letter"),
        (HEAD + GOOD, "hub: lab/trees", "either 'data'"),
        (HEAD + GOOD, "split: test", "goes with 'hub'"),
        (HEAD + GOOD, "columns: {options: [Yes, No]}", "in quotes"),
        (HEAD + GOOD, "columns: {hint: qestion}", "no column 'qestion' for the hint. Did you mean"),
        (HEAD + GOOD, "columns:\n  options: A, B", "Write several as a list"),
        (HEAD.replace("image", "scan") + GOOD, "", "line 2: column 'scan' seems to hold pictures"),
        (HEAD.replace("A,B,C", "x,y,z") + GOOD, "", "no column is known to hold the options"),
        (HEAD.replace("image", "gold") + GOOD, "", "is the answer in 'answer' or 'gold'?"),
        (HEAD.replace("image", "answer") + GOOD, "", "two columns are called 'answer'"),
        (HEAD, "", "rows.csv has no rows"),
        ("", "", "rows.csv is empty"),
        (None, "", "there is no file rows.csv"),
    ],
)
def test_a_bad_description_is_named(bench, rows, keys, message):
    assert message in bench.refusal(rows, keys)


def test_an_empty_list_leaves_a_column_out(bench):
    (question,) = bench.load(HEAD + GOOD, "columns: {options: [], image: [], id: []}")
    assert (question.id, question.accepted, question.images) == ("1", ("B",), ())


words = st.text("xyzé,;\"' \t\n", max_size=6).map(lambda text: f"w{text}w")
choices = st.lists(words, min_size=2, max_size=4, unique_by=lambda text: tuple(text.split()))


@settings(max_examples=30)
@given(st.lists(st.tuples(words, choices, st.integers(0, 1)), min_size=1, max_size=4), st.data())
def test_every_way_to_write_a_table_gives_the_same_questions(wanted, data):
    way = data.draw(st.sampled_from(["letter", "text", "index0", "index1"]))
    listed = data.draw(st.sampled_from([None, json.dumps, repr]))
    rows = [["question", "answer", *(["options"] if listed else "ABCD")]]
    for text, options, gold in wanted:
        answer = {"letter": "AB"[gold], "text": options[gold], "index0": gold, "index1": gold + 1}
        cells = [listed(options)] if listed else [*options, "", ""][:4]
        rows.append([text, answer[way], *cells])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.csv")
        path.write_text(table(rows, data.draw(st.sampled_from(",;\t"))), "utf-8", newline="")
        questions = OwnQuestions({"task": "trees", "data": str(path), "gold_as": way})
    assert [(each.text, list(each.options), each.gold) for each in questions] == wanted
