"""The calculator's process: one LaTeX formula a line in, its variables and value out.

The parser builds SymPy objects from a grammar. SymPy's own parsers, which run text, are not used.
"""

import json
import signal
import sys
import zlib

import sympy
from latex2sympy2_extended.latex2sympy2 import ConversionConfig, latex2sympy

_CPU_SECONDS = 2
_LARGEST = sympy.Float("1e999")


def _evaluate(formula: str) -> tuple[str, str] | None:
    keeping_case = ConversionConfig(lowercase_symbols=False)
    parsed = latex2sympy(formula, normalization_config=None, conversion_config=keeping_case)
    exact = {decimal: sympy.Rational(str(decimal)) for decimal in parsed.atoms(sympy.Float)}
    point = {
        symbol: 1 + sympy.Rational(zlib.crc32(symbol.name.encode()), 2**32 + 15)
        for symbol in parsed.free_symbols
    }
    value = parsed.xreplace(exact | point).doit().evalf(50)
    if not (value.is_zero or (value.is_Float and 1 / _LARGEST < abs(value) < _LARGEST)):
        return None
    return ",".join(sorted(symbol.name for symbol in point)), str(value)


def _serve() -> None:
    print("ready", flush=True)
    for line in sys.stdin:
        # The signal ends the process, even inside C code. Other load does not use up CPU time.
        signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS)
        try:
            found = _evaluate(line.strip())
        except Exception:  # The parser raises bare Exceptions.
            found = None
        print(json.dumps(found), flush=True)


if __name__ == "__main__":
    _serve()
