"""The number that a passage arrives at, read from its last sentence backwards."""

import re
from collections.abc import Iterator

from symgate.grading._question import Question
from symgate.grading._sentence import Force, Statement, read_sentence

CORRECTION = re.compile(
    r"wait\b|actually(?!,? you)|correction|corrected|oops|mistake(?<!common mistake)|an error"
    r"|apolog|recalculat|recount|could also be|might also be"
    r"|wrong|incorrect|should be|i meant?\b|second thought|or maybe|or perhaps|or it "
)
_REVIEW = re.compile(
    r"verif|check(?!\w* (?:each|every|the (?:string|char|first|next)|if|whether|for|char|pos))"
    r"|to confirm|estimat|explanation|breakdown|here's (?:how|why)|this is because"
)
_CONFIRMED = re.compile(r"[✓✔✅]|\bcorrect\b|matches|confirm|checks out|consistent|as expected")
_APPROXIMATE = re.compile(r"approx|≈|about|\bround")
_SIDE_RESULT = re.compile(r"digit|mod(?:ulo)? (?:9|11)|nines|estimat|approx|about|roughly|close to")

_SENTENCE_END = re.compile(
    r"(?<=[.!?;])(?<!\\;)(?<!approx\.)(?<!i\.e\.)(?<!e\.g\.)\s++(?![-+*/=] )"
    r"|(?<=[.!]\*\*)\s++|(?<=[。\uff01\uff1f\uff1b।])|, (?=(?:and )?(?:so|therefore|thus|hence)\b)"
)
_ENUMERATOR = re.compile(r"[\s#*]*\d{1,4}\.\**\s+(?=\S)")
_INTRODUCES = re.compile(r"(?:[:=]|\bis|\bequals)[\s*]*$")
_STARTS_WITH_NUMBER = re.compile(r"(?:[\s*$`]|\\[\[(])*+[-\u2212]?\.?\d++(?!\.\s+\S|\))")
_CONTENT = re.compile(r"[^\W_]")
_MARKUP_LINE = re.compile(r"\s*(?:```\w*|\\(?:begin|end)\{\w+\*?\}|</?\w+>)\s*")


def lines_backwards(text: str) -> Iterator[str]:
    for line in reversed(text.splitlines()):
        if _CONTENT.search(line) and not _MARKUP_LINE.fullmatch(line):
            yield line


def sentences(line: str, *, numbered: bool = True) -> list[str]:
    enumerator = _ENUMERATOR.match(line) if numbered else None
    return _SENTENCE_END.split(line[enumerator.end() :] if enumerator else line)


def read_prose(text: str, question: Question, earlier: Statement | None = None) -> Statement | None:
    """`earlier` is an answer given just before the text, which a mere check leaves standing."""
    last = _last_statement(text, question)
    if last is None:
        return earlier
    statement, sentence = last
    if statement.force is Force.RESULT and not _SIDE_RESULT.search(sentence):
        return statement
    lower = lowered(text)
    review = _REVIEW.search(lower)
    if review and not CORRECTION.search(lower, review.end()):
        before = _last_statement(text[: review.start()], question)
        reviewed = before[0] if before else earlier
        if before and len(before[1].split()) == 1:
            reviewed = Statement(before[0].value, Force.RESULT)
        if reviewed and _survives(reviewed, statement, lower[review.start() :], question):
            return reviewed
    return earlier if earlier and statement.force < Force.STEP else statement


def lowered(text: str) -> str:
    """Lower the case and keep every character in its place: `İ` alone would become two."""
    return text.replace("İ", "I").lower()


def _survives(reviewed: Statement, last: Statement, review: str, question: Question) -> bool:
    """Return whether what follows `reviewed` only checks it, rather than carrying the work on."""
    if reviewed.value is None or question.is_unreduced(reviewed.value):
        return False
    if reviewed.force >= Force.INFERENCE:
        return True
    undone = question.gives(str(last.value))
    return reviewed.force is Force.STEP and bool(
        undone or "\n" not in review or _CONFIRMED.search(review[-80:])
    )


def _last_statement(text: str, question: Question) -> tuple[Statement, str] | None:
    weak: dict[Force, tuple[Statement, str]] = {}
    statements = _statements_backwards(text, question)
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
    return (_opening(text, question) or weak[max(weak)]) if weak else None


def _opening(text: str, question: Question) -> tuple[Statement, str] | None:
    """Read a first sentence that answers the question outright, with the background after it."""
    sentence = sentences(text.lstrip().partition("\n")[0])[0]
    statement = read_sentence(sentence, question)
    direct = len(sentence.split()) <= 2 or question.is_echoed_by(sentence)
    return (statement, sentence) if statement and direct else None


def _statements_backwards(text: str, question: Question) -> Iterator[tuple[Statement, str]]:
    lines = lines_backwards(text)
    line = next(lines, None)
    while line is not None:
        above = next(lines, None)
        if above and _STARTS_WITH_NUMBER.match(line) and _INTRODUCES.search(above[-20:]):
            line, above = f"{above} {line}", next(lines, None)
        for sentence in reversed(sentences(line)):
            if statement := read_sentence(sentence, question):
                yield statement, sentence
        line = above
