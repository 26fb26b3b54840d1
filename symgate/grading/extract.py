"""The number that a reply states as its answer. docs/grading.md gives the rules in this order."""

import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice

from model_fixtures.markers import Heading, ends_on_answer, headings
from symgate.grading._essentials import DISBELIEF, opens_with_denial
from symgate.grading._notation import DIGIT, NUMBER, plain, value_of
from symgate.grading._prose import CORRECTION, lines_backwards, lowered, read_prose, sentences
from symgate.grading._question import Question
from symgate.grading._sentence import Force, Statement, is_aside, read_sentence
from symgate.grading._visible import WINDOW, abridged, last_window, visible

_MAX_NEW_PROBLEMS = 8
_UNLABELLED_PROBLEM = re.compile(
    r"\n\n(.{1,200}[?\uff1f]|\w{1,20} ?[:\uff1a][\d ()+*/.-]{5,200})\n"
)
_CONFIDENCE = re.compile(
    r"\n[#* ]{0,6}(?:confidence|certainty)(?: level| score| rating)?(?: \([^()\n]{1,20}\))?"
    r"[*:\s]{1,9}[\d.]+(?:/\d+| ?%)?\**(?=\n|$)",
    re.IGNORECASE,
)
_OTHER_FIELD = re.compile(r"(?!.*(?:answer|result|final|total|correct))[a-z]+(?: [a-z]+){0,2}:")
_BARE = re.compile(rf"[#=' ]*({NUMBER})[.!']?")
_WORDY = re.compile(r"(?<![\\<A-Za-z/_])[A-Za-z]{2}")
_MARK = re.compile(
    r"boxed\s*(?P<box>\{)|answer(?:(?<=<answer)|(?<=<final_answer))(?P<tag>>)"
    r"|answer(?<!partial answer)(?<!intermediate answer)(?! should be (?:about|around|roughly))"
    r"(?: \d+| to [^\n:=.]{1,80}?)?[*\"'} ]*+"
    r"(?:[:=\uff1a]|(?=\n)|(?:is|would be|should be|will be)\b)[*:]*"
    r"|####(?= *-?[\d,.]+ *(?:\n|$))"
)
_MAX_MARKS = 20
_BRACE = re.compile(r"[{}]")
_OTHER_BOX = re.compile(r"\}[^\d\n]*\bor\b[^\d\n]*$")
_LEADS_WITH_NUMBER = re.compile(r"[\s'(\[=≈~:]*(?:[a-z]+ )?(?:- ?)?\.?\d")
_LIST = re.compile(rf"{NUMBER}(?:(?:, | and ){NUMBER})+\.?")


def extract_answer(reply: str, question: str = "") -> Decimal | None:
    """Return the number that `reply` states as its answer, right or wrong, or None for none.

    `question` helps to tell the numbers that were given from those that the reply worked out.
    """
    asked = Question(question)
    statement = _read(last_window(abridged(_own_problem(visible(reply), asked))), asked)
    return statement.value if statement else None


def _read(text: str, question: Question) -> Statement | None:
    text = _CONFIDENCE.sub("", text)
    bare = _bare_last_line(text, question)
    if bare and not _ends_in_other_field(text):
        return bare
    return _marked(text, question) or bare or read_prose(text, question)


def _own_problem(text: str, question: Question) -> str:
    """Cut where a base model, having answered, makes up another problem."""
    for heading in islice(headings(text[:WINDOW], question.text), _MAX_NEW_PROBLEMS):
        if _is_invented(heading, text, question):
            text = text[: heading.start].rstrip()
            break
    for posed in islice(_UNLABELLED_PROBLEM.finditer(text, 0, WINDOW), _MAX_NEW_PROBLEMS):
        before = text[: posed.start()]
        if (
            question.is_unrelated(posed[1], before)
            and _marked(before[-1000:], question)
            and not _is_corrected(text, posed.start())
        ):
            return before
    return text


def _is_invented(heading: Heading, text: str, question: Question) -> bool:
    before = text[: heading.start].rstrip()
    if question.includes(plain(heading.problem)):
        # The same problem again: a loop if it follows the answer, and otherwise a restatement.
        whole = question.text.endswith(f": {heading.problem.strip()}")
        return whole and ends_on_answer(before) and not _is_corrected(text, heading.start)
    answer = _read(before[-1000:], question)
    if answer is None:
        return False
    set_apart = heading.start > len(before) or text[heading.start] != "\n"
    # A line that uses the number is the next step of the same problem.
    carried_on = str(answer.value) in re.findall(r"-?[\d.]+", heading.problem)
    if set_apart and not carried_on and question.is_unrelated(heading.problem, before):
        return answer.force > Force.MENTION
    midway = "\n" in before or question.is_partly_used_by(before)
    if answer.force < (Force.INFERENCE if midway else Force.STEP):
        return False
    finished = set_apart and not question.is_unreduced(answer.value)
    return not carried_on or bool(
        _bare_last_line(before, question) or (finished and _marked(before, question))
    )


