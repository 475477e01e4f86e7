r"""One spelling for replies and options: `**$\frac{1}{2}$ Cups**` becomes ` 1 / 2 cups `.

Words, numbers and signs stand between single spaces, so a rule is a plain pattern and an option
is found by a plain search. Markdown and LaTeX dressing go. Lone letters keep their case.
"""

import re
import unicodedata
from functools import lru_cache

_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve"
_DRESSING = (
    "text textbf textit textrm textsf mathrm mathbf mathit mathsf mathtt mbox operatorname bf rm "
    "boldsymbol displaystyle left right quad qquad overline underline circ degree"
)
_SAME = {
    **{word: str(value) for value, word in enumerate(_NUMBERS.split())},
    **{"\\" + command: "" for command in _DRESSING.split()},
    **dict.fromkeys(("degree", "degrees"), ""),
    **dict.fromkeys(("\\times", "\\cdot", "·"), "×"),
    **dict.fromkeys(("\\sqrt", "sqrt"), "√"),
    **dict.fromkeys(("\\pi", "pi"), "π"),
    **dict.fromkeys(("\\boxed", "\\fbox"), "boxed"),
    **dict.fromkeys(("−", "–"), "-"),
    **dict.fromkeys(("\\leq", "\\le"), "≤"),
    **dict.fromkeys(("\\geq", "\\ge"), "≥"),
    "\\approx": "≈",
    "\\infty": "∞",
    "\\angle": "∠",
    "percent": "%",
    "cannot": "can not",
    "can't": "can not",
    "it's": "it is",
    "that's": "that is",
    "⁄": "/",
    "。": ".",
    "、": ",",
}

# After `A` or `I`, these words show that it is a letter, not the article or the pronoun.
_AFTER_LETTER = (
    "is|was|has|and|or|nor|but|because|since|as|which|with|for|in|only|then|if|based|given|"
    "seems|appears|looks|fits|matches|shows|does|fails|due"
)
_NOT_LETTER = rf"(?= (?!(?:{_AFTER_LETTER})\b)[a-z]{{2}})"
_GROUP = r"\s?(?:\{((?:[^{}]|\{[^{}]{0,40}+\}){1,40}+)\}|(\d))"


def _fraction(match: re.Match[str]) -> str:
    parts = (match[1] or match[2], match[3] or match[4])
    return " " + "/".join(
        f"( {part} )" if re.search(r"\w\W*[-+]", part) else part for part in parts
    )


# (a sign that must be present, pattern, replacement), for: step numbers, bullets, tags, LaTeX,
# products, roots, and `A`, `I` and `one` as ordinary words.
_REWRITES = (
    ("\n2. ", re.compile(r"(?m)^\d\. (?=\S)"), ""),
    ("- ", re.compile(r"(?m)^[ \t]*+- "), ""),
    ("<", re.compile(r"<(?i:(?:final_)?answer)>|<CONCLUSION>|<\|begin_of_box\|>"), "\nanswer: "),
    ("<", re.compile(r"</[A-Za-z_]{1,20}>|<\|\w{1,30}\|>|<(?:br ?/?|end_of_\w{1,20})>"), "\n"),
    ("<", re.compile(r"<(?:s|b|p|em|strong)>"), ""),
    ("frac", re.compile(rf"\\[dt]?frac{_GROUP}{_GROUP}"), _fraction),
    ("\\", re.compile(r"\\[][(),;:!\\]"), " "),
    ("^", re.compile(r"\^[ {]{0,3}\\circ"), " "),
    ("*", re.compile(r"\*(?<=[\d)]\*)(?=[\d(])|\*(?<=[\w)] \*)(?= [\w(])"), "×"),
    ("(", re.compile(r"(?:√|sqrt)\(([\w.]{1,12})\)"), r"√\1"),
    ("A ", re.compile(rf"A(?<![\w,)] A)(?<![\w(]A){_NOT_LETTER}"), "a"),
    ("I ", re.compile(rf"I(?<!\wI){_NOT_LETTER}"), "i"),
    ("one", re.compile(r"\b(?:(?:[Tt]h\w\w?|[Ww]hich|[Ee]ach|[Nn]o) one|one of)\b"), "that"),
)
_TOKEN = re.compile(
    r"""
      [A-Za-z]{2,}+(?:['-][A-Za-z]++)*+ | [A-Za-z](?:'[a-z]++|-[a-z]{2,}+)?   # a word
    | \d{1,3}(?:,\d{3}(?!\d))++(?:\.\d++)? | \d++(?:\.\d++)? | (?<![\w.)])\.\d++
    | (?<![A-Za-z])[(\[][A-Za-z][)\]]                                       # (B), but not f(x)
    | \\[A-Za-z]++
    | \n
    | [^\s*_$`{}\#~\\°"'“”‘•\u2705\u2713\u2714\ue000-\uf8ff\ufe0f\U0001f300-\U0001faff]
    """,
    re.VERBOSE,
)
_NON_ASCII = re.compile(r"[^\0-\x7f]{1,64}")  # in short runs: NFKC is quadratic in stacked accents
_RAISED = re.compile("[⁰¹²³⁴-⁹⁻]+")


def spell(text: str, verbatim: frozenset[str] = frozenset()) -> str:
    """Return `text` in the one spelling, leaving the words in `verbatim` as they are."""
    if not text.isascii():
        text = _RAISED.sub(r"^\g<0>", text).replace("’", "'")
        text = _NON_ASCII.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text)
    for sign, pattern, replacement in _REWRITES:
        if sign in text:
            text = pattern.sub(replacement, text)
    tokens = _TOKEN.findall(text)
    words = (t if t in verbatim else _word(t) for t in tokens) if verbatim else map(_word, tokens)
    return f" {' '.join(filter(None, words))} "


@lru_cache(maxsize=1 << 15)
def _word(token: str) -> str:
    if token[-1].isdecimal():
        number = token.replace(",", "")
        number = number.rstrip("0").rstrip(".") if "." in number else number
        return "0" + number if token[0] == "." else number
    if len(token) == 1:
        return _SAME.get(token, token)
    if token[0] in "([":
        return f"({token[1]})"
    word = token.lower()
    return _SAME.get(word, word.lstrip("\\").replace("n't", " not"))
