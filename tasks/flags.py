"""What the user typed, from the arguments of the harness's `simple_evaluate`."""

import argparse
import os
import sys
from collections.abc import Mapping
from typing import Any

from lmms_eval.utils import simple_parse_args_string

from ettc_lmms.errors import EttcError
from ettc_lmms.sampling.secrets import Secrets

Call = Mapping[str, Any]


def pairs(call: Call, flag: str) -> dict[str, Any]:
    """Return `gen_kwargs` or `model_args`, parsed. The message quotes none: it may be a key."""
    given = call.get(flag) or ""
    try:
        return dict(given if isinstance(given, Mapping) else simple_parse_args_string(given))
    except ValueError:
        raise EttcError(f"--{flag} must be written name=value,name=value") from None


def secrets(call: Call) -> Secrets:
    """Return the keys in `--model_args`, however badly it is written, and in the environment."""
    try:
        model_args = pairs(call, "model_args")
    except EttcError:
        model_args = {"model_args": call["model_args"]}
    return Secrets.among(model_args, os.environ)


def asks_for_one_sample(call: Call) -> bool:
    """Whether `--repeats 1` was given, which the harness cannot tell from its default."""
    if call.get("repeats", 1) < 1:
        raise EttcError(f"--repeats must be 1 or more, not {call['repeats']}")
    if not call.get("cli_args"):
        return call.get("repeats") == 1
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("-n", "--repeats", "--num_samples", type=int)
    return bool(parser.parse_known_args(sys.argv[1:])[0].repeats == 1)
