"""A sentence, less the numbers that cannot be its answer."""

import re

from symgate.grading._notation import NUMBER, plain
from symgate.grading._question import Question
from symgate.grading._words import with_digits

_BULLET = re.compile(r"^(?:#+ )?(?:[-*•+>] |\(?\d{1,4}[.):] (?=\S))+")
_COUNT_OF_LETTER = re.compile(
    r"(?:'|case )(\w)'?(?::| (?:also )?(?:appears|occurs|is|does)\b)"
    r"(?:(?! and | but | while )[^,;.()])*"
    r"|\b(?:\d++|no|one|two|three) (?:(?:occurrence|instance)s? of (?:the )?)?"
    r"(?:\w+case '?|capital '?|')(\w)(?:'?s)?\b"
)
_IN_BRACKETS = re.compile(
    r"(?<=[\w'.,%]) ?\((?!count|total|running|or (?:[a-z]+ ){0,3}-?[\d.,]+\))"
    r"(?=[^()]*?(?:[a-z]{2}|[=≈]|[^\W\x00-\x7f]))[^()]*+\)"
)
# Numbers that describe the problem or the method, or round the answer.
_DESCRIPTIVE = re.compile(
    r"\b(?:(?:positions?|ind(?:ex|exes|ices))(?: are| is)?:? [\[(]?"
    r"\d++(?:(?:,? and |, ?|-| to )\d++)*+"
    r"|(?:step|question|answer(?= \d+:)|method|case|line|group|part|base) #?\d++(?![.,]\d)"
    rf"|(?:length(?: of(?: the string)?)?|confidence)(?: is|:| =)? {NUMBER}"
    rf"|or {NUMBER}(?= (?:(?:when |if )?rounded|to \w+ (?:decimal|places)))"
    r"|(?:from|range) \[?0(?: to |-|, ?)9\b"
    r"|\d++(?:st|nd|rd|th|-[a-z]+| (?:decimal|significant|digits|places|d\.?p)|% (?:sure"
    r"|certain))\b)"
)
DISBELIEF = r"(?:not|n't) (?:think|believe|true that|the case that)\b|\bi doubt\b"
# Numbers that the reply rules out, or gives only as a bound.
_DENIED = re.compile(
    r"(?:(?:\b(?:not|cannot|never|neither|nor)|n't)"
    r"(?: (?:be|equals?|to|exactly|quite|simply|just|actually|really|the usual|possibly))*+"
    r"|\b(?:greater|larger|bigger|higher|more|less|smaller|lower|fewer|other|rather) than"
    r"(?: or equal to)?"
    r"|\b(?:is|it's|be|but|appears|occurs)(?: \w+ly| well| just| somewhere)? "
    r"(?:over|under|above|below|at least|at most)"
    rf"|\b(?:exceeds?|differ(?:s|ent) from|anything but|unequal to|between {NUMBER} and"
    rf"|is {NUMBER} to|(?:instead|out) of(?: the usual)?)"
    rf"|(?:{DISBELIEF})[^,;:.\d]{{1,40}}?) {NUMBER}"
    rf"|(?<![^ (])[<>≤≥]=? ?{NUMBER}"
    r"|(?<![^ ])(?<!= )-?\d[\d,.]*+ (?:is (?:wrong|incorrect)|or (?:more|less|fewer)(?=\.?$)"
    r"|(?:is not|isn't) (?:correct|right|the (?:\w+ )?(?:answer|result|sum|product)))\b"
)
_SIGN = re.compile(r"(?:\bnegative |(?:(?<=\bis )|(?<== )|^)(?:minus |-[ (]))(?=\.?\d)")
_RESIDUE = re.compile(
    r"(?:=|:|, or|\bis|\bto|\bequals|\bgives|\bget) ?(\d{1,9}) mod(?:ulo)? (\d{1,9})\b"
)


def essentials(sentence: str, question: Question) -> str:
    """Return lower-case plain text, with `_` for each number that is denied or only describes."""
    text = _BULLET.sub("", plain(sentence), count=1)
    if (other_case := question.counted_letter.swapcase()) != question.counted_letter:
        text = _COUNT_OF_LETTER.sub(lambda it: "" if other_case in it.groups() else it[0], text)
    text = _RESIDUE.sub(_residue, _IN_BRACKETS.sub("", with_digits(text.lower())))
    return _SIGN.sub("-", _DESCRIPTIVE.sub("_", _DENIED.sub("_", text)))


def _residue(match: re.Match[str]) -> str:
    """`is 5 mod 10` states 5, while `is 15 mod 10` has work left to do."""
    value, modulus = match.groups()
    return f"= {value} mod" if int(value) < int(modulus) else match[0]
