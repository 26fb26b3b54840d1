"""The number that a passage arrives at, read from its last sentence backwards."""

import re

from symgate.grading._question import Question
from symgate.grading._sentence import Force, Statement, read_sentence

CORRECTION = re.compile(
    r"wait\b|actually(?!,? you)|correction|corrected|oops|mistake(?<!common mistake)|an error"
    r"|apolog|recalculat|recount|could also be|might also be"
    r"|wrong|incorrect|should be|i meant?\b|second thought|or maybe|or perhaps|or it ",
    re.IGNORECASE,
)
_REVIEW = re.compile(
    r"verif|check(?!\w* (?:each|every|the (?:string|char|first|next)|if|whether|for|char|pos))"
    r"|to confirm|estimat|explanation|breakdown|here's (?:how|why)|this is because",
    re.IGNORECASE,
)
_SIDE_RESULTS = ("digit", "nines", "mod 9", "modulo 9", "estimat", "approx", "about", "roughly")
_APPROXIMATE = re.compile(r"approx|≈|about|\bround")
_SENTENCE_END = re.compile(
    r"\n(?:[ #*]*+\d{1,4}\.\**+ +(?=\S))?"  # A list's numbering goes with the line break.
    r"|(?<=[.!?;])(?<!\\;)(?<!approx\.)(?<!i\.e\.)(?<!e\.g\.) ++(?![-+*/=] )"
    r"|(?<=[.!]\*\*) ++|(?<=[。\uff01\uff1f\uff1b।])|, (?=(?:and )?(?:so|therefore|thus|hence)\b)"
)
_BREAK_BEFORE_NUMBER = re.compile(
    r"(?=[ *\n])(?:(?<=[:=])|(?<=\bis)|(?<=\bequals))[ *]*+\n(?:[\s$`]|\\[\[(])*+"
    r"(?=\**+[-\u2212]?\.?\d++(?!\. +\S|\)))"
)


def sentences(text: str) -> list[str]:
    """Return the sentences that hold a letter or a digit."""
    parts = _SENTENCE_END.split(_BREAK_BEFORE_NUMBER.sub(" ", text))
    return [part for part in parts if any(map(str.isalnum, part))]


def read_prose(text: str, question: Question, earlier: Statement | None = None) -> Statement | None:
    """`earlier` is an answer given just before the text, which a mere check leaves standing."""
    last, sentence = _last_statement(text, question)
    if last is None or (earlier and last.force < Force.STEP):
        return earlier
    if last.force is Force.RESULT and not any(word in sentence for word in _SIDE_RESULTS):
        return last
    review = _REVIEW.search(text)
    if review is None or CORRECTION.search(text, review.end()):
        return last
    reviewed = _last_statement(text[: review.start()], question)[0] or earlier
    if reviewed is None or reviewed.value is None or question.is_unreduced(reviewed.value):
        return last
    # A mere check ends well, is brief, or undoes the step. After any other, the work goes on.
    is_confirmed = any(word in text[-80:].lower() for word in ("✓", "✅", "correct", "confirm"))
    if is_confirmed or "\n" not in text[review.end() :] or question.gives(str(last.value)):
        return reviewed if reviewed.force >= Force.STEP else last
    return reviewed if reviewed.force >= Force.INFERENCE else last


def _last_statement(text: str, question: Question) -> tuple[Statement | None, str]:
    weak: dict[Force, tuple[Statement, str]] = {}
    parts = sentences(f"\n{text}")
    statements = ((it, part) for part in reversed(parts) if (it := read_sentence(part, question)))
    for statement, sentence in statements:
        if statement.force < Force.STEP:
            weak.setdefault(statement.force, (statement, sentence))
        elif statement.force is Force.STEP and Force.REMARK in weak:
            return weak[Force.REMARK]
        elif weak and question.is_unreduced(statement.value):
            return weak[max(weak)]
        else:
            above = next(statements, None) if _APPROXIMATE.search(sentence) else None
            return above if above and "exact" in above[1].lower() else (statement, sentence)
    # A first sentence may answer the question outright, with only background after it.
    opening = read_sentence(parts[0], question) if weak else None
    if opening and (len(parts[0].split()) <= 2 or question.is_echoed_by(parts[0])):
        return Statement(opening.value, Force.INFERENCE), parts[0]
    return weak[max(weak)] if weak else (None, "")
