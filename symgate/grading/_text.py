"""The graders that read a reply as text: all of it, a part of it, or by a pattern."""

import re
import unicodedata
from collections.abc import Sequence

from symgate.grading.outcome import Answer, Grade, graded

_QUOTES = "\"'`\u2018\u2019\u201a\u201c\u201d\u201e\u00ab\u00bb\u2039\u203a\u300c\u300d"
_FULL_STOPS = (".", "\u3002")


def grade_text(text: str, question: str, accepted: Sequence[Answer]) -> Grade:
    return graded(bare(text) in (bare(str(answer)) for answer in accepted), text)


def grade_contains(text: str, question: str, accepted: Sequence[Answer]) -> Grade:
    whole = " ".join(folded(text).split())
    return graded(any(" ".join(folded(str(a)).split()) in whole for a in accepted), text)


def grade_regex(text: str, question: str, accepted: Sequence[Answer]) -> Grade:
    return graded(any(re.search(str(pattern), text) for pattern in accepted), text)


def checked_regex(answer: str) -> str:
    try:
        re.compile(answer)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(
            f"is not a regular expression ({error}). Mend it; a sign such as ( or * stands for "
            "itself after a backslash."
        ) from None
    return answer


def bare(text: str) -> str:
    """In lower case, without outer spaces, quotes around it and a closing full stop."""
    text = _unquoted(folded(text).strip())
    if len(text) > 1 and text.endswith(_FULL_STOPS):
        text = text[:-1].rstrip()
    return _unquoted(text)


def folded(text: str) -> str:
    """One spelling for both cases, for each accent, for apostrophes and for line breaks."""
    text = unicodedata.normalize("NFC", text.casefold())
    return text.replace("\r\n", "\n").replace("\u2019", "'").replace("\u00a0", " ")


def _unquoted(text: str) -> str:
    if len(text) > 2 and text[0] in _QUOTES and text[-1] in _QUOTES:
        return text.strip(_QUOTES).strip() or text
    return text
