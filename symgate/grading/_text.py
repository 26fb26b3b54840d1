"""The graders that read a reply as text: all of it, a part of it, or by a pattern."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice

import regex

from symgate.grading.outcome import Answer, Grade, graded

_SEARCH_SECONDS = 2.0
"""A pattern may take this much processor time over one reply."""

SPACED = (
    r"[[\p{L}\p{M}\p{N}]--[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Hangul}"
    r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]]"
)
"""This matches a letter or digit of a script that spaces its words. Korean joins particles on."""

_MID_WORD = regex.compile(
    rf"{SPACED}(?:\0[-_]?|[-_]\0){SPACED}|\d\0[.,/:]\d|(?:\d[.,/:]|-[$€£]?| \.|^\.)\0\d|n\0't",
    regex.V1,
)
"""The NUL stands for a place in a text."""
_TYPOGRAPHY = str.maketrans(
    dict.fromkeys("\u2018\u2019\u02bc\u2032\u00b4", "'")
    | dict.fromkeys("\u201c\u201d", '"')
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", "-")
    | dict.fromkeys("\u00a0\u2002\u2003\u2007\u2009\u200a\u202f\u3000", " ")
    | dict.fromkeys("\u00ad\u200b\u2060\ufeff", "")
)
_QUOTES = "\"'`\u201a\u201e\u00ab\u00bb\u2039\u203a\u300c\u300d"
_FULL_STOPS = (".", "\u3002")
_MOST_EMPHASIS = 6


def grade_text(text: str, question: str, accepted: Sequence[Answer]) -> Grade:
    said = {form.casefold() for form in islice(_with_less_emphasis(text), _MOST_EMPHASIS)}
    return graded(any(bare(str(answer)).casefold() in said for answer in accepted), text)


def grade_contains(text: str, question: str, accepted: Sequence[Answer]) -> Grade:
    whole = " ".join(unified(text).casefold().split())
    phrases = [" ".join(unified(str(answer)).casefold().split()) for answer in accepted]
    places = (
        found
        for form in (whole, whole.replace("*", "").replace("`", ""))
        for phrase in phrases
        for found in re.finditer(re.escape(phrase), form)
    )
    return graded(any(map(is_whole, places)), text)


def grade_regex(text: str, question: str, accepted: Sequence[Answer]) -> Grade:
    """Raise TimeoutError for a pattern that backtracks without end. `re` has no time limit."""
    found = (regex.search(str(pattern), text, timeout=_SEARCH_SECONDS) for pattern in accepted)
    return graded(any(found), text)


def checked_regex(answer: str, question: str) -> str:
    try:
        regex.compile(answer)
    except (regex.error, OverflowError, RecursionError) as error:
        raise ValueError(
            f"is not a regular expression ({error}). Mend it; a sign such as ( or * stands for "
            "itself after a backslash."
        ) from None
    return answer


def is_whole(found: re.Match[str]) -> bool:
    """Return whether the match neither starts nor ends inside a word or a number."""
    text = found.string
    return not any(
        _MID_WORD.search(f"{text[max(0, at - 2) : at]}\0{text[at : at + 2]}") for at in found.span()
    )


def bare(text: str) -> str:
    """Remove outer spaces, quotes around the text and a closing full stop."""
    text = _unquoted(unified(text).strip())
    if len(text) > 1 and text.endswith(_FULL_STOPS):
        text = text[:-1].rstrip()
    return _unquoted(text)


def unified(text: str) -> str:
    """Use one spelling for each accent, and for quotes, hyphens, spaces and line breaks."""
    return unicodedata.normalize("NFC", text).replace("\r\n", "\n").translate(_TYPOGRAPHY)


def _with_less_emphasis(text: str) -> Iterator[str]:
    """Strip one sign at a time, since an answer such as `__init__` has some of its own."""
    text = bare(text)
    yield text
    while len(text) > 2 and text[0] in "*_" and text[-1] == text[0]:
        text = bare(text[1:-1])
        yield text


def _unquoted(text: str) -> str:
    if len(text) > 2 and text[0] in _QUOTES and text[-1] in _QUOTES:
        return text.strip(_QUOTES).strip() or text
    return text
