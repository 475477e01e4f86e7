"""Makes `lmms-eval` exit with 1 on what it refuses before the evaluation starts."""

from functools import wraps
from typing import Any

from . import flags
from .registration import is_ours


def extend(module: Any) -> None:
    """Extend `lmms_eval.__main__`. A run with a stock model and none of our tasks is untouched."""
    original = module.cli_evaluate_single

    @wraps(original)
    def cli_evaluate_single(args: Any) -> Any:
        try:
            return original(args)
        except Exception as error:
            ours = args.model == "ettc" or any(map(is_ours, str(args.tasks).split(",")))
            if not ours or args.verbosity == "DEBUG":
                raise
            raise SystemExit(f"ettc: {flags.secrets(vars(args)).hide(str(error))}") from None

    module.cli_evaluate_single = cli_evaluate_single
