"""The ensemble among VLMEvalKit's models."""

from functools import partial
from typing import Any

from ..ensemble.presets import PRESETS


def extend(module: Any) -> None:
    """Extend `vlmeval.config` with the class `ETTC`, and a model `ETTC-<name>` for each preset."""
    module.vlm.ETTC = _create
    module.supported_VLM.update({f"ETTC-{n}": partial(_create, members=n) for n in PRESETS})


def _create(**arguments: Any) -> Any:
    """Import lmms-eval only in a run that uses the ensemble."""
    from .model import KitEnsemble

    return KitEnsemble(**arguments)
