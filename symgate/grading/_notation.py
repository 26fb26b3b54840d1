"""The many ways to write a number, brought to one and read exactly."""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache

_SCALES = {"thousand": 3, "million": 6, "billion": 9, "trillion": 12}
_DIGITS = r"(?:\d++(?:\.\d{3}(?: \d{3})*+ \d\d?(?!\d)|[,.]\d++|[ '_]\d{3}(?!\d))*+|\.\d++)"
_EXPONENT = r"(?:e| ?\* ?10 ?\^ ?)(?:[+-]?\d++|\([+-]?\d++\))"
_DENOMINATOR = r"/\d++(?![.,]\d)"
NUMBER = (
    rf"-?(?>\d++ (?:and )?\d++{_DENOMINATOR}"
    rf"|{_DIGITS}(?:{_EXPONENT}| (?:{'|'.join(_SCALES)})\b|{_DENOMINATOR})?)"
)
"""This matches a number in plain text, which `value_of` reads."""

_FRACTION = re.compile(r"(-?)(?:(\d{1,50}) (?:and )?)?([\d,]{1,50})/(\d{1,50})")
_DECIMAL = re.compile(
    rf"(-?)({_DIGITS})(?: ({'|'.join(_SCALES)})|(?:e| ?\* ?10 ?\^ ?)\(?([+-]?\d{{1,4}})\)?)?"
)

_SMALL_PRINT = re.compile(r"([¼-¾⅐-⅞]|[⁰¹²³⁴-⁹]{1,9}[\u2044/][₀-₉]{1,9})|[⁰¹²³⁴-⁹⁻]+")
HALF_WIDTH = {code + 0xFEE0: chr(code) for code in range(0x21, 0x7F)}
# A table rather than NFKC, which takes quadratic time on a run of combining marks.
_SYMBOLS = HALF_WIDTH | str.maketrans(
    dict.fromkeys("\u2212\u2010\u2011\u2012\u2013", "-")
    | dict.fromkeys("\u00d7\u00b7\u22c5\u2217", "*")
    | dict.fromkeys('\u2018\u2019\u201c\u201d"`', "'")
    | dict.fromkeys("\u200b\u200c\u200d\u2060\ufeff€£¥${}&", "")
    | dict.fromkeys("≡→⇒", "=")
    | {"÷": "/", "\u2044": "/", "\u066b": ".", "\u066c": ",", "—": " : ", "≠": " not ", "|": " "}
)
_SPELLINGS = {"{,}": ",", "\\!": "", "\\$": "", " != ": " not ", "->": "= ", "=>": "= "}
_LATEX_FRACTION = re.compile(r"\\[dt]?frac(?:\{([^{}]*)\}|(\d))(?:\{([^{}]*)\}|(\d))")
_COMMAND_OR_TAG = re.compile(
    r"\\(?:(?:begin|end|color|textcolor)\{\w*\*?\}|([A-Za-z]+)|.)"
    r"|<<[^<>]*>>|</?[a-z_]+>|<\|\w+\|>|(?<=\d)~"
)
_LATEX = (
    dict.fromkeys(("times", "cdot", "ast"), " * ")
    | dict.fromkeys(("equiv", "to", "rightarrow", "Rightarrow", "implies"), " = ")
    | dict.fromkeys(("mod", "bmod", "pmod"), " mod ")
    | dict.fromkeys(("ge", "geq", "gt", "le", "leq", "lt"), " ≥ ")
    | dict.fromkeys(("ne", "neq"), " not ")
    | {"div": " / ", "approx": " ≈ ", "sqrt": " ^ ", "pm": " + "}
)
_TIMES = re.compile(r"(?<=[\d)])(?: ?x ?(?=[-(]?\d)|(?:\*\*| \*\* )(?=\d))")
_ITALIC = re.compile(r"(?<![\w)])[*_]{1,2}([^*_\s][^*_]*+)(?<=\S)[*_]{1,2}(?![\w(])")


@lru_cache(maxsize=8)  # Several rules read the same sentence in turn.
def plain(text: str) -> str:
    """Return text without Markdown and LaTeX, with ASCII operators and single spaces."""
    text = _SMALL_PRINT.sub(_full_size, text)
    for spelling, usual in _SPELLINGS.items():
        text = text.replace(spelling, usual)
    text = _LATEX_FRACTION.sub(_with_slash, text)
    text = _COMMAND_OR_TAG.sub(lambda command: _LATEX.get(command[1], " "), text)
    text = _TIMES.sub(" * ", text).replace("**", "")
    return " ".join(_ITALIC.sub(r"\1", text).translate(_SYMBOLS).split())


def value_of(number: str, *, decimal_comma: bool = False) -> Decimal | None:
    """Return the exact value of a `NUMBER`, or None for other text, and for `1,3,5` or `1/3`."""
    if fraction := _FRACTION.fullmatch(number):
        whole, top, bottom = (int(part.replace(",", "")) for part in fraction.groups("0")[1:])
        if not bottom or (whole and top >= bottom):
            return None
        return _quotient(fraction[1], whole * bottom + top, bottom)
    parts = _DECIMAL.fullmatch(number)
    if parts is None or (digits := _ungrouped(parts[2], decimal_comma)) is None:
        return None
    # Built from text, since Decimal arithmetic would round to the context's precision.
    return Decimal(f"{parts[1]}{digits}e{parts[4] or _SCALES.get(parts[3], 0)}")


def _full_size(small: re.Match[str]) -> str:
    digits = unicodedata.normalize("NFKC", small[0])
    return f"{_gap_before(small)}{digits}" if small[1] else f"^{digits}"


def _with_slash(fraction: re.Match[str]) -> str:
    top, bottom = (part for part in fraction.groups() if part is not None)
    whole_numbers = (top.lstrip("-") + bottom).isdecimal()
    return f"{_gap_before(fraction)}{top}/{bottom}" if whole_numbers else f"({top}) / ({bottom})"


def _gap_before(fraction: re.Match[str]) -> str:
    return " " if fraction.string[fraction.start() - 1 : fraction.start()].isdecimal() else ""


def _ungrouped(written: str, decimal_comma: bool) -> str | None:
    digits = written.replace(" ", "").replace("'", "").replace("_", "")
    point_at, comma_at = digits.find("."), digits.find(",")
    if digits.count(".") > 1 or (0 < point_at < comma_at and comma_at > len(digits) - 3):
        digits = digits.translate({ord("."): ",", ord(","): "."})  # 1.234.567 and 1.234,5
    whole, point, places = digits.partition(".")
    first, *groups = whole.split(",")
    if len(groups) == 1 and not point and (first == "0" or len(groups[0]) != 3):
        return f"{first}.{groups[0]}" if decimal_comma or first == "0" else None
    # Models misplace commas in long numbers, so one group of three is evidence enough.
    if "." in places or (groups and all(len(group) != 3 for group in groups)):
        return None
    return digits.replace(",", "")


def _quotient(sign: str, top: int, bottom: int) -> Decimal | None:
    for places in range(bottom.bit_length()):  # No fewer than its factors of 2 or of 5.
        units, rest = divmod(top * 10**places, bottom)
        if not rest:
            return Decimal(f"{sign}{units}e-{places}")
    return None
