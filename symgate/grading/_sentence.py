"""The number that one sentence states, and how firmly."""

import math
import re
from collections import deque
from dataclasses import dataclass
from decimal import Decimal
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

from symgate.grading._essentials import essentials, without_sizes
from symgate.grading._notation import DIGIT, NUMBER, value_of
from symgate.grading._question import Question


class Force(IntEnum):
    ASIDE = 0
    """An aside reads like `Rounded, that is 7.21.`"""
    MENTION = 1
    """A mention reads like `That took 3 carries.`"""
    REMARK = 2
    """A remark reads like `That is 151.`"""
    STEP = 3
    """A step reads like `58 + 93 = 151`."""
    INFERENCE = 4
    """An inference reads like `So she has 151.`"""
    RESULT = 5
    """A result reads like `The sum is 151.`"""


@dataclass(frozen=True, slots=True)
class Statement:
    value: Decimal | None
    """The value is None for a hedge, or for a result left as an expression."""
    force: Force


class _Term(NamedTuple):
    """A term is a number, or else a whole expression or list, which has no value."""

    text: str
    value: Decimal | None
    start: int
    end: int
    link: str
    """These words present the term, such as `is` or `=`."""


_OPERATOR = r"(?:[-+*/^%]|mod(?:ulo)?|plus|minus|times|(?:multiplied|divided) by)"
_TERM = re.compile(
    rf"(?=[-.\d])(?<![a-z\d])(?<![a-z]-)({NUMBER})"
    rf"((?:[ )\]]*+{_OPERATOR}[ (\[-]*+{NUMBER}|(?:, {NUMBER}){{2,20}}+(?![^,.;]*=)| \d++/\d++)*+)"
)
_MAX_TERMS = 50
_AFTER_OPERATOR = re.compile(r"(?:[+*/^]|\bmod|\bmodulo|\bby|\b[a-z] -|\) -)[ (\[]*$")
_BEFORE_OPERATOR = re.compile(r"[a-z]? ?[+*^] ?[a-z(]")
_LINK = re.compile(
    r"(?:([=:≈])|\b(is|are|was|be|equals?|gives?|giving|gets?|yields?|makes?|leaves|leaving|becomes"
    r"|obtain|have|has|contains|found|(?:it|that)'s|totals|remainder|outputs?|prints"
    r"|returns|results? in|resulting in|arrive at|(?:left|up) with"
    r"|(?:equal|equivalent|congruent|up|out|comes|evaluates|simplifies|reduces|sums?|us) to"
    r"|(?:total|sum|product|result|remainder|count|value) of(?= $)))"
    r"(?: (?:us|you|exactly|just|only|simply|indeed|still|also|then|thus|therefore|actually|either"
    r"|approximately|about|roughly|around|probably|likely))*[ '(\[~:]*$"
)
_COUNTED = re.compile(
    r"'? (?:times?\b(?! (?:as|more))|(?:\w+case )?(?:occurrence|instance|matches|'\w'|\w's))"
)
_AFTERTHOUGHT = re.compile(
    r"≈|\b(?:(?<!and )(?:since|because)|where|which(?! (?:equals|gives|simplifies|is equal))"
    r"|approx\w*|about|roughly|round\w+|whereas|if)\b|, (?:as|or|with)\b|, '\w+':"
    r"|and the (?:average|mean|quotient)"
)
_HEDGE = re.compile(
    r"[ ,'(]*(?:[a-z]+[ ,]+)?(?:or|(?:(?:but|though|although) )?(?:it )?(?:could|might|may)|maybe"
    r"|perhaps|possibly)(?: (?:maybe|perhaps|possibly|it|is|could|might|may|also|be|else))*[ ']*"
)
_SECOND_GUESS = re.compile(
    r"or,? (?:maybe|perhaps|possibly|it (?:could|might))|it (?:could|might) also be -?\d"
)
_REDUCTION = re.compile(r"\bmod|remainder|(?:last|units?|ones) digit")

