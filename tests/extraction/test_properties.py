from string import ascii_uppercase

from hypothesis import given, settings
from hypothesis import strategies as st

from ettc_lmms import extract

PIECES = [
    *"ABCIab()[]{}.,:?-*$/\\\n\ue001",
    *["Answer:", "the answer is", "\\boxed{", "\\frac", "not", "or", "if", "Wait,", "option"],
    *["is correct", "so", "12", "1.5", "oak", "no", "答案", "²", "</think>", "<answer>", "(A)"],
]
noise = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=30).flatmap(
    lambda pieces: st.sampled_from([" ".join(pieces), "".join(pieces)])
)
any_options = st.lists(st.sampled_from(PIECES) | st.text(max_size=8), min_size=1, max_size=26)
plain_options = st.lists(
    st.sampled_from(["oak", "red oak", "elm", "Yes", "No", "1", "12", "1.5", "-1", "1/2", "2√3"]),
    min_size=1,
    unique=True,
)


@settings(max_examples=300)
@given(noise, any_options, st.booleans())
def test_any_reply_gives_an_option_or_abstains(reply, options, lettered):
    assert extract(reply, options, lettered=lettered) in (None, *range(len(options)))


@settings(max_examples=300)
@given(noise, plain_options, st.data())
def test_a_clear_final_answer_wins(reply, options, data):
    index = data.draw(st.integers(0, len(options) - 1))
    letter, text = ascii_uppercase[index], options[index]
    said = data.draw(st.sampled_from([letter, f"({letter})", text, f"{letter}. {text}"]))
    assert extract(f"{reply}\n\n**Answer:** {said}", options) == index


@given(noise, noise, any_options)
def test_reasoning_never_counts(reasoning, reply, options):
    assert extract(f"<think>{reasoning}</think>{reply}", options) == extract(reply, options)
    assert extract(f"{reply}<think>{reasoning.replace('</think>', '')}", options) is None


@given(plain_options.flatmap(lambda o: st.tuples(st.permutations(o), st.sampled_from(o))))
def test_an_option_named_by_text_wins_in_any_order(drawn):
    options, text = drawn
    for lettered in (True, False):
        assert extract(f"It is {text}.", options, lettered=lettered) == options.index(text)


@given(plain_options.filter(lambda o: len(o) > 1), st.sampled_from(["({}) {}", "{}. {}"]))
def test_a_list_of_the_options_abstains(options, form):
    lines = map(form.format, ascii_uppercase, options)
    assert extract("\n".join(lines), options) is None
