import math
from statistics import fmean

import pytest

import ettc_lmms
from ettc_lmms import EttcError
from ettc_lmms.runs import read
from ettc_lmms.tables.catalog import TABLES, build
from ettc_lmms.tables.main import comparison
from ettc_lmms.tables.results import Results
from support.runs import make_run

MEMBERS = ("a", "b", "c")


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    for seed, (benchmark, questions) in enumerate({"shrubs": 12, "trees": 40}.items()):
        make_run(folder, MEMBERS, questions, samples=3, seed=seed, benchmark=benchmark)
    make_run(folder, MEMBERS, 30, samples=3, seed=9, style="direct")
    return Results.of(read(folder))


def rows(name, results, label="Trees (chain of thought)"):
    return [row for row in build(name, results).records() if row["benchmark"] == label]


def test_the_average_is_unweighted_and_never_mixes_prompts(results):
    shrubs, trees, average, direct = build("accuracy", results).records()
    assert [average["benchmark"], direct["benchmark"]] == [
        "Average (chain of thought)",
        "Trees (direct)",
    ]
    for key in ("sample[a]", "mean_sample", "voting", "ettc", "supervised", "oracle"):
        assert average[key] == pytest.approx(fmean([shrubs[key], trees[key]]))


def test_the_main_table_has_the_apis_scores_and_the_best_member_beside_ettc(results):
    (row,) = rows("accuracy", results)
    scores = ettc_lmms.score(results.groups[1].experiments[0].votes)
    assert list(row)[list(row).index("ettc") + 1] == "best_member"
    assert row.pop("best_member") == max(scores[f"vote[{member}]"] for member in MEMBERS)
    assert row == {"benchmark": row["benchmark"]} | {key: scores[key] for key in list(row)[1:]}
    assert "hindsight" in " ".join(build("accuracy", results).notes)


def test_the_other_tables_agree_with_the_main_one(results):
    (main,) = rows("accuracy", results)
    (test,) = rows("comparison", results)
    assert test["ettc_vs_voting"] == pytest.approx(main["ettc"] - main["voting"])
    assert test["ettc_vs_voting_wins"] - test["ettc_vs_voting_losses"] == round(
        40 * test["ettc_vs_voting"]
    )
    assert fmean(row["ettc"] for row in rows("categories", results)) == pytest.approx(main["ettc"])
    assert [row["size"] for row in rows("subsets", results)] == [2, 2, 2, 3]
    assert (
        rows("subsets", results)[-1]["ettc"] == rows("samples", results)[-1]["ettc"] == main["ettc"]
    )
    assert fmean(row["abstained"] for row in rows("members", results)) == pytest.approx(
        rows("coverage", results)[0]["abstained"]
    )
    assert sum(row["questions"] for row in rows("entropy", results)) == 3 * 40
    for row, own in zip(rows("dependency", results), rows("best_of_n", results), strict=False):
        assert row["gain"] == pytest.approx(own["vote"] - own["sample"])


def test_prompts_are_compared_on_shared_questions(results):
    ettc = rows("prompts", results, "Trees")[-1]
    assert ettc["questions"] == 30
    assert ettc["direct"] == rows("accuracy", results, "Trees (direct)")[0]["ettc"]
    assert ettc["cot_vs_direct"] == pytest.approx(ettc["cot"] - ettc["direct"])
    assert not rows("best_of_n", results, "Trees (direct)")


def test_any_two_scores_can_be_compared(results):
    table = comparison(results, "best_member", "vote[a]")
    assert all(row["best_member_vs_vote[a]"] >= 0 for row in table.records())
    with pytest.raises(EttcError, match=r"no score 'abstained'.*vote\[a\]"):
        comparison(results, "ettc", "abstained")


def test_benchmarks_with_different_members_leave_gaps(tmp_path):
    make_run(tmp_path, ["a"], 4, samples=2, benchmark="shrubs")
    make_run(tmp_path, ["b", "c"], 4, samples=3)
    results = Results.of(read(tmp_path))
    tables = {name: build(name, results) for name in TABLES}
    assert math.isnan(tables["accuracy"].rows[0][2])
    assert tables["accuracy"].records()[-1]["best_member"] is None
    assert results.notes() == ["Average: Its benchmarks have different members."]


def test_rows_follow_the_paper_and_a_tasks_name_gives_its_prompt_style(tmp_path):
    tasks = ["tqa_direct", "other_cot", "tqa_cot", "mathvista_cot"]
    lines = ["task,id,member,answer,n_options,gold", *(f"{task},1,m,A,2,A" for task in tasks)]
    (tmp_path / "samples.csv").write_text("\n".join(lines))
    labels = [group.label.split()[0] for group in Results.of(read(tmp_path)).groups]
    assert labels == ["mathvista_cot", "tqa_cot", "other_cot", "Average", "tqa_direct"]


@pytest.mark.parametrize("name", TABLES)
def test_one_sample_of_one_question_gives_rows_or_a_reason(tmp_path, name):
    table = build(name, Results.of(read(make_run(tmp_path, ["a"], 1, samples=1, style="direct"))))
    assert table.shown() or table.notes
