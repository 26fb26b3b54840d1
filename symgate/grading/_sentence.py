"""The number that one sentence states, and how firmly."""

import re
from dataclasses import dataclass
from decimal import Decimal
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

from symgate.grading._notation import NUMBER, plain, value_of
from symgate.grading._question import Question
from symgate.grading._words import with_digits


class Force(IntEnum):
    ASIDE = 0
    """`Rounded, that is 7.21.`"""
    REMARK = 1
    """`A box holds 12.`"""
    STEP = 2
    """`58 + 93 = 151`"""
    INFERENCE = 3
    """`So she has 151.`"""
    RESULT = 4
    """`The sum is 151.`"""


@dataclass(frozen=True, slots=True)
class Statement:
    value: Decimal | None
    """None for a hedge, or a result left as an expression."""
    force: Force


class _Term(NamedTuple):
    """A number, or a whole expression or list, which has no value."""

    text: str
    value: Decimal | None
    start: int
    end: int
    link: str
    """The words that present it, such as `is` or `=`."""


_DIGIT = re.compile(r"\d")
_BULLET = re.compile(r"^(?:#+ )?(?:[-*•+>] |\(?\d{1,4}[.):] (?=\S))+")
_OTHER_LETTER = re.compile(
    r"(?:'|case )(\w)'? (?:also )?(?:appears|occurs|is present|does not \w+)[^,;.()]*"
    r"|\w+ (?:(?:occurrence|instance)s? of (?:the )?)?(?:\w+case|capital) '?(\w)(?:'?s)?\b"
)
_LIST = r"\d++(?:(?:,? and |, ?|-| to )\d++)*+"
# Numbers that describe the problem or the method, and so cannot be the answer.
_DESCRIPTIVE = re.compile(
    r"\b(?:(?:positions?|ind(?:ex|exes|ices))(?: are| is)?:? [\[(]?"
    rf"{_LIST}|(?:step|question|answer|method|case|line|group|part|base) #?\d++(?![.,]\d)"
    r"|length(?: of(?: the string)?)?(?: is|:| =)? \d++"
    rf"|(?:not|instead of|rather than|out of)(?: the usual)? {NUMBER}"
    r"|\d++(?:st|nd|rd|th|-[a-z]+| (?:decimal|significant|digits|places|d\.?p))\b)"
)
_SIZE = re.compile(
    r"\b\d++ (?:total )?(characters|letters|terms|numbers|operands|elements)\b"
    r"(?! (?:'\w'|that|which|match|equal))"
)
_BRACKETED_HEDGE = re.compile(rf"\((or (?:[a-z]+ ){{0,3}}{NUMBER})\)")
_BRACKETED_REMARK = re.compile(r"(?<=[\w'.,%]) \((?=[^()]*?(?:[a-z]{2}|[=≈]))[^()]*+\)")
_SIGN = re.compile(r"(?:\bnegative|(?:(?<=\bis )|(?<== )|^)(?:minus|-)) (?=\.?\d)")
_RESIDUE = re.compile(r"(=|:|\bis|\bto|\bequals|\bgives|\bget) ?(\d{1,9}) mod(?:ulo)? (\d{1,9})\b")

_OPERATOR = r"(?:[-+*/^%]|mod(?:ulo)?|plus|minus|times|(?:multiplied|divided) by)"
_TERM = re.compile(
    rf"(?=[-.\d])(?<![a-z\d])({NUMBER})"
    rf"((?:[ )\]]*+{_OPERATOR}[ (\[-]*+{NUMBER}|(?:, {NUMBER}){{2,}}+(?![^,.;]*=)| \d++/\d++)*+)"
)
_AFTER_OPERATOR = re.compile(r"(?:[+*/^]|\bmod|\bmodulo|\bby|\b[a-z] -|\) -)[ (\[]*$")
_BEFORE_OPERATOR = re.compile(r"[a-z]? ?[+*^] ?[a-z(]")
_LINK = re.compile(
    r"(?:([=:≈])|\b(is|are|was|be|equals?|gives?|giving|gets?|yields?|makes?|leaves|leaving|becomes"
    r"|obtain|have|totals|remainder|outputs?|prints|returns|results? in|resulting in|arrive at"
    r"|(?:equal|equivalent|congruent|up|out|comes|evaluates|simplifies|reduces|sums?|us) to"
    r"|(?:total|sum|product|result|remainder|count|value) of(?= $)))"
    r"(?: (?:us|you|exactly|just|only|simply|indeed|still|also|then|thus|therefore|actually|either"
    r"|approximately|about|roughly|around|probably|likely))*[ '(\[~:]*$"
)
_COUNTED = re.compile(r"'? (?:times?|occurrences?|instances?|matches)\b")
_AFTERTHOUGHT = re.compile(
    r"≈|\b(?:(?<!and )(?:since|because)|where|which(?! (?:equals|gives|simplifies|is equal))"
    r"|approx\w*|about|roughly|round\w+|whereas|if)\b|, (?:as|or|with)\b"
)
_HEDGE = re.compile(
    r"[ ,'(]*(?:[a-z]+[ ,]+)?(?:or|(?:(?:but|though|although) )?(?:it )?(?:could|might|may)|maybe"
    r"|perhaps|possibly)(?: (?:maybe|perhaps|possibly|it|is|could|might|may|also|be|else))*[ ']*"
)
_SECOND_GUESS = re.compile(r"or,? (?:maybe|perhaps|possibly|it (?:could|might|may))\b")
_REDUCTION = re.compile(r"\bmod|remainder|(?:last|units?|ones) digit")

