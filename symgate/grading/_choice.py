"""Find the option that a reply chooses, by its letter or by its text."""

import re
from collections.abc import Iterator, Mapping, Sequence

from symgate.grading._invented import posed_problems
from symgate.grading._mentions import (
    DENIED,
    LABEL,
    LABELS,
    MENTION,
    REASON,
    TEXT,
    TEXTS,
    letters_of,
    options_offered,
    with_signs,
    without_markup,
)
from symgate.grading._options import half_width, letter_of, options_in
from symgate.grading._question import Question
from symgate.grading._visible import WINDOW
from symgate.grading.outcome import Answer, Grade, Outcome, graded

_MARK = re.compile(
    r"(?<!wrong )(?<!incorrect )(?<!if the )(?<!if )(?<!如果)(?<!若)(?:"
    r"\b(?:answer|(?:correct|best|right|my|final) (?:option|choice)|antwoo?r[td]|lösung|réponse"
    r"|respuesta|r[ei]sposta|ответ|odpowiedź|cevap|jawaban|svar|đáp án)(?: corre\w+| finale?)?\"?"
    r"(?: (?:is|would be|ist|lautet|est?|é|è|adalah|là)\b|\s{0,3}[:=>\u2014-]|(?=\n)):?"
    r"|\\boxed|\bI(?:'d|'ll| would| will)? (?:choose|pick|select|go with)\b:?"
    rf"|(?:答案|正确选项|正解|答え|정답)[是为為は은:]:?|[选選][择擇]?(?= ?{MENTION}))",
    re.IGNORECASE,
)
_MAX_MARKS = 50
_SENTENCE = re.compile(r"(?:[^\n.!。]|[.!](?! ))*")
_OPENS_ANSWER = re.compile(
    rf"[\s\"'({{\[]*(?:\w+ly|l[a']|die)? ?({MENTION})(?! (?:is|are|was|has|would|does|seems)\b)"
)
_OPENS_REPLY = re.compile(
    rf"[\"'({{\[]*({MENTION})(?=[.!。]| *\n|{REASON}|(?<!{TEXT})(?:[\",:]| [-\u2014(A-Z{DENIED}]))"
)
_NO_STATEMENT = r"(?! (?!or |and |are )[^\W\d]{2})"
_RIVAL = re.compile(
    rf"^\"?,(?:[ ,、和]{{0,2}}{MENTION})++{_NO_STATEMENT}(?![^\W\d])"
    rf"|(?:^\"?,? ?(?:[/&、和]|and|und|et|y|e|и)|\b(?:so|but|though))(?: [a-z']+){{0,3}}? ?"
    rf"{MENTION}{_NO_STATEMENT}|{MENTION}(?: (?:\w+ )?also\b|也[正对是可])"
    rf"|(?:\b(?:or|maybe|perhaps|possibly|oder|ou?|или)\b|或者?)(?: [a-z']+){{0,3}} ?{MENTION}"
)
_CORRECTION = re.compile(
    r"(?:^|[.!?,;] |\u2014|but )[ (-]{0,3}(?:wait|actually|correction|edit|oops|sorry|no(?=[,.])"
    r"|(?<=\. )or(?= )|scratch that|let me re\w+|now I|I meant?"
    r"|(?:up)?on (?:\w+ )?(?:reflection|thought|review)"
    r"|(?P<retracts>my mistake|I made an? \w+|(?<!but )(?:that|this|I)(?: is|'s| was)"
    r"(?: wrong|(?: in|n't | not )(?:correct|right))))(?!\w)",
    re.IGNORECASE | re.MULTILINE,
)
_REPLACEMENT = re.compile(
    rf"(?:^|\A[:,]|\b(?:it is|it's|(?:should|must) be|meant?|so)) ?{MENTION}(?:[.!]|$|{REASON})"
    rf"|\bis {MENTION}\.?\Z",
    re.IGNORECASE | re.MULTILINE,
)
_CALLED_RIGHT = re.compile(
    rf"(?<!or )(?<!and )(?<!if )(?<!whether )({MENTION})"
    r"(?: (?:is|seems|fits) (?:the )?(?:correct|right|best|answer)(?![\w-])"
    r"|[\s.:(\u2014-]{1,5}correct\b(?! \w)|是?正确| ?[\u2705\u2713\u2714])",
    re.IGNORECASE,
)
_CONCLUDED = re.compile(
    rf"(?:^|[.,;] )(?:so|therefore|thus|hence)\b[^.]*\.?$|(?:^|\. )[^.]*{LABEL}[.。]?$", re.I
)
_ITEM = re.compile(rf"^[ \t|\u2022-]*({MENTION}|{DENIED})", re.MULTILINE)


