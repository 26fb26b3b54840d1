"""A sentence, less the numbers that cannot be its answer."""

import re

from symgate.grading._notation import DIGIT, NUMBER, plain
from symgate.grading._question import Question
from symgate.grading._words import with_digits

_BULLET = re.compile(r"^(?:#+ )?(?:[-*•+>] |\(?\d{1,4}[.):] (?=\S))+")
_OTHER_LETTER = re.compile(
    r"(?:'|case )(\w)'?(?::| (?:also )?(?:appears|occurs|is|does)\b)[^,;.()]*"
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
    rf"|(?:not|instead of|rather than|out of)(?: the usual)? {NUMBER}"
    r"|\d++(?:st|nd|rd|th|-[a-z]+| (?:decimal|significant|digits|places|d\.?p)|% (?:sure"
    r"|certain))\b)"
)
_SIZE = re.compile(
    r"\b\d++ (?:total )?(characters|letters|terms|numbers|operands|elements)\b"
    r"(?! (?:'\w'|that|which|match|equal))"
)
_BRACKETED_HEDGE = re.compile(rf"\((or (?:[a-z]+ ){{0,3}}{NUMBER})\)")
_BRACKETED_REMARK = re.compile(
    r"(?<=[\w'.,%]) \((?!count|total|running)(?=[^()]*?(?:[a-z]{2}|[=≈]))[^()]*+\)"
)
_SIGN = re.compile(r"(?:\bnegative|(?:(?<=\bis )|(?<== )|^)(?:minus|-)) (?=\.?\d)")
_NEGATED = re.compile(r"(?:(?<=\bis )|(?<== ))-\(([\d.,]++)\)")
_RESIDUE = re.compile(
    r"(?:=|:|, or|\bis|\bto|\bequals|\bgives|\bget) ?(\d{1,9}) mod(?:ulo)? (\d{1,9})\b"
)


def essentials(sentence: str, question: Question) -> str:
    """Lower-case plain text, with `_` for each number that only describes something."""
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
    return _SIGN.sub("-", _DESCRIPTIVE.sub("_", text))


def without_sizes(text: str, question: Question) -> str:
    """Drop the likes of `20 characters`, unless the question speaks of characters."""
    return _SIZE.sub(lambda size: size[0] if size[1] in question.text else "_", text)


def _residue(match: re.Match[str]) -> str:
    """`is 5 mod 10` states 5, while `is 15 mod 10` has work left to do."""
    value, modulus = match.groups()
    return f"= {value} mod" if int(value) < int(modulus) else match[0]
