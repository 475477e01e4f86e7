"""Loops over float32 arrays, compiled by Numba. Each does in one pass what takes torch several.

No index is checked. `fusing` is the only caller, and gives every array its shape. Importing this
compiles it, so `compiler.compile_loops` must come first.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba import njit, prange
from numpy import float32
from numpy.typing import NDArray

Floats = NDArray[float32]
# Sums may be reordered, as in any vector code. NaN and infinity keep their meaning.
_MATH = {"fastmath": {"reassoc", "contract", "arcp"}, "error_model": "numpy"}
_part = njit(forceinline=True, **_MATH)


def _loop(*arguments: str) -> Callable[[Callable[..., None]], Any]:
    """Compile for these types and no others, or load the code that an earlier run left."""
    signature = f"void({', '.join(arguments)})"

    def compiled(function: Callable[..., None]) -> Any:
        try:
            return njit(signature, parallel=True, cache=True, **_MATH)(function)
        except Exception:  # the cache is damaged, full or read-only
            return njit(signature, parallel=True, **_MATH)(function)

    return compiled


def _floats(axes: int) -> str:
    return f"float32[{':, ' * (axes - 1)}::1]"


@njit(forceinline=True, fastmath={"contract"})
def _exp(x: Any) -> Any:
    """As 2**n * exp(r), with r small enough for a series: the C library's is not vector code."""
    x = min(max(x, float32(-87)), float32(87))
    n = np.floor(x * float32(math.log2(math.e)) + float32(0.5))
    r = x - n * float32(355 / 512) - n * float32(math.log(2) - 355 / 512)  # the first is exact
    series = float32(1 / 120) + r * (float32(1 / 720) + r * float32(1 / 5040))
    series = float32(1 / 2) + r * (float32(1 / 6) + r * (float32(1 / 24) + r * series))
    power = np.int32((np.int32(n) + 127) << 23).view(float32)
    return (float32(1) + r * (float32(1) + r * series)) * power


@_loop(_floats(2), _floats(1), "float32", _floats(2))
def rms_norm(inputs: Floats, weight: Floats, epsilon: float, outputs: Floats) -> None:
    """Divide each row by its root mean square, and weigh it."""
    for i in prange(len(inputs)):
        row, squares = inputs[i], float32(0)
        for d in range(len(row)):
            squares += row[d] * row[d]
        scale = float32(1 / math.sqrt(squares / len(row) + epsilon))
        for d in range(len(row)):
            outputs[i, d] = weight[d] * (row[d] * scale)


@_loop(_floats(3), _floats(2))
def gate(inputs: Floats, outputs: Floats) -> None:
    """Multiply the second half of each row by the SiLU of the first: rows x 2 x width."""
    for i in prange(len(inputs)):
        for d in range(inputs.shape[2]):
            x = inputs[i, 0, d]
            outputs[i, d] = x / (float32(1) + _exp(-x)) * inputs[i, 1, d]


@_loop(_floats(2))
def gelu(rows: Floats) -> None:
    """Apply GELU's tanh form in place, as x * sigmoid(2u) = x * (1 + tanh(u)) / 2."""
    for i in prange(len(rows)):
        for d in range(rows.shape[1]):
            x = rows[i, d]
            twice = float32(math.sqrt(8 / math.pi)) * x * (float32(1) + float32(0.044715) * x * x)
            rows[i, d] = x / (float32(1) + _exp(-twice))


@_loop(_floats(4), _floats(3), _floats(3))
def rotate(tokens: Floats, cos: Floats, sin: Floats) -> None:
    """Apply rotary positions in place, to tokens x heads x 2 x half a head."""
    for i in prange(len(tokens)):
        for head in tokens[i]:
            for d in range(head.shape[1]):
                x, y = head[0, d], head[1, d]
                head[0, d] = x * cos[i, 0, d] - y * sin[i, 0, d]
                head[1, d] = y * cos[i, 1, d] + x * sin[i, 1, d]


@_part
def _four(tokens: Floats, t: int) -> tuple[Floats, Floats, Floats, Floats]:
    """Return four tokens from `t` on; past the end, the last again."""
    last = len(tokens) - 1
    return tokens[t], tokens[min(t + 1, last)], tokens[min(t + 2, last)], tokens[min(t + 3, last)]


@_part
def _score(queries: Floats, keys: Floats, size: int, scores: Floats) -> None:
    """Take four keys at a time, so up to three scores lie past the end."""
    for t in range(0, len(keys), 4):
        k0, k1, k2, k3 = _four(keys, t)
        for j in range(len(queries)):
            s0 = s1 = s2 = s3 = float32(0)
            for d in range(size):
                q = queries[j, d]
                s0, s1, s2, s3 = s0 + q * k0[d], s1 + q * k1[d], s2 + q * k2[d], s3 + q * k3[d]
            scores[j, t], scores[j, t + 1], scores[j, t + 2], scores[j, t + 3] = s0, s1, s2, s3


@_part
def _softmax(scores: Floats, scale: Any, earlier: Any) -> Any:
    """Turn scores into weights. Return the weight of earlier tokens, given their log-sum-exp."""
    top = scores[0]
    for t in range(len(scores)):
        top = max(top, scores[t])
    top = max(top * scale, earlier)
    total = share = float32(math.exp(earlier - top))
    for t in range(len(scores)):
        scores[t] = _exp(scores[t] * scale - top)
        total += scores[t]
    for t in range(len(scores)):
        scores[t] /= total
    return share / total


@_part
def _mix(weights: Floats, values: Floats, size: int, outputs: Floats) -> None:
    """Add four values at a time. The weights past the end must be 0."""
    for t in range(0, len(values), 4):
        v0, v1, v2, v3 = _four(values, t)
        for j in range(len(outputs)):
            w0, w1, w2, w3 = weights[j, t], weights[j, t + 1], weights[j, t + 2], weights[j, t + 3]
            for d in range(size):
                outputs[j, d] += w0 * v0[d] + w1 * v1[d] + w2 * v2[d] + w3 * v3[d]


@cache
def attention(size: int) -> Callable[..., None]:
    """Return the loop for a head size, which unrolls only if the compiler knows it."""

    def attend(
        queries: Floats,
        key: Floats,
        value: Floats,
        own: Floats,
        seen: tuple[int, int],
        scale: float,
        sums: Floats,
        outputs: Floats,
    ) -> None:
        """Store each row's latest key and value, and extend its attention over its `own` tokens.

        `outputs` and their log-sum-exps, `sums`, come in as those of the prompt alone.
        """
        (rows, heads, sharing, _), (start, end) = queries.shape, seen
        for i in prange(rows * heads):
            row, h = divmod(np.int64(i), heads)
            keys, values = own[0, row, h, start:end], own[1, row, h, start:end]
            for d in range(size):
                keys[-1, d], values[-1, d] = key[row, h, d], value[row, h, d]
            scores = np.empty((sharing, len(keys) + 3), float32)
            _score(queries[row, h], keys, size, scores)
            for j in range(sharing):
                share = _softmax(scores[j, : len(keys)], scale, sums[row, h, j])
                scores[j, len(keys) :] = 0
                for d in range(size):
                    outputs[row, h, j, d] *= share
            _mix(scores, values, size, outputs[row, h])

    attend.__qualname__ = f"attend_{size}"  # names its file in the cache
    arrays = map(_floats, (4, 3, 3, 5))
    return _loop(*arrays, "UniTuple(int64, 2)", "float32", _floats(3), _floats(4))(attend)  # type: ignore[no-any-return]
