"""Which rule won, by how much, and whether that is more than noise, in plain words."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ettc_lmms.analysis.statistics import ALPHA
from ettc_lmms.scoring.rules import RULES
from ettc_lmms.tables.results import BEST, TITLES, Group
from ettc_lmms.tables.table import show

_IN_PROSE = {"voting": "voting", "pooled": "pooled voting", "supervised": "supervised ETTC"}
_UNSETTLED = "More questions might tell the rules apart."


class Finding(NamedTuple):
    """One paired comparison. `lean` is "ahead" or "behind" only if that is more than noise."""

    title: str
    points: str
    lean: str
    detail: str


class Verdict(NamedTuple):
    """The answer for one row of the main table."""

    headline: str
    reason: str
    findings: Sequence[Finding]


def contenders(group: Group) -> list[str]:
    """Return the rules that have a score, best first."""
    scores = {key: group.score(key).value for key in (*RULES, "supervised")}
    known = [key for key, value in scores.items() if not math.isnan(value)]
    return sorted(known, key=lambda key: -round(scores[key], 12))


def is_alone(group: Group) -> bool:
    """Whether there is one member, so that every rule gives its vote."""
    return all(len(experiment.votes.members) == 1 for experiment in group.experiments)


def judge(group: Group) -> Verdict:
    """Word the result."""
    single = f"A single sample scores {_percent(group, 'mean_sample')} on average."
    gain = _finding(group, "voting", "mean_sample", "Voting against a single sample", single)
    if is_alone(group):
        return _alone(group, gain)
    claim = "This pair was fixed in advance, by the paper, so p needs no correction."
    findings = [_finding(group, "ettc", "voting", "ETTC against voting", claim)]
    if group.best is not None:
        best = (
            f"It is {group.best}, whose own vote scores {_percent(group, BEST)}: chosen in "
            "hindsight, which flatters it."
        )
        findings.append(_finding(group, "ettc", BEST, "ETTC against the best member", best))
    return Verdict(*_contest(group), [*findings, gain])


def _alone(group: Group, gain: Finding) -> Verdict:
    reason = "With one member, ETTC and voting are the same rule. ETTC needs two members to differ."
    if all(experiment.votes.drawn.max() == 1 for experiment in group.experiments):
        return Verdict(f"One sample a question scores {_percent(group, 'voting')}.", reason, [])
    noise = "within noise" if gain.lean == "unclear" else "more than noise"
    headline = (
        f"Voting scores {_percent(group, 'voting')} against {_percent(group, 'mean_sample')} for a "
        f"single sample. The difference is {noise}."
    )
    return Verdict(headline, reason, [gain])


def _contest(group: Group) -> tuple[str, str]:
    """Test the winner against each other rule. Any pair could have come out on top: count all."""
    winner, *others = rules = contenders(group)
    leads = {key: group.compare(winner, key) for key in others}
    tied = [winner, *(key for key in others if abs(leads[key].value) < 1e-12)]
    score = _percent(group, winner)
    if tied == rules:
        reason = f"The rules compared are {_listed(rules)}. {_UNSETTLED}"
        return f"No rule won: all score {score}.", reason
    pairs = math.comb(len(rules), 2)
    p = {key: min(1.0, leads[key].p * pairs) for key in others if key not in tied}
    runner_up = next(iter(p))
    lead = f"{100 * leads[runner_up].value:.2f} points ahead of {_listed([runner_up])}"
    clear, unclear = ([key for key in p if (p[key] < ALPHA) == side] for side in (True, False))
    if len(tied) > 1:
        result = f"tie at {score}"
    else:
        result = f"scored highest, {score}" if unclear else f"won with {score}"
    noise = "That is within noise." if runner_up in unclear else "That is more than noise."
    headline = f"{_listed(tied)} {result}, {lead}. {noise}"
    said = [
        f"{_listed(keys, [f' ({_p(p[key])})' for key in keys])} by {amount} than noise"
        for keys, amount in ((clear, "more"), (unclear, "no more"))
        if keys
    ]
    reason = (
        f"{_capital(_listed([winner]))} leads {', and '.join(said)}. The top score was picked "
        f"among {len(rules)} rules, so each p is multiplied by the {pairs} pairs that they make."
    )
    if unclear:
        reason += f" {_UNSETTLED}"
    if "supervised" in (*tied, runner_up):
        reason += " Supervised ETTC learns from the gold answers of other questions."
    return _capital(headline), reason


def _finding(group: Group, key: str, baseline: str, title: str, remark: str) -> Finding:
    found = group.compare(key, baseline)
    clear = found.p < ALPHA and found.low * found.high > 0
    low, high = show(found.low, "points"), show(found.high, "points")
    detail = f"95% interval {low} to {high}, {_p(found.p)}. "
    if baseline != "mean_sample":
        detail += f"Questions won: {found.wins:,}; lost: {found.losses:,}. "
    lean = ("ahead" if found.value > 0 else "behind") if clear else "unclear"
    return Finding(title, show(found.value, "points"), lean, detail + remark)


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]


def _percent(group: Group, key: str) -> str:
    return f"{show(group.score(key).value, 'percent')}%"


def _p(p: float) -> str:
    shown = show(p, "p").replace("<", "< ")
    return f"p {shown}" if "<" in shown else f"p = {shown}"


def _listed(keys: Sequence[str], tails: Sequence[str] = ()) -> str:
    names = [_IN_PROSE.get(key) or TITLES.get(key, key) for key in keys]
    *rest, last = map(str.__add__, names, tails) if tails else names
    return f"{', '.join(rest)} and {last}" if rest else last
