"""Checks on records whose votes were extracted at run time."""

from collections.abc import Mapping
from types import NoneType
from typing import Any

from ettc_lmms.open_answers.forms import FORMS
from ettc_lmms.runs.formats.lines import field
from ettc_lmms.runs.parts import OpenRecord
from ettc_lmms.runs.record import Record

_OPTIONAL = {"form": str, "accepted": list, "cells": dict, "budget": dict}


def checked(record: Record, row: Mapping[str, Any]) -> Record:
    """Return the record with its row's optional fields, or raise ValueError with what is wrong."""
    if optional := {key: field(row, key, kind) for key, kind in _OPTIONAL.items() if row.get(key)}:
        record = (OpenRecord if "form" in optional else Record)(**vars(record) | optional)
    if record.form and record.form not in FORMS:
        raise ValueError(f"the answer form {record.form!r} is unknown; upgrade ettc-lmms")
    indexes = range(len(record.options))
    if not all(isinstance(option, str) for option in (*record.options, *record.accepted)):
        raise ValueError("options must be texts")
    if record.gold not in (None, *indexes):
        raise ValueError(f"gold is {record.gold!r}, but there are {len(indexes)} options")
    allowed = {None, *indexes}
    if record.budget:
        field(record.budget, "name", str)
        if field(record.budget, "answer", int, NoneType) not in allowed:
            raise ValueError(f"the budget's answer is not one of the {len(indexes)} options")
        if field(record.budget, "full", int) < 1:
            raise ValueError("the budget's full count of samples must be 1 or more")
    for member, replies in record.replies.items():
        if len(set(map(len, replies))) > 1:
            raise ValueError(f"the responses and votes of {member!r} differ in number")
        if not allowed.issuperset(replies.votes):
            raise ValueError(f"a vote of {member!r} is not one of the {len(indexes)} options")
        if not {str}.issuperset(map(type, replies.texts)):
            raise ValueError(f"a response of {member!r} is not text")
    return record