_ASIDE = re.compile(
    r"\W*(?:note|nb|p\.?s|rounded|rounding|approximately|for (?:example|reference|comparison)"
    r"|(?:or|that is|that's|this is|which is),? (?:about|approx|roughly)\w*|in scientific"
    r"|in some)\b"
    r"|\W*(?:(?:however|but),? )?(?:if|when|to)\b[^=]{0,40}?\b(?:round|you (?:want|need|mean)"
    r"|\w+ (?:decimal )?places)"
    r"|.{0,60}?\b(?:case.insensitive|ignor\w+ (?:the )?case|regardless of case|both cases)"
)
_NO_CLAIM = re.compile(r"\b(?:cannot|can't|unable|not able|sorry|let me know|let's|let us)\b|\?$")
_INFERENCE = re.compile(r"\W*(?:so|therefore|thus|hence|consequently|in total|altogether)\b")
_RESULT = re.compile(
    r"\b(?:answer|result|sum|total|product|value|count|remainder|expression|output|occurrences"
    r"|number of|difference|final)\b"
)
_PARTIAL = re.compile(r"\b(?:so far|partial|intermediate)\b")
_WORKING = re.compile(
    r"[+*/=]|\b(?:(?:add|subtract|multiply)(?:ing)?|divid(?:e|ing)|plus|minus|times|mod(?:ulo)?"
    r"|then|finally|wait|actually|should be)\b"
)
_ROUNDING = re.compile(r"\bround|places?\b|approx", re.IGNORECASE)
_WEAK_LINKS = frozenset(("are", "was", "be", "have", "has", "contains", "found"))

# Without `in`, `to`, `on`, `so` and the like, which are words of other languages too.
_ENGLISH = re.compile(
    r"\b(?:the|and|that|this|it|its|with|which|there|you|we|from|not|have|has|be|are|of|than"
    r"|times|if|then|but|can|each|after|using|add|adding|carry|next|steps?|note|rounded|check"
    r"|or|maybe|perhaps|possibly|either|between|about|because|since|could|might)\b"
)
_WORD = re.compile(r"[a-z]{2,}|[^\W\d_a-z]")
_SENTENCE_TAIL = re.compile(r"((?: ?'?[^\s\d?%=()+*/^,:.!。'-]{1,8}+){0,2})(?: ?\d++)?[ .!;。']*")
_ONE_WORD = re.compile(r",? ?[^\s\d=,]{1,8} ?")


def read_sentence(sentence: str, question: Question) -> Statement | None:
    text = essentials(sentence, question)
    sizeless = without_sizes(text, question)
    if sizeless == text or DIGIT.search(sizeless):
        return _statement(sizeless, sentence, question)
    # "There are 7 letters" is the answer only in a reply that has no other.
    size = _statement(text, sentence, question)
    return Statement(size.value, Force.ASIDE) if size and size.force > Force.MENTION else None


def is_aside(text: str) -> bool:
    """Return whether lower-case text opens as a note, a rounding or another reading."""
    return _ASIDE.match(text) is not None


def _statement(text: str, sentence: str, question: Question) -> Statement | None:
    terms = _terms(text, question)
    if not terms:
        return None
    if not _ENGLISH.search(text) and (closing := _closing_number(terms, text, sentence, question)):
        return closing
    term = _chosen(terms, text, sentence, question)
    if term is None:
        return Statement(None, Force.STEP) if _is_unfinished(terms[-1], text) else None
    force = _force(term, text, sentence)
    if force in (Force.MENTION, Force.REMARK) and _NO_CLAIM.search(text):
        return None
    if _SECOND_GUESS.match(text):
        return Statement(None, Force.RESULT)
    rounded = "." in term.text and _ROUNDING.search(sentence)
    hedged = not rounded and _is_hedged(term, terms, text)
    return Statement(None if hedged else term.value, force)


