"""Sample logs of lm-evaluation-harness."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from ettc_lmms.runs.formats import one_model
from ettc_lmms.runs.formats.lines import fault, field, json_lines, require_all
from ettc_lmms.runs.formats.notation import Options
from ettc_lmms.runs.formats.one_model import Row
from ettc_lmms.runs.formats.prompt_options import options_in
from ettc_lmms.runs.source import Hints, Lacking, Source

_NAME = re.compile(r"samples_(?P<task>.+)_(?P<date>\d{4}-\d\d-\d\dT[\d.-]+)\.jsonl(?:\.gz)?")


def recognises(path: Path, first: Mapping[str, Any]) -> bool:
    """Go by the fields that lmms-eval, whose logs are otherwise alike, removes."""
    return {"doc_id", "doc", "arguments", "resps"} <= first.keys() and "input" not in first


def source(path: Path, hints: Hints) -> Source:
    """The file's name gives the task, and its folder the model."""
    name = _NAME.fullmatch(path.name)
    task = name["task"] if name else ""
    expected = _expected(path.with_name(f"results_{name['date']}.json"), task) if name else 0
    model = path.resolve().parent.name.rpartition("__")[2]
    return one_model.source(path, hints, partial(_rows, path, hints, expected), task, model)


def _expected(results: Path, task: str) -> int:
    """Return how many questions the run had, or 0 if its results file does not say."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        return int(json.loads(results.read_bytes())["n-samples"][task]["effective"])
    return 0


def _rows(path: Path, hints: Hints, expected: int) -> Iterator[Row]:
    """Each filter chain logs the same responses again, so only the first chain is read."""
    chains: list[Any] = []
    line = 0
    for line, row in json_lines(path, hints.encoding):
        if chains and row.get("filter") != chains[0]:
            continue
        chains.append(row.get("filter"))
        try:
            yield _row(line, row)
        except Lacking as error:
            raise Lacking(f"{path}, line {line}: {error}") from None
        except ValueError as error:
            raise fault(path, line, error) from None
    require_all(path, line, len(chains), expected)


def _row(line: int, row: Mapping[str, Any]) -> Row:
    requests = field(row, "resps", list)
    responses = requests[0] if requests and isinstance(requests[0], list) else []
    if any(isinstance(response, list) for response in responses):
        raise Lacking("it holds log-likelihoods, not sampled responses")
    if len(requests) != 1 or {str} != set(map(type, responses)):
        raise ValueError("the field 'resps' must hold one list of texts")
    prompt = _text(field(field(row, "arguments", dict), "gen_args_0", dict).get("arg_0"))
    lettered = options_in(prompt)
    options = lettered or _listed(field(row, "doc", dict))
    id, gold = str(field(row, "doc_id", int)), str(field(row, "target", str, int))
    return Row(line, id, options, gold, responses, prompt=prompt, lettered=bool(lettered))


def _text(prompt: Any) -> str:
    """For a chat API, the prompt is logged as a list that holds the messages' JSON."""
    if not isinstance(prompt, list):
        return str(prompt)
    try:
        return "\n".join(message["content"] for message in json.loads(prompt[0]))
    except (LookupError, TypeError):
        raise ValueError("the prompt is neither a text nor a list of messages") from None


def _listed(doc: Mapping[str, Any]) -> Options:
    found = doc.get("choices") or doc.get("options")
    found = found.get("text") if isinstance(found, dict) else found  # as in ARC
    return tuple(str(option).strip() for option in found) if isinstance(found, list) else ()
