"""The many ways to write a number, brought to one and read exactly."""

import re
import unicodedata
from decimal import Decimal

_SCALES = {"thousand": 3, "million": 6, "billion": 9, "trillion": 12}
_DIGITS = r"(?:\d++(?:\.\d{3}(?: \d{3})*+ \d\d?(?!\d)|[,.]\d++|[ '_]\d{3}(?!\d))*+|\.\d++)"
_EXPONENT = r"(?:e| ?\* ?10 ?\^ ?)(?:[+-]?\d++|\([+-]?\d++\))"
_DENOMINATOR = r"/\d++(?![.,]\d)"
NUMBER = (
    rf"-?(?>\d++ \d++{_DENOMINATOR}"
    rf"|{_DIGITS}(?:{_EXPONENT}| (?:{'|'.join(_SCALES)})\b|{_DENOMINATOR})?)"
)
"""This matches a number in plain text, which `value_of` reads."""

DIGIT = re.compile(r"\d")

_PARTS = re.compile(rf"(-?)({_DIGITS})(?:/(\d+)| ([a-z]+)|(?:e|.*\^ ?)\(?([+-]?\d+)\)?)?")
_MIXED = re.compile(r"(-?)(\d{1,50}) (\d{1,20})/(\d{1,20})")
_MAX_EXPONENT_DIGITS = 4
_MAX_FRACTION_DIGITS = 100

_SMALL_FRACTION = re.compile(r"(\d?)([¼-¾⅐-⅞]|[⁰¹²³⁴-⁹]{1,9}[\u2044/][₀-₉]{1,9})")
_SUPERSCRIPT = re.compile("[⁰¹²³⁴-⁹⁻]+")
_THIN_SPACE = re.compile(r"(?<=\d)[\u00a0\u2009\u200a\u202f](?=\d)(?!\d{1,9}[\u2044/])")
# A table rather than NFKC, which takes quadratic time on a run of combining marks.
_SYMBOLS = str.maketrans(
    {chr(code + 0xFEE0): chr(code) for code in range(0x21, 0x7F)}  # Full-width forms.
    | dict(zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-", strict=True))
    | dict.fromkeys("\u2212\u2010\u2011\u2012\u2013", "-")
    | dict.fromkeys("\u00d7\u00b7\u22c5\u2217", "*")
    | dict.fromkeys("\u2018\u2019\u201c\u201d", "'")
    | dict.fromkeys("\u200b\u200c\u200d\u2060\ufeff€£¥", "")
    | dict.fromkeys("≡→⇒", "=")
    | {"÷": "/", "\u2044": "/", "\u066b": ".", "\u066c": ",", "—": " : ", "≠": " not "}
)
_LATEX_GAP = re.compile(r"(?<=[\d,])(?:\\[,;:! ]|~)\s?(?=\d)")
_LATEX_FRACTION = re.compile(r"\\[dt]?frac(?:\{([^{}]*)\}|(\d))(?:\{([^{}]*)\}|(\d))")
_LATEX_COMMAND = re.compile(r"\\(?:(?:begin|end|color|textcolor)\{\w*\*?\}|([A-Za-z]+)|.)")
_LATEX = (
    dict.fromkeys(("times", "cdot", "ast"), " * ")
    | dict.fromkeys(("equiv", "to", "rightarrow", "Rightarrow", "implies"), " = ")
    | dict.fromkeys(("mod", "bmod", "pmod"), " mod ")
    | dict.fromkeys(("ge", "geq", "gt", "le", "leq", "lt"), " ≥ ")
    | dict.fromkeys(("ne", "neq"), " not ")
    | {"div": " / ", "approx": " ≈ ", "sqrt": " ^ ", "pm": " + "}
)
_REWRITES = tuple(
    (clue, re.compile(pattern), replacement)
    for clue, pattern, replacement in (
        ("<", r"<<[^<>]*>>|</?[a-z_]+>|<\|\w+\|>", " "),
        ("**", r"(?<=\d)(?:\*\*| \*\* )(?=\d)", "^"),
        ("**", r"\*\*+", ""),
        ("*", r"(?<![\w)])\*(?=\S)([^*]*)(?<=\S)\*(?![\w(])", r"\1"),
        ("_", r"(?<![^\W_])_++|(?<!_)_++(?![^\W_])", ""),
        ("x", r"(?<=[\d)]) ?x ?(?=[-(]?\d)", " * "),
        ("/", r"(?<=\d) and (?=\d++/\d)", " "),
        ("!=", r"(?<= )!=", " not "),
        ("->", r"-> ?", "= "),
        ("=>", r"=> ?", "= "),
    )
)
_DECORATION = str.maketrans({"$": "", "{": "", "}": "", "&": "", "|": " ", '"': "'", "`": "'"})


def plain(text: str) -> str:
    """Return text without Markdown and LaTeX, with ASCII operators and single spaces."""
    if not text.isascii():
        text = _SMALL_FRACTION.sub(_small_fraction, text)
        text = _SUPERSCRIPT.sub(r"^\g<0>", _THIN_SPACE.sub("", text)).translate(_SYMBOLS)
    if "\\" in text:
        text = _LATEX_GAP.sub("", text.replace("{,}", ",").replace("\\$", ""))
        text = _LATEX_FRACTION.sub(_fraction, text)
        text = _LATEX_COMMAND.sub(lambda command: _LATEX.get(command[1], " "), text)
    for clue, pattern, replacement in _REWRITES:
        if clue in text:
            text = pattern.sub(replacement, text)
    return " ".join(text.translate(_DECORATION).split())


def _small_fraction(match: re.Match[str]) -> str:
    return f"{match[1]} {unicodedata.normalize('NFKC', match[2])}".lstrip()


def _fraction(match: re.Match[str]) -> str:
    top, bottom = (part for part in match.groups() if part is not None)
    gap = " " if match.string[match.start() - 1 : match.start()].isdecimal() else ""
    whole_numbers = (top.lstrip("-") + bottom).isdecimal()
    return f"{gap}{top}/{bottom}" if whole_numbers else f"({top}) / ({bottom})"


def value_of(number: str, *, decimal_comma: bool = False) -> Decimal | None:
    """Return the exact value of a `NUMBER`, or None for the likes of `1,3,5` and `1/3`."""
    if mixed := _MIXED.fullmatch(number):
        whole, top, bottom = map(int, mixed.groups()[1:])
        return _quotient(mixed[1], str(whole * bottom + top), mixed[4]) if top < bottom else None
    parts = _PARTS.fullmatch(number)
    if parts is None:
        return None
    sign, written, denominator, scale, exponent = parts.groups("")
    digits = _ungrouped(written, decimal_comma)
    if digits is None or len(exponent.lstrip("+-")) > _MAX_EXPONENT_DIGITS:
        return None
    if denominator:
        return _quotient(sign, digits, denominator)
    # Built from text, since Decimal arithmetic would round to the context's precision.
    return Decimal(f"{sign}{digits}e{exponent or _SCALES.get(scale, 0)}")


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
    return f"{first}{''.join(groups)}{point}{places.replace(',', '')}"


def _quotient(sign: str, top: str, bottom: str) -> Decimal | None:
    if "." in top or len(top + bottom) > _MAX_FRACTION_DIGITS or not int(bottom):
        return None
    places = int(bottom).bit_length()  # No fewer than its factors of 2 or of 5.
    units, rest = divmod(int(top) * 10**places, int(bottom))
    while places and units % 10 == 0:
        units, places = units // 10, places - 1
    return None if rest else Decimal(f"{sign}{units}e-{places}")
