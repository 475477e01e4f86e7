"""One way to write what models write in many: markup, symbols, number words and units."""

import re
import unicodedata

NUMBER_WORDS = (
    "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten",
    "eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen",
    "nineteen", "twenty",
)  # fmt: skip

_UNIT = (
    r"(?:(?:square|cubic|sq\.?) )?(?:%|°[CF]?|percent|degrees?|[ckm]?m|kg|mg|m[lL]|km/h|m/s|mph|ft"
    r"|(?:centi|kilo|milli)?(?:met(?:er|re)|gram|lit(?:er|re))s?|inch(?:es)?|feet|foot|miles?"
    r"|units?|dollars?|cents?|(?:second|minute|hour|day|week|month|year)s?)(?:\^\{?[23]\}?)?"
)
_SYMBOLS = {"−": "-", "–": "-", "×": r"\times ", "·": r"\cdot ", "÷": "/", "π": r"\pi ", "⁄": "/"}
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\\(?:text\w*|math(?:rm|bf|it)|mbox|operatorname) ?\{([^{}]*)\}", r" \1 "),
        (r"\^ ?(?:\\circ|\{ ?\\circ ?\})|\\degree", "°"),
        (r"\\[dt]frac", r"\\frac"),
        (r"(\\frac|\\sqrt) ?(\d)", r"\1{\2}"),
        (r"(\\frac\{[^{}]*\}) ?(\d)", r"\1{\2}"),
        (r"^\$*\\boxed\{(.*)\}\$*$", r"\1"),
        (r"\\%", "%"),
        (r"\{,\}", ","),
        (r"\\(?:left|right|displaystyle)\b|\\[!()\[\]]|\\?[$€£]", ""),
        (r"\\[,;: ]|\\quad|~", " "),
        (r"(?:√|(?<!\\)sqrt)(?:\(([^()]*)\)|\{([^{}]*)\}| ?([\d.]+|[a-z]))", r"\\sqrt{\1\2\3}"),
        (r"(?<![\\a-zA-Z])pi\b", r"\\pi "),
        (r"\s+", " "),
        (r"^ |[ .]+$", ""),
        (r"^(?:[a-zA-Z] ?(?:=|≈|\\approx)|≈|\\approx|approximately|about) ?(?=[-\d\\])", ""),
        (rf"(?<=[\d}}]) ?{_UNIT}$|(?<=\\pi) {_UNIT}$", ""),
    )
]


def plain(answer: str) -> str:
    """Return an answer without its markup, its unit or a leading `x =`."""
    text = re.sub("[²³]", lambda power: "^" + unicodedata.normalize("NFKC", power[0]), answer)
    text = re.sub("(?<=[0-9])(?=[¼-¾⅐-⅞])", " ", text)
    text = unicodedata.normalize("NFKC", text).translate(str.maketrans(_SYMBOLS))
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return str(NUMBER_WORDS.index(text.lower())) if text.lower() in NUMBER_WORDS else text
