import pytest
from hypothesis import given
from hypothesis import strategies as st

from ettc_lmms import extract
from ettc_lmms.scoring.rules import RULES
from ettc_lmms.scoring.votes import ABSTAINED, Ballot, Votes
from ettc_lmms.selection import select

OPTIONS = ["oak", "elm", "ash"]
PROMPT = "Which tree?\nA. oak\nB. elm\nC. ash\nAnswer with a letter."
WORDINGS = ["A", "oak", "B", "It is the elm.", "(C)", "Answer: C", "no idea", ""]
samples = st.lists(st.sampled_from(WORDINGS), min_size=4, max_size=4)
ensembles = st.lists(samples, min_size=1, max_size=4)
rules = st.sampled_from(list(RULES))


def named(members):
    return {f"m{i}": texts for i, texts in enumerate(members)}


@given(ensembles, rules)
def test_the_response_is_a_real_one_that_gives_the_rules_answer(members, rule):
    votes = {m: [extract(text, OPTIONS) for text in texts] for m, texts in named(members).items()}
    (answer,) = RULES[rule](Votes.collect([Ballot.multiple_choice("q", OPTIONS, None, votes)]))
    response = select("q", PROMPT, named(members), rule)
    assert any(response in texts for texts in members)
    assert extract(response, OPTIONS) == (None if answer == ABSTAINED else answer)


@given(ensembles, rules, st.sampled_from([PROMPT, "Which tree?"]), st.randoms())
def test_order_never_matters(members, rule, prompt, random):
    mixed = [random.sample(texts, 4) for texts in random.sample(members, len(members))]
    assert select("q", prompt, named(mixed), rule) == select("q", prompt, named(members), rule)


@pytest.mark.parametrize(
    ("rule", "response"), [("ettc", "It is the elm."), ("voting", "oak"), ("pooled", "B")]
)
def test_it_comes_from_a_selected_member(rule, response):
    unsure = ["oak", "oak", "oak", "B", "B"]
    sure = ["It is the elm.", "It is the elm.", "It is the elm.", "Answer: B", "Answer: B"]
    assert select("q", PROMPT, named([unsure, sure, unsure]), rule) == response


def test_equivalent_open_answers_vote_together():
    assert select("q", "What share?", {"m": ["3", "3", "0.5", "1/2", "Answer: 0.50"]}) == "0.5"


def test_a_list_inside_an_open_question_is_not_its_options():
    prompt = "Two steps:\nA. add the rows\nB. halve the sum\nWhat is left?"
    assert select("q", prompt, {"m": ["7", "7", "12", "12.0", "Answer: 12"]}) == "12"


def test_silence_is_the_last_resort():
    assert select("q", PROMPT, {"m": ["", "", "no idea"]}) == "no idea"
