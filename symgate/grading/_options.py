"""The options that a question lists, and the one that an answer stands for."""

import re
from collections.abc import Mapping
from string import ascii_uppercase

from symgate.grading._notation import HALF_WIDTH
from symgate.grading._text import bare, unified

_ON_A_LINE = re.compile(
    r"^[ \t*|\u2022-]{0,9}[(\[]?([A-Za-z])\**"
    r"(?:[)\]](?:[.:](?= ))?|[\t\u3001]|[.:](?![A-Za-z]\.)| [-\u2014=|](?= ))(?:\*\*)?",
    re.MULTILINE,
)
_IN_RUNNING_TEXT = re.compile(
    r"(?<![A-Za-z0-9.'])[(\[\"]?([A-Za-z])"
    r"(?:[)\]](?:[.:](?= ))?|\u3001|\"?[.:](?![!-~])|(?<=[A-Z]) ?=)"
)
_BETWEEN_LETTERS = ("", ",", "/", "or", "and")
_ALONE = re.compile(r"(?:option |choice |letter )?[(\[{]*([a-z])[)\]}:]*", re.IGNORECASE)


def checked_choice(answer: str, question: str) -> str:
    if not (options := options_in(question)):
        raise ValueError(
            "has no options to be chosen from: neither the question nor the system prompt lists "
            "any, and the model sees no other column. Add them to the question, on lines such as "
            "`A) Paris` and `B) Rome`, or use the grader `text`."
        )
    if letter_of(answer, options) is None:
        raise ValueError(
            f"is neither the letter nor the text of an option: {', '.join(options)}. Correct it."
        )
    return answer


def options_in(question: str) -> dict[str, str]:
    """Return the options, by letter, of the last list that goes A, B and so on."""
    question = half_width(question)
    for pattern in (_ON_A_LINE, _IN_RUNNING_TEXT):
        runs: list[list[re.Match[str]]] = [[]]
        for label in pattern.finditer(question):
            if label[1] in "Aa":
                runs.append([label])
            elif runs[-1] and label[1].upper() == ascii_uppercase[len(runs[-1]) % 26]:
                runs[-1].append(label)
        for labels in reversed(runs):
            ends = [label.start() for label in labels[1:]] + [len(question)]
            options = {
                label[1].upper(): _first_line(question[label.end() : end])
                for label, end in zip(labels, ends, strict=False)
            }
            # `Reply with (A), (B) or (C)` lists letters, and no options.
            if len(options) > 1 and (pattern is _ON_A_LINE or options["A"] not in _BETWEEN_LETTERS):
                return options
    return {}


def letter_of(answer: str, options: Mapping[str, str]) -> str | None:
    """Read an answer that is no more than a letter, an option's text, or the two together."""
    answer = half_width(answer).strip()
    said = bare(answer)
    if (alone := _ALONE.fullmatch(said)) and alone[1].upper() in options:
        return alone[1].upper()
    # The closest spelling counts, since options may differ only by their quotes or their case.
    for spelt in (str, bare, _loose):
        if len(same := [key for key in options if spelt(options[key]) == spelt(answer)]) == 1:
            return same[0]
    if (label := _ON_A_LINE.match(said)) and (letter := label[1].upper()) in options:
        return letter if _loose(said[label.end() :]) == _loose(options[letter]) else None
    return None


def half_width(text: str) -> str:
    """Put ASCII for the full-width letters and signs of Chinese and Japanese text."""
    return unified(text).translate(HALF_WIDTH)


def _loose(text: str) -> str:
    return bare(text).casefold()


def _first_line(text: str) -> str:
    line = text.strip().partition("\n")[0].strip()
    return line.rstrip(",;| ") or line