def _terms(text: str, question: Question) -> list[_Term]:
    terms = []
    for match in deque(_TERM.finditer(text), _MAX_TERMS):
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
    # In "they will be 60 apart after 3 hours", the 60 only repeats the question.
    if all(term.link in _WEAK_LINKS and question.gives(term.text) for term in stated):
        new = [term for term in numbers if not question.gives(term.text)] or stated
        alone = len(numbers) == 1 and numbers[0].start <= 1 and len(text) - numbers[0].end < 3
        return next(iter(numbers if alone else new), None)
    afterthought = _AFTERTHOUGHT.search(text, stated[0].end)
    main = [term for term in stated if not afterthought or term.start < afterthought.start()]
    counts = [term for term in main if _COUNTED.match(text, term.end)]
    bold = [term for term in main if _is_bold(term, sentence)]
    term = (bold or counts or main)[-1]
    if counts and main[-1].link in ("=", "total of"):
        term = main[-1]
    if question.is_unreduced(term.value) and _REDUCTION.search(text, term.end):
        return stated[-1]
    return term


def _closing_number(
    terms: list[_Term], text: str, sentence: str, question: Question
) -> Statement | None:
    """In any language, a sentence that ends on a new number states it.

    A word or two may follow the number: a unit, or a verb in languages that put theirs last.
    """
    new = [
        t for t in terms if t.link or question.is_remainder(t.value) or not question.gives(t.text)
    ]
    if not new or any(_is_bold(term, sentence) for term in terms):
        return None
    term = new[-1]
    tail = _SENTENCE_TAIL.fullmatch(text, term.end)
    words = _WORD.findall(text, 0, term.start)
    if term.link or term.value is None or not tail or not words or is_aside(text):
        return None
    if len(terms) == len(new) == 2 and _are_alternatives(new[0], term, text):
        return Statement(None, Force.STEP)
    whole_sentence = len(words) >= 3 or not words[-1].isascii()
    if whole_sentence and not tail[1]:
        return Statement(term.value, Force.STEP)
    if not (whole_sentence or text.endswith(".")):
        return Statement(term.value, Force.MENTION) if question.is_remainder(term.value) else None
    if len(term.text) > 1 or question.is_remainder(term.value) or question.asks_for_count:
        return Statement(term.value, Force.REMARK)
    # One digit before a word mostly counts steps or terms, so it displaces no calculation.
    return None if tail[1].startswith(" ") else Statement(term.value, Force.MENTION)


def _are_alternatives(left: _Term, right: _Term, text: str) -> bool:
    """Take the one word between two numbers of nearly one size to mean `or`."""
    if left.value is None or right.value is None or left.value == right.value:
        return False
    near = math.isclose(left.value, right.value, rel_tol=0.1, abs_tol=1)
    return near and _ONE_WORD.fullmatch(text, left.end, right.start) is not None


def _is_unfinished(last: _Term, text: str) -> bool:
    """Recognise the likes of `the product is 280 + 42`."""
    if last.value is not None or text[last.end :].strip(" .)]"):
        return False
    named = last.link not in ("", ":") and _RESULT.search(text, 0, last.start)
    return last.link == "=" or bool(named)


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
        if _HEDGE.fullmatch(between):
            return True
    return False


def _force(term: _Term, text: str, sentence: str) -> Force:
    if is_aside(text):
        return Force.ASIDE
    if _PARTIAL.search(text, 0, term.start):
        return Force.STEP
    named = term.link and _RESULT.search(text, 0, term.start)
    if named or _COUNTED.match(text, term.end):
        return Force.RESULT
    if _INFERENCE.match(text) or _is_bold(term, sentence):
        return Force.INFERENCE
    if term.link not in (*_WEAK_LINKS, "", "is", ":") or _WORKING.search(text):
        return Force.STEP
    return Force.REMARK if term.link else Force.MENTION
