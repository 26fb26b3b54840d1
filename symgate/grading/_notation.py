"""The many ways to write a number, brought to one and read exactly."""

import re
from decimal import Decimal

_SCALES = {"thousand": 3, "million": 6, "billion": 9, "trillion": 12}
_DIGITS = r"(?:\d++(?:\.\d{3}(?: \d{3})*+ \d\d?(?!\d)|[,.]\d++|[ '_]\d{3}(?!\d))*+|\.\d++)"
_EXPONENT = r"(?:e| ?\* ?10 ?\^ ?)(?:[+-]?\d++|\([+-]?\d++\))"
NUMBER = rf"-?{_DIGITS}(?:{_EXPONENT}| (?:{'|'.join(_SCALES)})\b|/\d++(?![.,]\d))?+"
"""A number in plain text. `value_of` reads it."""

DIGIT = re.compile(r"\d")

_PARTS = re.compile(rf"(-?)({_DIGITS})(?:/(\d+)| ([a-z]+)|(?:e|.*\^ ?)\(?([+-]?\d+)\)?)?")
_MAX_EXPONENT_DIGITS = 4
_MAX_FRACTION_DIGITS = 100

_SUPERSCRIPT = re.compile("[⁰¹²³⁴-⁹⁻]+")
_THIN_SPACE = re.compile(r"(?<=\d)[\u00a0\u2009\u200a\u202f](?=\d)")
# A table rather than NFKC, which takes quadratic time on a run of combining marks.
_SYMBOLS = str.maketrans(
    {chr(code + 0xFEE0): chr(code) for code in range(0x21, 0x7F)}  # Full-width forms.
    | dict(zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-", strict=True))
    | {"½": " 1/2", "¼": " 1/4", "¾": " 3/4"}
    | dict.fromkeys("\u2212\u2010\u2011\u2012\u2013", "-")
    | dict.fromkeys("\u00d7\u00b7\u22c5\u2217", "*")
    | dict.fromkeys("\u2018\u2019\u201c\u201d", "'")
    | dict.fromkeys("\u200b\u200c\u200d\u2060\ufeff€£¥", "")
    | dict.fromkeys("≡→⇒", "=")
    | {"÷": "/", "\u2044": "/", "\u066b": ".", "\u066c": ",", "—": " : ", "≠": " not "}
)
_LATEX_GAP = re.compile(r"(?<=[\d,])(?:\\[,;:! ]|~)\s?(?=\d)")
_LATEX_FRACTION = re.compile(r"\\[dt]?frac\{([^{}]*)\}\{([^{}]*)\}")
_LATEX_COMMAND = re.compile(r"\\(?:(?:begin|end|color|textcolor)\{\w*\*?\}|([A-Za-z]+)|.)")
_LATEX = (
    dict.fromkeys(("times", "cdot", "ast"), " * ")
    | dict.fromkeys(("equiv", "to", "rightarrow", "Rightarrow", "implies"), " = ")
    | dict.fromkeys(("mod", "bmod", "pmod"), " mod ")
    | {"div": " / ", "approx": " ≈ ", "neq": " not ", "sqrt": " ^ ", "pm": " + "}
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
        ("->", r"-> ?", "= "),
        ("=>", r"=> ?", "= "),
    )
)
_DECORATION = str.maketrans({"$": "", "{": "", "}": "", "&": "", "|": " ", '"': "'", "`": "'"})


def plain(text: str) -> str:
    """Text without Markdown and LaTeX, with ASCII operators and single spaces."""
    if not text.isascii():
        text = _SUPERSCRIPT.sub(r"^\g<0>", _THIN_SPACE.sub("", text)).translate(_SYMBOLS)
    if "\\" in text:
        text = _LATEX_GAP.sub("", text.replace("{,}", ",").replace("\\$", ""))
        text = _LATEX_FRACTION.sub(_fraction, text)
        text = _LATEX_COMMAND.sub(lambda command: _LATEX.get(command[1], " "), text)
    for clue, pattern, replacement in _REWRITES:
        if clue in text:
            text = pattern.sub(replacement, text)
    return " ".join(text.translate(_DECORATION).split())


def _fraction(match: re.Match[str]) -> str:
    top, bottom = match.groups()
    return f"{top}/{bottom}" if (top.lstrip("-") + bottom).isdecimal() else f"({top}) / ({bottom})"


def value_of(number: str, *, decimal_comma: bool = False) -> Decimal | None:
    """The exact value of a `NUMBER`. None for a list like `1,3,5` or a fraction like `1/3`."""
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
    """Digits with at most a decimal point."""
    digits = written.replace(" ", "").replace("'", "").replace("_", "")
    if digits.count(".") > 1 or 0 < digits.find(".") < digits.find(",") > len(digits) - 3:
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
