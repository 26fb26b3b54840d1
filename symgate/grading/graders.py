"""The graders that a task or a data set can name, and the answers that each takes."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

import regex

from model_fixtures import Reply
from symgate.grading._choice import grade_choice
from symgate.grading._options import checked_choice
from symgate.grading._question import Question
from symgate.grading._text import checked_regex, grade_contains, grade_regex, grade_text
from symgate.grading._visible import without_reasoning
from symgate.grading.outcome import Answer, Grade, Outcome, grade_number, graded
from symgate.grading.structured import (
    checked_calls,
    checked_json,
    grade_calls,
    grade_fields,
    grade_value,
)

_SECONDS = 2
_BAR = re.compile(r"(?<!\\)\|")
_UP_TO_A_BAR_IN_JSON = re.compile(r'(?:"(?:[^"\\]|\\.)*+"|[^|])++')
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(?:,\d{3})+(?P<decimals>\.\d+)?")
_BESIDE_DIGITS = re.compile(r"[$€£¥%]|(?<=\d)[\s'](?=\d{3})")
_DECIMAL_COMMA = re.compile(r"(?:\d+|\d{1,3}(?:\.\d{3})+),\d+")
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_WRITTEN = re.compile(r"[(\[]\d++,\d++[)\]]|\d++(?:[.,]\d++)++")
"""A pair in brackets is matched whole, and so left as it is."""


def _between_bars(cell: str) -> list[str]:
    return [part.replace("\\|", "|") for part in _BAR.split(cell)]


@dataclass(frozen=True)
class Grader:
    read: Callable[[str, str, Sequence[Answer]], Grade]
    """This takes a reply's text, the question and the accepted answers."""
    checked: Callable[[str, str], Answer] = lambda answer, question: answer
    """This gives an answer as `read` takes it, or a ValueError with the fault and the fix."""
    split: Callable[[str], list[str]] = _between_bars
    """This gives the answers that a cell lists."""


@dataclass(frozen=True)
class OwnGrader:
    """The engine calls a team's own function, since it may take long or be async."""

    function: Callable[..., object]
    name: str
    version: str
    """The version is a hash of the function's file."""
    wants: Collection[str]
    """It has parameters for these, beside the reply and the answer."""
    takes_answer: bool = True

    def call(self, reply: str, answer: Answer, offered: Mapping[str, object]) -> object:
        extra = {name: offered[name] for name in self.wants}
        return self.function(
            without_reasoning(reply), *([answer] if self.takes_answer else []), **extra
        )

    def grade(self, reply: Reply, found: float | Mapping[str, float]) -> Grade:
        return graded(found, visible_part(reply))

    def __str__(self) -> str:
        return f"{self.name} (version {self.version})"


def visible_part(reply: Reply) -> str:
    return without_reasoning(reply.text).strip() or "; ".join(map(str, reply.tool_calls))


def extracted(pattern: str, reply: str) -> str | None:
    """Give the last match's first group, or all of the match. TimeoutError may be raised."""
    found = regex.finditer(pattern, without_reasoning(reply), regex.DOTALL, timeout=_SECONDS)
    matches = [match for match in found if match[0]]  # `(.*)` also matches nothing, at the end.
    if not matches:
        return None
    return str(next((group for group in matches[-1].groups() if group is not None), matches[-1][0]))


def grade_with(name: str, reply: str, question: str, accepted: Sequence[Answer]) -> Grade:
    # The grader of numbers sets reasoning aside itself.
    return GRADERS[name].read(
        reply if name == "number" else without_reasoning(reply), question, accepted
    )


def ambiguous_number(places: Mapping[str, str]) -> tuple[str, str] | None:
    """Return the place and the fault of an answer such as `1.250` in a set that has `12,5`."""
    bare = {_BESIDE_DIGITS.sub("", cell).strip(" +-\u2212"): cell for cell in places}
    with_comma = [n for n in filter(_DECIMAL_COMMA.fullmatch, bare) if not _THOUSANDS.fullmatch(n)]
    number = next(filter(_AMBIGUOUS.fullmatch, bare), None)
    if number is None or not with_comma:
        return None
    cell = bare[number]
    whole, decimal = number.replace(".", ""), f"{number.replace('.', ',')}0"
    return places[cell], (
        f"the answer `{cell}` can be read in two ways, since `{with_comma[0]}` has a decimal "
        f"comma. Write {cell.replace(number, whole)} or {cell.replace(number, decimal)}."
    )


def _grade_numbers(text: str, question: str, accepted: Sequence[Answer]) -> Grade:
    if isinstance(accepted[0], str):  # A row's answer. That of a task is a number.
        text, question = _with_decimal_points(without_reasoning(text), question, accepted)
        # The question may give the answer, and a number that was given is passed over.
        if any(map(Question(question).gives, map(str, accepted))):
            question = ""
    found = grade_number(text, question, Decimal(accepted[0]))
    if found.stated in [Decimal(answer) for answer in accepted]:
        return found._replace(outcome=Outcome.CORRECT)
    return found


def _checked_number(answer: str, question: str) -> str:
    text = _BESIDE_DIGITS.sub("", answer).replace("\u2212", "-").strip()
    if grouped := _THOUSANDS.fullmatch(text):
        if text.count(",") == 1 and not grouped["decimals"]:
            whole, decimal = text.replace(",", ""), text.replace(",", ".")
            raise ValueError(f"can be read in two ways. Write {whole} or {decimal}.")
        text = text.replace(",", "")
    elif _DECIMAL_COMMA.fullmatch(text.lstrip("+-")):
        text = _with_decimal_point(text)
    if not _NUMBER.fullmatch(text):
        raise ValueError("is not a number. Write one such as 1234.5, or choose another grader.")
    return f"{Decimal(text):f}"


GRADERS = {
    "text": Grader(grade_text),
    "number": Grader(_grade_numbers, _checked_number),
    "choice": Grader(grade_choice, checked_choice),
    "contains": Grader(grade_contains),
    "regex": Grader(grade_regex, checked_regex, lambda cell: [cell]),
    "json": Grader(grade_value, checked_json, _UP_TO_A_BAR_IN_JSON.findall),
    "tool_call": Grader(grade_calls, checked_calls, _UP_TO_A_BAR_IN_JSON.findall),
    "json_fields": Grader(grade_fields, checked_json, _UP_TO_A_BAR_IN_JSON.findall),
}


def _with_decimal_points(reply: str, question: str, accepted: Sequence[Answer]) -> tuple[str, str]:
    """Give both decimal points. Their other numbers say how `1,234` and `1.234` are meant.

    The answer does not say so: 1.234 kg given as `1,234` is a common mistake.
    """
    reply, question = (text.replace("{,}", ",") for text in (reply, question))
    clear = [n for n in _WRITTEN.findall(f"{question}\n{reply}") if not _AMBIGUOUS.fullmatch(n)]
    has_point = any(n.count(".") == 1 and n.rpartition(".")[2].isdecimal() for n in clear)
    uses_commas = any(map(_DECIMAL_COMMA.fullmatch, clear)) and not has_point

    def rewritten(found: re.Match[str]) -> str:
        number = found[0]
        if _AMBIGUOUS.fullmatch(number):
            return _with_decimal_point(number) if uses_commas and number not in accepted else number
        return _with_decimal_point(number) if _DECIMAL_COMMA.fullmatch(number) else number

    return _WRITTEN.sub(rewritten, reply), _WRITTEN.sub(rewritten, question)


def _with_decimal_point(number: str) -> str:
    return number.replace(".", "").replace(",", ".")