def grade_choice(text: str, question: str, accepted: Sequence[Answer]) -> Grade:
    options = options_in(question)
    reply = half_width(_own_question(text, question, options)[-WINDOW:])
    letter = _chosen(reply, question, options)
    if letter is None:
        return Grade(Outcome.NO_ANSWER)
    correct = letter in (letter_of(str(answer), options) for answer in accepted)
    return graded(correct, f"{letter}) {options[letter]}")


def _own_question(text: str, question: str, options: Mapping[str, str]) -> str:
    """Cut where a base model, having chosen, makes up another question."""
    for heading, is_labelled in posed_problems(text, question):
        before, after = text[: heading.start], text[heading.start : heading.end + 1000]
        is_posed = is_labelled or (options_in(after) and not _CORRECTION.search(after))
        if is_posed and not Question(question).includes(heading.problem):
            signs = with_signs(half_width(before), question, options)
            if _marked(signs) or _opening(_OPENS_REPLY, signs):
                return before
    return text


def _chosen(reply: str, question: str, options: Mapping[str, str]) -> str | None:
    if letter := letter_of(reply, options) or letter_of(without_markup(reply), options):
        return letter
    text = with_signs(reply, question, options)
    found = _marked(text) or next(filter(None, _unmarked(reply, text, options)), set())
    return min(found) if len(found) == 1 and min(found) in options else None


def _marked(text: str) -> set[str]:
    for mark in reversed(list(_MARK.finditer(text))[-_MAX_MARKS:]):
        rest = text[mark.end() :]
        if rest.lstrip(" ").startswith("\n") and _goes_through_options(rest):
            continue
        sentence = _SENTENCE.findall(rest.strip()[:1000])[0]
        # In a box, a letter that is not written as a label belongs to a formula.
        is_formula = "boxed" in mark[0] and not letters_of(sentence[:3], LABELS)
        opening = None if is_formula else _opening(_OPENS_ANSWER, sentence)
        if found := opening or options_offered(sentence):
            return _corrected(found, rest)
    return set()


def _opening(pattern: re.Pattern[str], text: str) -> set[str]:
    """Return the option that the text opens with, and any that its sentence offers instead."""
    if not (opening := pattern.match(text)):
        return set()
    rivals = _RIVAL.findall(_SENTENCE.findall(text[opening.end() :][:1000])[0])
    return letters_of(opening[1] + "".join(rivals))


def _corrected(chosen: set[str], rest: str) -> set[str]:
    """Return what a correction puts in the place of a choice. `?` stands for nothing."""
    corrections = list(_CORRECTION.finditer(rest))
    if not corrections:
        return chosen
    after = rest[corrections[0].end() :]
    if instead := letters_of("".join(_CALLED_RIGHT.findall(after) + _REPLACEMENT.findall(after))):
        return instead
    is_in_doubt = DENIED in after[:10] or letters_of(after) - letters_of(after, TEXTS) - chosen
    return {"?"} if is_in_doubt or any(it["retracts"] for it in corrections) else chosen


def _unmarked(reply: str, text: str, options: Mapping[str, str]) -> Iterator[set[str]]:
    """Yield the options that the reply offers, from the surest sign of a choice to the least."""
    above, _, last_line = text.rpartition("\n")
    items = [letters_of(sign) for sign in _ITEM.findall(text)]
    in_a_list = len(items) > 1 and _ITEM.match(last_line)
    is_repeated = above.endswith("\n") and letters_of(last_line) in items[:-1]
    if len(last_line.rstrip(".")) == 1 and (is_repeated or not in_a_list):
        yield letters_of(last_line)
    if not _goes_through_options(text) and (opening := _opening(_OPENS_REPLY, text)):
        yield _corrected(opening, text)
    lines = (line.strip(" -.") for line in reply.splitlines())
    bold = {letter_of(line[2:-2], options) for line in lines if line[:2] == line[-2:] == "**"}
    for stressed in (set(filter(None, bold)), letters_of("".join(_CALLED_RIGHT.findall(text)))):
        if len(stressed) == 1:
            yield stressed
    if not in_a_list and (concluded := _CONCLUDED.search(last_line[-500:])):
        yield options_offered(concluded[0])
    yield options_offered(text)


def _goes_through_options(text: str) -> bool:
    """Return whether the text opens with a line on A, and has one on B next."""
    items = [min(letters_of(sign), default="") for sign in _ITEM.findall(text)]
    return bool(_ITEM.match(text.lstrip())) and items[:2] in (["A", "B"], ["A", ""])
