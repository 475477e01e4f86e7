import math
from collections import Counter

import pytest
import torch
import transformers as tf
from hypothesis import given
from hypothesis import strategies as st

from ettc_lmms.errors import EttcError
from ettc_lmms.model_wrappers.engine import Request
from ettc_lmms.model_wrappers.engine.branches import Branches, advance
from ettc_lmms.model_wrappers.engine.sampler import distribution, pick
from ettc_lmms.sampling.settings import Settings


def ours(logits, settings):
    tokens, probabilities = distribution(logits, settings)
    return torch.zeros(logits.shape).scatter(1, tokens, probabilities)


def transformers_own(logits, settings):
    warpers = tf.LogitsProcessorList([tf.TemperatureLogitsWarper(settings.temperature)])
    if settings.top_k:
        warpers.append(tf.TopKLogitsWarper(settings.top_k))
    if settings.top_p < 1:
        warpers.append(tf.TopPLogitsWarper(settings.top_p))
    return warpers(None, logits.float()).softmax(-1)


def assert_same_distribution(logits, settings):
    """Where top-p cuts between equal logits, transformers' unstable sort keeps any of them."""
    found, expected = ours(logits, settings), transformers_own(logits, settings)
    if settings.top_p == 1:
        torch.testing.assert_close(found, expected)
    for weight in (1, logits):
        torch.testing.assert_close(
            (weight * found).sort().values, (weight * expected).sort().values
        )


def random_logits(seed, *shape):
    return 3 * torch.randn(*shape, generator=torch.Generator().manual_seed(seed))


@given(
    seed=st.integers(0, 10**6),
    vocabulary=st.integers(2, 400) | st.sampled_from([2048, 6400]),  # these two are folded
    grain=st.sampled_from([1e-6, 0.25, 4]),  # coarse logits tie often
    dtype=st.sampled_from([torch.float32, torch.bfloat16]),
    temperature=st.sampled_from([0.1, 0.8, 1.0, 2.5]),
    top_k=st.sampled_from([0, 2, 50, 1000]),
    top_p=st.sampled_from([0.0137, 0.613, 0.9531, 1.0]),
)
def test_probabilities_are_those_of_transformers(seed, vocabulary, grain, dtype, **values):
    logits = ((random_logits(seed, 4, vocabulary) / grain).round() * grain).to(dtype)
    assert_same_distribution(logits, Settings(**values))


def test_a_real_vocabulary_under_the_default_settings():
    logits = random_logits(0, 16, 152_064)
    assert_same_distribution(logits.bfloat16(), Settings())
    torch.testing.assert_close(ours(logits, Settings()), transformers_own(logits, Settings()))


@pytest.mark.parametrize("top_k", [0, 50])
def test_a_flat_neighbour_in_the_batch_changes_nothing(top_k):
    logits, settings = random_logits(4, 9, 5000).round(), Settings(top_k=top_k)
    logits[8] = 0
    torch.testing.assert_close(ours(logits, settings)[:8], ours(logits[:8], settings))


def test_all_ties_at_the_kth_logit_stay_however_many():
    logits = torch.tensor([[1.0] + [0.0] * 300 + [-1.0] * 300])
    assert (ours(logits, Settings(top_k=2, top_p=1)) > 0).sum() == 301


@pytest.mark.parametrize("settings", [Settings(), Settings(top_k=0, top_p=1)])
@pytest.mark.parametrize("step", [1, 2])
def test_neighbouring_seeds_draw_tokens_as_often_as_they_should(settings, step):
    count, logits = 20_000, random_logits(1, 1, 200) / 3
    request = Request(
        "q", {}, Settings(**vars(settings) | {"max_new_tokens": step}), range(count), ()
    )
    samples = Branches(request, range(count))
    for _ in range(step):
        finished = advance([samples], logits.expand(len(samples.rows), -1))
    drawn = Counter(sample.tokens[-1] for sample in finished)
    expected = dict(enumerate((count * transformers_own(logits, settings)[0]).tolist()))
    possible = {token: times for token, times in expected.items() if times}

    assert drawn.total() == count
    assert drawn.keys() <= possible.keys()
    chi_square = sum((drawn[token] - times) ** 2 / times for token, times in possible.items())
    assert chi_square < len(possible) + 4 * math.sqrt(2 * len(possible))


def test_the_extreme_draws_pick_no_impossible_token():
    logits = torch.tensor([[-math.inf, 0, 0, -math.inf]])
    assert pick(logits, Settings(top_k=3), [[2**-24, 1.0]]) == [[1, 2]]


@pytest.mark.parametrize("settings", [Settings(temperature=0), Settings(top_k=1)])
def test_greedy(settings):
    logits = random_logits(2, 2, 99)
    first, second = logits.argmax(-1).tolist()
    assert pick(logits, settings, [[0.01, 1.0], [0.5]]) == [[first, first], [second]]


@pytest.mark.parametrize("settings", [Settings(), Settings(temperature=0), Settings(top_k=0)])
@pytest.mark.parametrize("bad", [math.nan, math.inf])
def test_overflowed_logits_are_an_error_not_a_sample(settings, bad):
    logits = random_logits(3, 2, 200).half()
    logits[1, 7] = bad
    with pytest.raises(EttcError, match="not numbers"):
        pick(logits, settings, [[0.5], [0.5]])
