"""JSON for programs: fractions at full precision, and null where undefined."""

import json
from collections.abc import Sequence

from ettc_lmms.tables.results import Results
from ettc_lmms.tables.table import Table, defined


def write(results: Results, tables: Sequence[Table]) -> str:
    """Return each task's scores, under the keys of `ettc_lmms.score`, and then the tables."""
    tasks = {
        experiment.task: {
            "scores": {key: defined(group.score(key).value) for key in group.outcomes[0]},
            "best_member": group.best,
            "questions": group.questions,
            "limited": experiment.limited,
            "scope": experiment.scope,
            "style": experiment.style,
            "prompt": experiment.header.get("prompt"),
            "ties": experiment.ties,
            "budget": experiment.header.get("budget"),
            "members": experiment.header["members"],
            "files": list(map(str, experiment.files)),
        }
        for group, experiment in results.benchmarks(budgeted_too=True)
    }
    listed = {t.key: {"title": t.title, "rows": t.records(), "notes": t.notes} for t in tables}
    found = {"tasks": tasks, "tables": listed, "notes": results.notes()}
    return json.dumps(found, indent=2, allow_nan=False) + "\n"
