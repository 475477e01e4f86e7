"""The page, in real Chromium."""

import io
import json
from dataclasses import replace

import pytest
from PIL import Image

from ettc_lmms import read_votes, score
from ettc_lmms.runs.record import Record, Replies
from ettc_lmms.runs.writing import write_image
from ettc_lmms.scoring.rules import ettc, voting
from support.runs import make_run, records, save

MEMBERS = ("small", "medium", "large")
MARKUP = '</script><img src=x onerror="alert(1)"><!-- $\\frac{ & {{ 7*7 }}'


def picture(folder):
    Image.new("RGB", (1600, 400), "red").save(file := io.BytesIO(), "PNG")
    return write_image(folder, file.getvalue())


def cast(*votes, text="So the answer is ({})."):
    texts = ["I cannot tell." if vote is None else text.format("ABCD"[vote]) for vote in votes]
    return Replies(texts, votes, [7] * len(votes), [False] * len(votes))


def choose(page, id):
    page.fill("#search", id)
    page.wait_for_function("id => document.getElementById('question').dataset.id === id", arg=id)
    return page.locator("#question")


def listed(page):
    return [text.split(" · ")[-1] for text in page.locator("#list .id").all_text_contents()]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    long = "Let me look. " * 60 + "**Answer:** ({})"
    replies = [cast(0, 0, 1, None), cast(0, 0, 2, 3), cast(1, 1, 1, 1, text=long)]
    rescued = Record(
        id="rescued",
        question="Which leaf is this?",
        options=["oak", "elm", "ash", "oak"],
        gold=1,
        replies=dict(zip(MEMBERS, replies, strict=True)),
        images=[picture(folder), "ettc_images/lost.png"],
    )
    save(folder, [rescued, *records(MEMBERS, 120, samples=4)], available=540)
    make_run(folder, MEMBERS, 10, samples=4, benchmark="shrubs")
    return folder


@pytest.fixture(scope="module")
def html(runs, report):
    return report(runs / "report.html", runs, "--in-full", 30)


def test_it_leads_with_the_answer_and_owns_up_to_a_limited_run(visit, html):
    page = visit(html)
    assert "noise" in page.inner_text("h1")
    assert "hindsight" in page.inner_text(".card:nth-child(2)")
    assert "limited run, 121 of 540 questions" in page.inner_text("#answer")
    assert "temperature: 0.8" in page.inner_text("#setup")


def test_the_table_has_the_numbers_of_the_python_api(visit, html, runs):
    page = visit(html)
    titles = page.locator("#table-accuracy th").all_text_contents()
    cells = page.locator("#table-accuracy tr", has_text="Trees").locator("td").all_text_contents()
    shown, scores = (
        dict(zip(titles, cells, strict=True)),
        score(read_votes(runs, task="ettc_trees")),
    )
    for title in ("ETTC", "Voting", "Pooled", "Supervised", "Oracle"):
        assert shown[title] == f"{100 * scores[title.lower()]:.2f}"


def test_filters_list_exactly_the_matching_questions(visit, html, runs):
    page, votes = visit(html), read_votes(runs, task="ettc_trees")
    ours, theirs = ettc(votes) == votes.gold, voting(votes) == votes.gold
    page.select_option("#task", "Trees")
    for name, matches in {
        "ETTC right, voting wrong": ours & ~theirs,
        "Voting right, ETTC wrong": theirs & ~ours,
        "Both wrong": ~ours & ~theirs,
    }.items():
        page.select_option("#filter", value=name)
        assert listed(page) == [id for id, match in zip(votes.ids, matches, strict=True) if match]
        assert listed(page)


def test_a_long_list_comes_in_pages_and_can_be_searched(visit, html):
    page = visit(html)
    page.click("#list .more")
    assert len(listed(page)) == 131
    page.fill("#search", "WHICH LEAF")
    assert listed(page) == ["rescued"]
    page.fill("#search", "no such words")
    assert page.inner_text("#question") == "No question matches."


