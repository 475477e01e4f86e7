import subprocess
import sys
from xml.etree import ElementTree

import pytest

from ettc_lmms.cli import main
from support.runs import make_run


def test_both_prompts_give_two_answers_and_every_figure_as_files(report, tmp_path):
    make_run(tmp_path, ("$a$ <b>", "_c"), samples=3, style="direct")
    make_run(tmp_path, ("$a$ <b>", "_c"), samples=3, stamp="20270102_000000")
    html = report(tmp_path / "new" / "r.html", tmp_path, "--figures", tmp_path / "figs").read_text()
    assert html.index("Trees (chain of thought) ·") < html.index("Trees (direct) ·")
    assert 'id="table-prompts"' in html
    svgs = sorted((tmp_path / "figs").glob("*.svg"))
    assert len(svgs) == html.count("<figure") == 14
    assert all(svg.with_suffix(".pdf").read_bytes().startswith(b"%PDF") for svg in svgs)
    curve = next(svg for svg in svgs if svg.name.startswith("samples"))
    assert {"$a$ <b>", "_c"} <= set(ElementTree.parse(curve).getroot().itertext())


def test_the_same_run_gives_the_same_page_with_neither_torch_nor_the_harness(report, tmp_path):
    run = make_run(tmp_path, ["only"], 3, samples=1)
    code = (
        "import sys; from ettc_lmms.cli import main; assert main(sys.argv[1:]) == 0;"
        "assert not {'torch', 'lmms_eval', 'transformers'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, "report", run], cwd=tmp_path, check=True)
    again = report(tmp_path / "again.html", run)
    assert (tmp_path / "ettc-report.html").read_bytes() == again.read_bytes()


def test_a_plain_csv_of_responses(report, tmp_path):
    (path := tmp_path / "samples.csv").write_text(
        "question,member,response,options,gold\n"
        'q1,a,The answer is B.,"[""oak"", ""elm""]",B\n'
        'q1,b,oak,"[""oak"", ""elm""]",B\n'
    )
    assert 'id="data-0-0"' in report(tmp_path / "r.html", path).read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--in-full", "-1"], "--in-full must be 0 or more"),
        (["--questions", "q99"], "no question 'q99'"),
        (["-o", "samples.csv"], "ends in .html"),
    ],
)
def test_bad_arguments_leave_an_earlier_report(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (earlier := tmp_path / "ettc-report.html").write_text("earlier")
    assert main(["report", str(make_run(tmp_path, questions=2)), *arguments]) == 1
    assert message in capsys.readouterr().err
    assert earlier.read_text() == "earlier"
