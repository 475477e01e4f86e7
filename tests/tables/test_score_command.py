import csv
import io
import json
import re
import subprocess
import sys

import pytest
from markdown_it import MarkdownIt

import ettc_lmms
from ettc_lmms.cli import main
from ettc_lmms.tables.writers import FORMATS
from support.runs import make_run

NAMES = [
    "=1+1",
    "-2;@SUM(A1)",
    "<b>x</b> | *y* _z_ `c` [l](u) ![i](u) &amp;",
    r"[a] \input{x} 5% $ & # _ ^ ~",
    "red\x1b[31m\nline\u202e",
]


@pytest.fixture
def score(capsys):
    def score(*arguments):
        assert main(["score", *map(str, arguments)]) == 0
        return capsys.readouterr().out

    return score


def strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


@pytest.mark.parametrize("ties", ["hash", "first"])
@pytest.mark.parametrize("form", ["code", "paper"])
def test_json_and_csv_hold_the_apis_numbers(tmp_path, score, ties, form):
    make_run(tmp_path, questions=60, samples=2)
    wanted = ettc_lmms.score(ettc_lmms.read_votes(tmp_path), ties=ties, supervised=form)
    options = tmp_path, "--ties", ties, "--supervised", form, "--format"
    assert strict_json(score(*options, "json"))["tasks"]["ettc_trees"]["scores"] == wanted
    (row,) = csv.DictReader(io.StringIO(score(*options, "csv")))
    for key in ("ettc", "voting", "supervised", "abstained", "sample[small]"):
        assert float(row[key]) == wanted[key]
    assert float(row["ettc_low"]) < wanted["ettc"] < float(row["ettc_high"])


def test_undefined_is_null(tmp_path, score):
    make_run(tmp_path, questions=2, samples=1)
    found = strict_json(score(tmp_path, "--format", "json", "--show", "all"))
    assert found["tasks"]["ettc_trees"]["scores"]["supervised"] is None
    assert found["tables"]["dependency"]["rows"][0]["nmi"] is None


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_says_that_a_run_is_limited(tmp_path, score, format):
    make_run(tmp_path, available=540)
    assert "limited run, 20 of 540" in " ".join(score(tmp_path, "--format", format).split())


@pytest.fixture
def odd(tmp_path, score):
    make_run(tmp_path, NAMES, 3, samples=2, title="=Trees")
    return lambda format: score(tmp_path, "--format", format, "--show", "accuracy", "members")


@pytest.mark.parametrize("format", FORMATS)
def test_no_format_passes_on_a_control_character(odd, format):
    assert odd(format).replace("\n", "").isprintable()


def test_no_csv_cell_is_a_formula(odd):
    for delimiter in ",;":
        cells = [c for row in csv.reader(io.StringIO(odd("csv")), delimiter=delimiter) for c in row]
        assert not [cell for cell in cells if cell.startswith(tuple("=+-@"))]


def test_markdown_renders_names_as_text(odd):
    tokens = MarkdownIt("commonmark").enable("table").parse(odd("markdown"))
    inline = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for children in inline for child in children} == {"text"}
    assert set(NAMES[:4]) <= {"".join(child.content for child in children) for children in inline}


def test_latex_holds_only_its_own_commands_and_columns(odd):
    text = odd("latex")
    assert r"{[}a{]} \textbackslash{}input\{x\} 5\% \$ \& \# \_ \textasciicircum{}" in text
    body = text[text.index(r"\toprule") : text.index(r"\bottomrule")].splitlines()
    assert {len(re.findall(r"(?<!\\)&", line)) for line in body if "&" in line} == {len(NAMES) + 7}


def test_a_narrow_terminal_gets_every_column(tmp_path, score, monkeypatch):
    make_run(tmp_path)
    monkeypatch.setenv("COLUMNS", "60")
    text = score(tmp_path, "--show", "accuracy", "intervals")
    assert max(map(len, text.splitlines())) <= 60
    assert text.count("Oracle") == 2


def test_bad_input_is_a_message_and_a_failure(tmp_path, capsys):
    (tmp_path / "empty.csv").touch()
    assert main(["score", str(tmp_path / "empty.csv")]) == 1
    assert capsys.readouterr() == (
        "",
        f"ettc: {tmp_path / 'empty.csv'}, line 1: the file is empty\n",
    )


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [("'--help'", "{'numpy', 'PIL'}"), ("'.', '--show', 'all'", "{'torch', 'lmms_eval'}")],
)
def test_the_command_stays_light(tmp_path, arguments, unwanted):
    make_run(tmp_path, questions=2, samples=2)
    code = (
        "import sys, contextlib; from ettc_lmms.cli import main\n"
        f"with contextlib.suppress(SystemExit): assert not main(['score', {arguments}])\n"
        f"assert not {unwanted} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True, capture_output=True)
