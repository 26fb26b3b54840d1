"""Find the option that a reply chooses, by its letter or by its text."""

import re
from collections.abc import Iterator, Mapping, Sequence

from symgate.grading._mentions import (
    BY_LETTER,
    DENIED,
    MENTION,
    options_named,
    with_signs,
    without_markup,
)
from symgate.grading._options import half_width, letter_of, options_in
from symgate.grading._visible import WINDOW
from symgate.grading.outcome import Answer, Grade, Outcome, graded

_ANNOUNCED = re.compile(
    r"(?<!wrong )(?<!incorrect )(?:\banswer|\b(?:correct|best|right|my|final) (?:option|choice))"
    r"\"?(?: is| would be|\s{0,3}[:=>-]|(?=\n)):?|\\boxed"
    r"|\bI(?:'d|'ll| would| will)? (?:choose|pick|go with)\b:?|答案[是为:]:?",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"\n|[.!] |\u3002")
_OPENS = r"[\s\"'({\[]*"
_NO_OTHER = rf"(?!\"?(?:,| ?/|\u3001|,? or|,? and) ?{MENTION}(?! (?!or |and |are )[a-z]{{2}}))"
_REASON = r",? (?:because|since|as)\b"
_OPENS_ANSWER = re.compile(
    rf"{_OPENS}({MENTION}){_NO_OTHER}(?:[\"}}<,;:]| [-\u2013\u2014(](?! ?\d)|{_REASON})"
)
_OPENS_REPLY = re.compile(
    rf"{_OPENS}(?:({BY_LETTER}){_NO_OTHER}(?:[\",:]| [-\u2013\u2014(A-Z])"
    rf"|({MENTION})(?:[.!\u3002]| *\n|{_REASON}))"
)
_CALLED_RIGHT = re.compile(
    rf"(?<!or )(?<!and )(?<!if )(?<!whether )({MENTION})"
    r"(?: is (?:the )?(?:correct|right|best|answer)(?![\w-])"
    r"|[\s.:(\u2013\u2014-]{1,5}correct\b(?! \w)|是?正确| ?[\u2705\u2713\u2714])",
    re.IGNORECASE,
)
_CONCLUDED = re.compile(
    rf"(?:^|[.,;] )(?:so|therefore|thus|hence)\b([^.]*)\.?$|^(.*{BY_LETTER})[.\u3002]?$", re.I
)
_ITEM = re.compile(rf"^[ \t|\u2022-]*({MENTION}|{DENIED})", re.MULTILINE)
_NUMBERING = re.compile(r"^ *\d\d?[.)] (?=\S)", re.MULTILINE)
_BOLD_LINE = re.compile(r"^[ -]*\*\*(.+)\*\*\.? *$", re.MULTILINE)


def grade_choice(text: str, question: str, accepted: Sequence[Answer]) -> Grade:
    options = options_in(question)
    found = next(filter(None, _readings(half_width(text[-WINDOW:]), question, options)), set())
    if len(found) != 1:
        return Grade(Outcome.NO_ANSWER)
    letter = min(found)
    correct = letter in (letter_of(str(answer), options) for answer in accepted)
    return graded(correct, f"{letter}) {options[letter]}")


def _readings(reply: str, question: str, options: Mapping[str, str]) -> Iterator[set[str]]:
    """Yield the options that the reply offers, from the surest sign of a choice to the least."""
    if letter := letter_of(reply, options) or letter_of(without_markup(reply), options):
        yield {letter}
    if len(_NUMBERING.findall(reply)) > 1:  # Of steps, which must not be read as options' texts.
        reply = _NUMBERING.sub("", reply)
    text = with_signs(reply, question, options)
    for mark in reversed(list(_ANNOUNCED.finditer(text))):
        rest = text[mark.end() : mark.end() + 2000]
        if not (rest.lstrip(" ").startswith("\n") and _goes_through_options(rest)):
            sentence = _SENTENCE_END.split(rest.strip(), maxsplit=1)[0]
            yield _named_in(_OPENS_ANSWER.match(sentence)) or options_named(sentence)
    above, _, last_line = text.rpartition("\n")
    ends_a_list = _ITEM.match(last_line) and _ITEM.match(above.rpartition("\n")[2])
    if not (ends_a_list or _goes_through_options(text, to_the_end=True)):
        yield _named_in(re.fullmatch(rf"({MENTION})\.?", last_line))
    if not _goes_through_options(text):
        yield _named_in(_OPENS_REPLY.match(text))
    bold = {letter_of(line, options) for line in _BOLD_LINE.findall(reply)}
    for marked in (set(filter(None, bold)), options_named("".join(_CALLED_RIGHT.findall(text)))):
        if len(marked) == 1:
            yield marked
    if not (above and _ITEM.match(last_line)):
        yield _named_in(_CONCLUDED.search(last_line[-500:]))
    yield options_named(text)


def _goes_through_options(text: str, *, to_the_end: bool = False) -> bool:
    """Return whether it opens with a line on A and then one on B, or ends on the list's next."""
    items = [min(options_named(sign), default="") for sign in _ITEM.findall(text)]
    if to_the_end:
        return len(items) > 1 and items[-1] not in items[:-1] and any(items[:-1])
    return bool(_ITEM.match(text.lstrip())) and items[:2] in (["A", "B"], ["A", ""])


def _named_in(found: re.Match[str] | None) -> set[str]:
    return options_named("".join(found.groups(""))) if found else set()
