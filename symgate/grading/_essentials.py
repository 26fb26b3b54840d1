"""A sentence, less the numbers that cannot be its answer."""

import re

from symgate.grading._notation import DIGIT, NUMBER, plain
from symgate.grading._question import Question
from symgate.grading._words import with_digits

_BULLET = re.compile(r"^(?:#+ )?(?:[-*•+>] |\(?\d{1,4}[.):] (?=\S))+")
_OTHER_LETTER = re.compile(
    r"(?:'|case )(\w)'?(?::| (?:also )?(?:appears|occurs|is|does)\b)"
    r"(?:(?! and | but | while )[^,;.()])*"
    r"|\b(?:\d++|no|one|two|three) (?:(?:occurrence|instance)s? of (?:the )?)?"
    r"(?:\w+case '?|capital '?|')(\w)(?:'?s)?\b"
)
_LIST = r"\d++(?:(?:,? and |, ?|-| to )\d++)*+"
# Numbers that describe the problem or the method, and so cannot be the answer.
_DESCRIPTIVE = re.compile(
    r"\b(?:(?:positions?|ind(?:ex|exes|ices))(?: are| is)?:? [\[(]?"
    rf"{_LIST}|(?:step|question|answer(?= \d+:)|method|case|line|group|part|base) #?\d++(?![.,]\d)"
    rf"|(?:length(?: of(?: the string)?)?|confidence)(?: is|:| =)? {NUMBER}"
    r"|(?:between|from|range) \[?0(?: and | to |-|, ?)9\b"
    rf"|(?:instead of|rather than|out of)(?: the usual)? {NUMBER}"
    r"|\d++(?:st|nd|rd|th|-[a-z]+| (?:decimal|significant|digits|places|d\.?p)|% (?:sure"
    r"|certain))\b)"
)
DISBELIEF = re.compile(r"(?:not|n't) (?:think|believe|true that|the case that)\b|\bi doubt\b")
# Numbers that the reply rules out, or gives only as a bound.
_DENIED = re.compile(
    r"(?:(?:\b(?:not|cannot|never|neither|nor)|n't)"
    r"(?: (?:be|equals?|to|exactly|quite|simply|just|actually|really|the usual|possibly))*+"
    r"|\b(?:greater|larger|bigger|higher|more|less|smaller|lower|fewer|other) than"
    r"(?: or equal to)?"
    r"|\b(?:is|it's|be|but|appears|occurs)(?: \w+ly| well| just| somewhere)? "
    r"(?:over|under|above|below|at least|at most)"
    r"|\bexceeds?|\bdiffer(?:s|ent) from|\banything but|\bunequal to"
    rf"|(?:{DISBELIEF.pattern})[^,;:.\d]{{1,40}}?) {NUMBER}"
    rf"|(?<![^ (])[<>≤≥]=? ?{NUMBER}"
    r"|(?<![^ ])(?<!= )-?\d[\d,.]*+ (?:is (?:wrong|incorrect)|or (?:more|less|fewer)(?=\.?$)"
    r"|(?:is not|isn't) (?:correct|right|the (?:\w+ )?(?:answer|result|sum|product)))\b"
)
_SIZE = re.compile(
    r"\b\d++ (?:total )?(characters|letters|terms|numbers|operands|elements)\b"
    r"(?! (?:'\w'|that|which|match|equal))"
)
_BRACKETED_HEDGE = re.compile(rf"\((or (?:[a-z]+ ){{0,3}}{NUMBER})\)")
_BRACKETED_REMARK = re.compile(
    r"(?<=[\w'.,%]) \((?!count|total|running)(?=[^()]*?(?:[a-z]{2}|[=≈]))[^()]*+\)"
    r"|(?<=\d) ?\((?=[^()]*?[^\W\x00-\x7f])[^()]*+\)"
)
_SIGN = re.compile(r"(?:\bnegative|(?:(?<=\bis )|(?<== )|^)(?:minus|-)) (?=\.?\d)")
_NEGATED = re.compile(r"(?:(?<=\bis )|(?<== ))-\(([\d.,]++)\)")
_RESIDUE = re.compile(
    r"(?:=|:|, or|\bis|\bto|\bequals|\bgives|\bget) ?(\d{1,9}) mod(?:ulo)? (\d{1,9})\b"
)


def essentials(sentence: str, question: Question) -> str:
    """Return lower-case plain text, with `_` for each number that is denied or only describes."""
    text = _BULLET.sub("", plain(sentence), count=1)
    if question.other_case:
        text = _OTHER_LETTER.sub(
            lambda count: "" if question.other_case in count.groups() else count[0], text
        )
    text = with_digits(text.lower())
    if not DIGIT.search(text):
        return ""
    if "(" in text:
        text = _BRACKETED_REMARK.sub("", _BRACKETED_HEDGE.sub(r"\1", text))
        text = _NEGATED.sub(r"-\1", text)
    if "mod" in text:
        text = _RESIDUE.sub(_residue, text)
    return _SIGN.sub("-", _DESCRIPTIVE.sub("_", _DENIED.sub("_", text)))


def opens_with_denial(text: str) -> bool:
    """Return whether what follows `The answer is` goes on as `not 5` or `at least 5`."""
    denial = _DENIED.search(f"is {text}", 0, 100)
    return denial is not None and denial.start() <= len("is ")


def without_sizes(text: str, question: Question) -> str:
    """Drop the likes of `20 characters`, unless the question speaks of characters."""
    return _SIZE.sub(lambda size: size[0] if size[1] in question.text else "_", text)


def _residue(match: re.Match[str]) -> str:
    """`is 5 mod 10` states 5, while `is 15 mod 10` has work left to do."""
    value, modulus = match.groups()
    return f"= {value} mod" if int(value) < int(modulus) else match[0]
