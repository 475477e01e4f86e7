"""Registration with lmms-eval, lm-eval and VLMEvalKit, where they have no entry point for it.

`ettc_lmms.pth` calls `install` at every Python start-up, so this module imports nothing heavy. It
waits for a harness's modules to be imported, and hands each to the `extend` of one of ours.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

_waiting = {
    "lmms_eval.__main__": "ettc_lmms.tasks.command",
    "lmms_eval.tasks": "ettc_lmms.tasks.registration",
    "lmms_eval.evaluator": "ettc_lmms.tasks.evaluation",
    "lmms_eval.filters": "ettc_lmms.filters.registration",
    "lmms_eval.api.filter": "ettc_lmms.filters.alignment",
    "lm_eval.filters": "ettc_lmms.filters.lm_eval",
    "vlmeval.config": "ettc_lmms.model_wrappers.vlmevalkit.registration",
}


def install() -> None:
    """Watch for the harness's modules. Calling it again does nothing."""
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)


def _extend(module: "ModuleType") -> None:
    __import__(_waiting[module.__name__], fromlist=["extend"]).extend(module)


class _Finder:
    @classmethod
    def find_spec(cls, name: str, path: "Any" = None, target: "Any" = None) -> "ModuleSpec | None":
        if name not in _waiting:
            return None
        others = (finder for finder in sys.meta_path if finder is not cls)
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_extend(module: "ModuleType") -> None:
            execute(module)
            _extend(module)

        spec.loader.exec_module = execute_and_extend  # type: ignore[method-assign]
        return spec