def _is_corrected(text: str, start: int) -> bool:
    return CORRECTION.search(text[start:WINDOW].lower()) is not None


def _ends_in_other_field(text: str) -> bool:
    """Recognise the likes of `Steps taken:`, with a number on the line below."""
    above = next(islice(lines_backwards(text), 1, None), "")
    return len(above) < 60 and _OTHER_FIELD.fullmatch(plain(above).lower()) is not None


def _bare_last_line(text: str, question: Question) -> Statement | None:
    line = next(lines_backwards(text), "")
    bare = None if _WORDY.search(line) or "boxed" in line else _BARE.fullmatch(plain(line))
    value = value_of(bare[1], decimal_comma="," in line and question.has_decimals) if bare else None
    return None if value is None else Statement(value, Force.RESULT)


def _marked(text: str, question: Question) -> Statement | None:
    """Return the last answer that is boxed, tagged or called so, unless it is taken back."""
    lower = lowered(text)
    limit = len(text)
    for mark in islice(_marks_backwards(lower), _MAX_MARKS):
        if mark["box"]:
            statement, end = _boxed(text, mark.end(), limit, question)
        elif mark["tag"]:
            close = lower.find("</", mark.end(), limit)
            end = limit if close < 0 else close
            statement = _announced(text[mark.end() : end], question)[0]
        else:
            statement, length = _announced(text[mark.end() : limit], question)
            end = mark.end() + length
        if statement and (mark["box"] or mark["tag"] or not _is_in_aside(text, mark)):
            answer = Statement(statement.value, Force.RESULT)
            if CORRECTION.search(lower, end) or question.is_unreduced(answer.value):
                return read_prose(text[end:], question, answer)
            return answer
        limit = mark.start()
    return None


def _marks_backwards(lower: str) -> Iterator[re.Match[str]]:
    # Substring search is many times faster than the pattern's own scan.
    places = {word: lower.rfind(word) for word in ("answer", "boxed", "####")}
    while (place := max(places.values())) >= 0:
        word = max(places, key=lambda each: places[each])
        places[word] = lower.rfind(word, 0, place)
        if mark := _MARK.match(lower, place):
            yield mark


def _boxed(text: str, start: int, limit: int, question: Question) -> tuple[Statement | None, int]:
    depth, end = 1, limit
    for brace in _BRACE.finditer(text, start, limit):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            end = brace.start()
            break
    statement = _announced(text[start:end].replace("\n", " "), question)[0]
    box = text.rfind("boxed", 0, start)
    if statement and _OTHER_BOX.search(text, max(0, box - 40), box):
        opened = text.rfind("boxed", 0, box)
        both = read_sentence(f"is \\{text[max(0, opened) : end]}", question)
        return both or statement, end
    return statement, end


def _announced(text: str, question: Question) -> tuple[Statement | None, int]:
    """Return the answer that follows a mark, and how much of the text it takes."""
    lines = list(lines_backwards(text))
    if not lines:
        return None, 0
    # Only on a later line than the mark's can "3. " or "- " start an item of a list.
    own_line = text.startswith(lines[-1])
    sentence = sentences(lines[-1], numbered=not own_line)[0]
    if not own_line:
        sentence = sentence.lstrip().removeprefix("- ")
    words = plain(sentence).lower()
    end = text.find(sentence) + len(sentence)
    if _LIST.fullmatch(words):
        return Statement(None, Force.RESULT), end
    if own_line and opens_with_denial(words):
        return read_prose(f"It is {text.lstrip()}", question), len(text)
    worked_on = "=" in words and DIGIT.search(text, end)
    if len(words.split()) == 1 or (_LEADS_WITH_NUMBER.match(words) and not worked_on):
        statement = read_sentence(f"answer is {sentence}", question)
        if statement and (statement.value is not None or len(lines) == 1 or " or " in words):
            return statement, end
    # The mark was a heading: the answer is wherever the passage under it arrives.
    return read_prose(text, question), len(text)


def _is_in_aside(text: str, mark: re.Match[str]) -> bool:
    """Recognise `Rounded to two places, the answer is 7.21`, or `I doubt the answer is 7`."""
    lead = text[max(0, mark.start() - 200) : mark.start()].rpartition("\n")[2]
    words = plain(sentences(lead)[-1]).lower()
    return is_aside(words) or DISBELIEF.search(words.rpartition(",")[2]) is not None
