"""The number that a reply states as its answer. docs/grading.md gives the rules in this order."""

import re
from collections import deque
from decimal import Decimal

from symgate.grading._invented import posed_problems
from symgate.grading._notation import NUMBER, plain, value_of
from symgate.grading._prose import CORRECTION, read_prose, sentences
from symgate.grading._question import Question, numbers_in
from symgate.grading._sentence import ASIDE, Force, Statement, read_sentence
from symgate.grading._visible import WINDOW, last_window, visible

_CONFIDENCE = re.compile(
    r"\n[#* ]{0,6}(?:confidence|certainty)(?: level| score| rating)?(?: \([^()\n]{1,20}\))?"
    r"[*:\s]{1,9}[\d.]+(?:/\d+| ?%)?\**(?=\n|$)",
    re.IGNORECASE,
)
_MARK = re.compile(
    r"boxed\s*+\{(?=(?P<box>(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+))"
    r"|<(?:final_)?answer>(?=(?P<tag>(?:[^<]|<(?!/|\w*answer))*+))"
    r"|answer(?<!partial answer)(?<!intermediate answer)(?! should be (?:about|around|roughly))"
    r"(?: \d+| to [^\n:=.]{1,80}?)?[*\"'} ]*+"
    r"(?:[:=\uff1a]|(?=\n)|(?:is|would be|should be|will be)\b)[*:]*"
    r"|####(?= *-?[\d,.]+ *(?:\n|$))",
    re.IGNORECASE,
)
_MAX_MARKS = 20
_OR_BETWEEN_BOXES = re.compile(r"(?<=\d)\}[^\d\n]{0,20}\bor\b[^\d\n]{0,20}boxed\{")
_LEADS_WITH_NUMBER = re.compile(r"[\s'(\[=≈~:]*(?:[a-z]+ )?(?:- ?)?\.?\d|\S+$")
_LIST = re.compile(rf"{NUMBER}(?:(?:, | and ){NUMBER})+\.?")


def extract_answer(reply: str, question: str = "") -> Decimal | None:
    """Return the number that `reply` states as its answer, right or wrong, or None for none.

    `question` helps to tell the numbers that were given from those that the reply worked out.
    """
    asked = Question(question)
    text = _CONFIDENCE.sub("", last_window(_own_problem(visible(reply), asked)))
    statement = _given_outright(text, asked) or read_prose(text, asked)
    return statement.value if statement else None


def _own_problem(text: str, question: Question) -> str:
    """Cut where a base model, having answered, makes up another problem."""
    for heading, is_labelled in posed_problems(text, question.text):
        before = text[: heading.start]
        worked, posed = numbers_in(before), numbers_in(heading.problem)
        is_new = len(posed - worked - question.numbers) > 1
        is_corrected = CORRECTION.search(text, heading.start, WINDOW) is not None
        if question.includes(plain(heading.problem)):
            # All of it again, after the answer, is a loop. A part of it is more working.
            is_own = is_corrected or not question.text.endswith(heading.problem.strip())
        else:
            is_own = not is_labelled and (is_corrected or not is_new)
        if is_own:
            continue
        if outright := _given_outright(before[-1000:], question):
            if not question.is_unreduced(outright.value):
                return before
        elif is_labelled and (answer := read_prose(before[-1000:], question)):
            is_done = is_new or answer.force is Force.RESULT or question.numbers <= worked
            # A problem that takes up the last number is the next step of this one.
            if is_done and answer.force > Force.MENTION and str(answer.value) not in posed:
                return before
    return text


def _given_outright(text: str, question: Question) -> Statement | None:
    """Return a number alone on the last line, or else the last marked answer."""
    above, _, line = text.rstrip("`$\\]) \r\n").rpartition("\n")
    bare = plain(line).lstrip("#=' ").rstrip(".!'")
    value = value_of(bare, decimal_comma=question.has_decimals)
    if value is None or "boxed" in line:
        return _marked(text, question)
    # Under a label, such as `Steps taken:`, the number may be another field than the answer.
    marked = _marked(text, question) if above.rstrip("* \r\n").endswith(":") else None
    return marked or Statement(value, Force.RESULT)


def _marked(text: str, question: Question) -> Statement | None:
    """Return the last answer that is boxed, tagged or called so, unless it is taken back."""
    text = _OR_BETWEEN_BOXES.sub(" or ", text)
    limit = len(text)
    for mark in reversed(deque(_MARK.finditer(text), _MAX_MARKS)):
        if mark.lastgroup:
            content = mark["tag"] or (mark["box"] or "").replace("\n", " ")
            statement, end = _announced(content, question)[0], mark.end(mark.lastgroup)
        else:
            statement, length = _announced(text[mark.end() : limit], question)
            end = mark.end() + length
        lead = sentences(text[max(0, mark.start() - 200) : mark.end()])
        if statement and (mark.lastgroup or not lead or not ASIDE.match(plain(lead[-1]).lower())):
            answer = Statement(statement.value, Force.RESULT)
            if CORRECTION.search(text, end) or question.is_unreduced(answer.value):
                return read_prose(text[end:], question, answer)
            return answer
        limit = mark.start()
    return None


def _announced(text: str, question: Question) -> tuple[Statement | None, int]:
    """Return the answer that follows a mark, and how much of the text it takes."""
    first, *rest = [sentence for sentence in sentences(text) if plain(sentence)] or [""]
    start = max(0, text.find(first))
    end = start + len(first)
    if "\n" in text[:start]:
        first = first.lstrip().removeprefix("- ")  # It is a bullet, and no minus sign.
    words = plain(first).lower()
    if _LIST.fullmatch(words):
        return Statement(None, Force.RESULT), end
    if _LEADS_WITH_NUMBER.match(words) and not ("=" in words and numbers_in(text[end:])):
        statement = read_sentence(f"answer is {first}", question)
        if statement and (statement.value is not None or not rest or " or " in words):
            return statement, end
    # The mark was a heading: the answer is wherever the passage under it arrives.
    return read_prose(f"is {text}", question), len(text)
