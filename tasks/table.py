"""Our scores in the harness's table and results file."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ettc_lmms.scoring import scores
from ettc_lmms.scoring.scores import Estimate
from ettc_lmms.scoring.votes import Votes

from .answered import QUESTION
from .task import EttcTask

Rows = dict[str, Any]


def leaves(task_dict: Mapping[Any, Any]) -> Iterator[Any]:
    """Yield the tasks of the harness's nested dict of groups."""
    for value in task_dict.values():
        yield from leaves(value) if isinstance(value, dict) else [value]


def consolidate(original: Callable[..., Any], results: Any, versions: Any, task_dict: Any) -> Any:
    """Score our tasks, let the harness average its groups, then correct the unweighted ones."""
    found = {
        task.task_name: _score(task) for task in leaves(task_dict) if isinstance(task, EttcTask)
    }
    for name, estimates in found.items():
        for key in [key for key in results[name] if key.startswith(QUESTION)]:
            del results[name][key]
        # An undefined score would crash the harness's averaging, so it goes in afterwards.
        results[name] |= _rows({k: e for k, e in estimates.items() if not math.isnan(e.value)})
    consolidated = original(results, versions, task_dict)
    for name, estimates in found.items():
        results[name] |= _rows(estimates)
    for group, tasks in _unweighted_groups(task_dict):
        if all(task.task_name in found for task in tasks):
            results[group] |= _rows(scores.unweighted_mean([found[t.task_name] for t in tasks]))
    return consolidated


def _score(task: EttcTask) -> dict[str, Estimate]:
    votes = Votes.collect(answered.record.ballot() for answered in task.answered)
    outcomes = scores.outcomes(votes, task.ties)
    task.higher_is_better().update({key: key not in scores.LOWER_IS_BETTER for key in outcomes})
    return {key: scores.estimate(values) for key, values in outcomes.items()}


def _rows(estimates: Mapping[str, Estimate]) -> Rows:
    rows: Rows = {}
    for key, (value, stderr) in estimates.items():
        rows[f"{key},none"] = None if math.isnan(value) else value
        rows[f"{key}_stderr,none"] = "N/A" if math.isnan(stderr) else stderr
    return rows


def _unweighted_groups(task_dict: Mapping[Any, Any]) -> Iterator[tuple[str, list[Any]]]:
    """Yield the groups for which the harness's size-pooled standard error is wrong."""
    for group, members in task_dict.items():
        if isinstance(members, dict):
            yield from _unweighted_groups(members)
            metrics = group.config["aggregate_metric_list"]
            if metrics and all(
                m["aggregation"] == "mean" and not m["weight_by_size"] for m in metrics
            ):
                yield group.group_name, list(leaves(members))
