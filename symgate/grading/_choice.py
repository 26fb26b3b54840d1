"""Finds the option that a reply chooses, by its letter or by its text."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from string import ascii_uppercase

from symgate.grading._text import bare, folded
from symgate.grading._visible import WINDOW
from symgate.grading.outcome import Answer, Grade, Outcome, graded

_LABELS = (
    re.compile(r"^[ \t*-]{0,9}[(\[]?([A-Za-z])(?:[)\]]|[.:](?=\s)| -(?= ))\**", re.MULTILINE),
    re.compile(r"(?<!\S)[(\[]?([A-Za-z])(?:[)\]]|[.:](?=\s))"),
)
"""Options on lines of their own, or else in running text."""
_MARKUP = re.compile(r"[*`$]|\\(?:text|math)[a-z]{0,4}|(?<!\w)_+|_+(?!\w)")
_ALONE = re.compile(r"(?:option |choice |letter )?[(\[{]*([a-z])[)\]}:]*")
_ANNOUNCED = re.compile(
    r"(?<!wrong )(?<!incorrect )(?:\banswer|\b(?:correct|best|right|my|final) (?:option|choice))"
    r"\"?(?: is| would be|\s{0,3}[:=>-]):?|\\boxed|\bI(?:'d| would)? (?:choose|pick|go with)\b:?",
    re.IGNORECASE,
)
_LEADING = re.compile(
    r"[\s\"'({\[]*(?i:option |choice |letter )?[({\[]?"
    r"(?:([A-Za-z])(?=[)\]}\"<]|[.:,](?!\w)| [-\u2013\u2014(]|[ \t]*(?:\n|$))"
    r"|([A-Z])(?= (?:because|since|as|is (?:the )?(?:correct|right|best|answer))\b))"
)
_ANOTHER = re.compile(r"[)\]}]?\s{0,3}(?:,|/|,? ?or|,? ?and)\s{0,3}[(\[]?[A-Z]\b(?! [a-z]{2}|')")
_NAMED = re.compile(
    r"(?<![\w'.-])(?:(?<=[(\[])([A-Z])(?=[)\]])|([B-HJ-Z])"
    r"|([AI])(?! (?!or |and |is )[a-z]))(?![\w'-])"
)
"""`A` and `I` are also words."""
_DENIED = re.compile(r"(?:\bnot|n't|\bnever|\bnor|\bneither)(?: be)?(?: an?| the| option)? \(?$")


def grade_choice(text: str, question: str, accepted: Sequence[Answer]) -> Grade:
    options = options_in(question)
    if (letter := _chosen(text[-WINDOW:], options)) is None:
        return Grade(Outcome.NO_ANSWER)
    correct = letter in (letter_of(str(answer), options) for answer in accepted)
    return graded(correct, f"{letter}) {options[letter]}" if letter in options else letter)


def checked_choice(answer: str, question: str) -> str:
    if letter_of(answer, options := options_in(question)) is None:
        raise ValueError(
            f"is neither the letter nor the text of an option: {', '.join(options)}. Correct it."
            if options
            else "is not a letter, and the question lists no options. Write them as A) and B), "
            "or use the grader `text`."
        )
    return answer


def options_in(question: str) -> dict[str, str]:
    """By letter: the last list that goes A, B and so on."""
    for pattern in _LABELS:
        runs: list[list[re.Match[str]]] = [[]]
        for label in pattern.finditer(question):
            if label[1] in "Aa":
                runs.append([label])
            elif label[1].upper() == ascii_uppercase[len(runs[-1]) % 26]:
                runs[-1].append(label)
        if labels := next((run for run in reversed(runs) if len(run) > 1), None):
            return {
                label[1].upper(): _first_line(question[label.end() : after and after.start()])
                for label, after in zip_longest(labels, labels[1:])
            }
    return {}


def letter_of(answer: str, options: Mapping[str, str]) -> str | None:
    """For text that is no more than a letter, an option's text, or the two together."""
    said = bare(answer)
    if (alone := _ALONE.fullmatch(said)) and (not options or alone[1].upper() in options):
        return alone[1].upper()
    for letter, option in options.items():
        if said == bare(option):
            return letter
    if label := _LABELS[0].match(said):
        letter = label[1].upper()
        if letter in options and bare(said[label.end() :]) == bare(options[letter]):
            return letter
    return None


def _first_line(text: str) -> str:
    return text.strip().partition("\n")[0].strip().rstrip(",;")


def _chosen(reply: str, options: Mapping[str, str]) -> str | None:
    text = _MARKUP.sub("", reply).strip()
    if letter := letter_of(reply, options) or letter_of(text, options):
        return letter
    for mark in reversed(list(_ANNOUNCED.finditer(text))):
        sentence = re.split(r"\n|(?<=\w\w)[.!] ", text[mark.end() :].strip()[:500], maxsplit=1)[0]
        if found := _opening(sentence, options) or _named(sentence, options):
            return _only(found)
    last_line = text.rpartition("\n")[2]
    # A reply that goes through the options opens with a letter too, and may end on the last one.
    if listed := options_in(text):
        if (
            (label := _LABELS[0].match(last_line))
            and text.count(label[0]) == 1
            and label[1].upper() in listed
        ):
            return None
        return letter_of(last_line, options) or _only(_named(last_line, options))
    if letter := letter_of(last_line, options):
        return letter
    return _only(_opening(text, options) or _named(last_line, options) or _named(text, options))


def _opening(text: str, options: Mapping[str, str]) -> set[str]:
    """The letter that the text starts with, unless another is offered beside it."""
    if letter := letter_of(text, options):
        return {letter}
    found = _LEADING.match(text)
    if not found or _ANOTHER.match(text, found.end()):
        return set()
    return {(found[1] or found[2]).upper()}.intersection(options or ascii_uppercase)


def _named(text: str, options: Mapping[str, str]) -> set[str]:
    """The options that it names by their letter, or else by their text, and does not deny."""
    letters = {"".join(m.groups("")) for m in _NAMED.finditer(text) if _is_affirmed(m)}
    return letters.intersection(options or ascii_uppercase) or set(_by_text(folded(text), options))


def _by_text(text: str, options: Mapping[str, str]) -> Iterator[str]:
    # The longest first, and then blanked out, so that `York` is not found in `New York`.
    for letter in sorted(filter(options.get, options), key=lambda key: -len(options[key])):
        pattern = re.compile(
            rf"(?<![\w-])(?<!\d[.,]){re.escape(bare(options[letter]))}(?!\w|[.,]\d)"
        )
        if any(map(_is_affirmed, pattern.finditer(text))):
            yield letter
        text = pattern.sub(" ", text)


def _is_affirmed(found: re.Match[str]) -> bool:
    return not _DENIED.search(found.string[max(0, found.start() - 30) : found.start()].lower())


def _only(letters: set[str]) -> str | None:
    return min(letters) if len(letters) == 1 else None