_ASIDE = re.compile(
    r"\W*(?:note|nb|p\.?s|rounded|rounding|approximately|for (?:example|reference|comparison)"
    r"|(?:or|that is|that's|this is|which is),? (?:about|approx|roughly)\w*|in scientific)\b"
    r"|\W*(?:(?:however|but),? )?(?:if|when|to)\b[^=]{0,40}?\b(?:round|you (?:want|need|mean)|place)"
    r"|.{0,60}?\b(?:case.insensitive|ignor\w+ (?:the )?case|regardless of case|both cases)"
)
_NO_CLAIM = re.compile(r"\b(?:cannot|can't|unable|not able|sorry|let me know|let's|let us)\b|\?$")
_INFERENCE = re.compile(r"\W*(?:so|therefore|thus|hence|consequently|in total|altogether)\b")
_RESULT = re.compile(
    r"\b(?:answer|result|sum|total|product|value|count|remainder|expression|output|occurrences"
    r"|number of)\b"
)
_WORKING = re.compile(r"\b(?:add|subtract|multipl|divid|plus|minus|times|mod|then|finally)|[+*/=]")


def read_sentence(sentence: str, question: Question) -> Statement | None:
    """None if the sentence states no number."""
    text = _essentials(sentence, question)
    terms = _terms(text, question) if _DIGIT.search(text) else []
    if not terms:
        return None
    term = _chosen(terms, text, sentence, question)
    if term is None:
        last = terms[-1]
        unfinished = last.link and last.value is None and len(text) - last.end < 3
        if unfinished and (last.link == "=" or _RESULT.search(text, 0, last.start)):
            return Statement(None, Force.STEP)
        return None
    force = _force(term, text, sentence)
    if force is Force.REMARK and _NO_CLAIM.search(text):
        return None
    if _SECOND_GUESS.match(text):
        return Statement(None, Force.RESULT)
    return Statement(None if _is_hedged(term, terms, text) else term.value, force)


def _essentials(sentence: str, question: Question) -> str:
    """Lower-case plain text, less the numbers that cannot be the answer."""
    text = _BULLET.sub("", plain(sentence), count=1)
    if question.other_case:
        text = _OTHER_LETTER.sub(
            lambda count: "" if question.other_case in count.groups() else count[0], text
        )
    text = with_digits(text.lower())
    if not _DIGIT.search(text):
        return ""
    if "(" in text:
        text = _BRACKETED_REMARK.sub("", _BRACKETED_HEDGE.sub(r"\1", text))
    if "mod" in text:
        text = _RESIDUE.sub(_residue, text)
    text = _SIZE.sub(lambda size: size[0] if size[1] in question.text else "_", text)
    return _SIGN.sub("-", _DESCRIPTIVE.sub("_", text))


def _residue(match: re.Match[str]) -> str:
    """`is 5 mod 10` states 5, while `is 15 mod 10` has work left to do."""
    link, value, modulus = match.groups()
    return f"{link} {value} mod" if int(value) < int(modulus) else match[0]


def _terms(text: str, question: Question) -> list[_Term]:
    terms = []
    for match in _TERM.finditer(text):
        number, rest = match.groups()
        start, end = match.span()
        before = text[max(0, start - 40) : start]
        operand = rest or _AFTER_OPERATOR.search(before[-10:]) or _BEFORE_OPERATOR.match(text, end)
        comma = "," in number and question.has_decimals
        value = None if operand else value_of(number, decimal_comma=comma)
        found = _LINK.search(before)
        link = (found[1] or found[2]) if found else ""
        if link.endswith(" of") and text.startswith((" and ", ", "), end):
            link = ""  # "The product of 12 and 13" presents no product.
        terms.append(_Term(number, value, start, end, link))
    return terms


def _chosen(terms: list[_Term], text: str, sentence: str, question: Question) -> _Term | None:
    numbers = [term for term in terms if term.value is not None]
    stated = [
        term
        for term in numbers
        if term.link or _COUNTED.match(text, term.end) or _is_bold(term, sentence)
    ]
    if not stated:
        new = [term for term in numbers if not question.gives(term.text)]
        alone = len(numbers) == 1 and numbers[0].start <= 1 and len(text) - numbers[0].end < 3
        return next(iter(numbers if alone else new), None)
    afterthought = _AFTERTHOUGHT.search(text, stated[0].end)
    main = [term for term in stated if not afterthought or term.start < afterthought.start()]
    counts = [term for term in main if _COUNTED.match(text, term.end)]
    term = ([term for term in main if _is_bold(term, sentence)] or counts or main)[-1]
    if counts and main[-1].link == "=":
        term = main[-1]
    if question.is_unreduced(term.value) and _REDUCTION.search(text, term.end):
        return stated[-1]
    return term


def _is_bold(term: _Term, sentence: str) -> bool:
    return f"**{term.text}**" in sentence or f" **{term.text} " in sentence


def _is_hedged(term: _Term, terms: list[_Term], text: str) -> bool:
    place = terms.index(term)
    for left, right in pairwise(terms[max(0, place - 1) : place + 2]):
        if left.value is None or right.value is None or left.value == right.value:
            continue
        between = text[left.end : right.start]
        if between == " to " and left.link:
            return True
        if between == " and " and text.endswith("between ", 0, left.start):
            return True
        if _HEDGE.fullmatch(between) and "round" not in text[right.end :]:
            return True
    return False


def _force(term: _Term, text: str, sentence: str) -> Force:
    if _ASIDE.match(text):
        return Force.ASIDE
    named = term.link and _RESULT.search(text, 0, term.start)
    if named or _COUNTED.match(text, term.end):
        return Force.RESULT
    if _INFERENCE.match(text) or _is_bold(term, sentence):
        return Force.INFERENCE
    presented = term.link not in ("", "is", "are", "was", "be", ":", "have")
    return Force.STEP if presented or _WORKING.search(text) else Force.REMARK
