"""A stand-in for a reply that is not drawn yet, which notes what a wrapper does to it."""

import sys
from collections.abc import Callable
from typing import Any, NoReturn

_PARTITIONS = frozenset({"partition", "rpartition"})
_TIDYING = frozenset(
    {"strip", "lstrip", "rstrip", "replace", "removeprefix", "removesuffix", "split", "rsplit"}
)


class Blank:
    """Text that can be cut and trimmed but not looked at.

    A wrapper that gets through with it treats every reply alike, so `finish` gives for any decoded
    reply what the wrapper would have made of it. One that decides anything by the reply (a test, a
    loop, a regular expression) meets an error. That is why this is not a `str`.

    Attributes:
        measured: The blanks of this reply whose length was taken, other than to slice up to it.
    """

    def __init__(
        self, finish: Callable[[str], Any] = str, measured: list["Blank"] | None = None
    ) -> None:
        self.finish = finish
        self.measured = [] if measured is None else measured

    def __getattr__(self, name: str) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            after = self._then(lambda text: getattr(text, name)(*args, **kwargs))
            return tuple(after._item(i) for i in range(3)) if name in _PARTITIONS else after

        if name not in _TIDYING | _PARTITIONS:
            raise AttributeError(name)
        return call

    def __len__(self) -> int:
        self.measured.append(self)
        return sys.maxsize

    def __getitem__(self, index: Any) -> "Blank":
        """Give a slice, or the first or last piece of a split, which every reply has."""
        if index == slice(sys.maxsize) and self.measured and self.measured[-1] is self:
            return self.measured.pop()
        pieces = isinstance(self.finish(""), list)
        allowed = index in (0, -1) if pieces else isinstance(index, slice)
        return self._item(index) if allowed else self._look()

    def _item(self, index: int | slice) -> "Blank":
        return self._then(lambda value: value[index])

    def _then(self, step: Callable[[Any], Any]) -> "Blank":
        return Blank(lambda text: step(self.finish(text)), self.measured)

    def _look(self, *_: Any) -> NoReturn:
        raise TypeError("ettc-lmms was only checking whether this wrapper reads its replies")

    __bool__ = __contains__ = __eq__ = __iter__ = _look