def test_a_question_shows_its_picture_votes_and_marked_responses(visit, html):
    page = visit(html)
    page.locator("#list .row").nth(3).click()
    question = choose(page, "rescued")
    assert question.locator("img").evaluate("i => i.decode().then(() => i.naturalWidth)") == 800
    assert "its file is not in the run's folder" in question.inner_text()
    assert question.locator(".options b").all_text_contents() == ["A/D", "B", "C"]
    assert question.locator(".gold span").inner_text() == "elm"
    bars = question.locator(".member").first.locator(".bar span")
    assert bars.all_text_contents() == ["A/D ×2", "B ×1", "none ×1"]
    selected = question.locator(".selected")
    assert selected.locator("b").inner_text() == "large"
    assert selected.locator(".entropy").inner_text() == "entropy 0.000"
    selected.locator("summary").click()
    assert selected.locator("mark").all_inner_texts() == ["**Answer:** (B)"] * 4
    selected.locator(".unfold").first.click()
    whole = selected.locator(".reply-text").first.text_content()
    assert whole == "Let me look. " * 60 + "**Answer:** (B)"


def test_what_is_left_out_is_stated(visit, html):
    page = visit(html)
    assert "30 of 131" in page.inner_text("#left-out")
    assert "left out" in choose(page, "q119").inner_text()
    page.fill("#search", "")
    page.check("#in-full")
    assert len(listed(page)) == 30


def test_figures_show_switch_and_save(visit, html):
    page = visit(html)
    assert all(page.locator("figure img").evaluate_all("all => all.map(i => i.naturalWidth)"))
    page.locator("#samples .tab-bar").first.get_by_text("Shrubs").click()
    figure = page.locator("#samples figure:visible").first
    assert figure.locator("b").inner_text() == "Shrubs."
    for kind, start in (("PDF", b"%PDF"), ("SVG", b"<?xml")):
        with page.expect_download() as download:
            figure.get_by_text(kind).click()
        assert download.value.path().read_bytes().startswith(start)


def test_a_narrow_screen_does_not_scroll_sideways(visit, html):
    page = visit(html)
    page.set_viewport_size({"width": 380, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_text_stays_text(visit, report, tmp_path):
    reply = Replies([f"{MARKUP}\n😀 Answer: A", "\ud83d"], [0, None], [None] * 2, [None] * 2)
    record = Record(MARKUP, MARKUP, [MARKUP, "b"], 0, {MARKUP: reply, "_\x01$x$": cast(1, 1)})
    record = replace(record, prompt=MARKUP, categories={MARKUP: MARKUP})
    save(tmp_path, [record], title=MARKUP, prompt=MARKUP, subset=MARKUP)
    page = visit(report(tmp_path / "report.html", tmp_path))
    assert page.locator("img:not(figure img)").count() == 0
    assert all(page.locator("figure img").evaluate_all("all => all.map(i => i.naturalWidth)"))
    for place in (".wording", ".gold span", ".member b", "#table-accuracy th:nth-child(2)"):
        assert page.locator(place).first.text_content() == MARKUP
    assert page.locator(".reply-text").first.text_content() == reply.texts[0]
    assert page.locator("mark").first.text_content() == "😀 Answer: A"


def test_open_answers_without_texts(visit, report, tmp_path):
    rows = [
        {"id": "hit", "gold": "7", "n_options": None, "votes": {"a": ["7", "7"], "b": ["1", None]}},
        {"id": "miss", "gold": "9", "n_options": None, "votes": {"a": ["3"], "b": []}},
    ]
    (path := tmp_path / "votes.jsonl").write_text("\n".join(map(json.dumps, rows)))
    page = visit(report(tmp_path / "report.html", path))
    assert "votes only" in page.inner_text("#left-out")
    assert "ETTC: 7 ✓" in choose(page, "hit").inner_text()
    missed = choose(page, "miss")
    assert missed.locator(".gold span").inner_text() == "9"
    assert "ETTC: 3 ✗" in missed.inner_text()
    assert "no samples" in missed.inner_text()
