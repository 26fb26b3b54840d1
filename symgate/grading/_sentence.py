"""The number that one sentence states, and how firmly."""

import re
from collections import deque
from collections.abc import Iterator
from decimal import Decimal
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

from symgate.grading._essentials import DISBELIEF, essentials
from symgate.grading._notation import NUMBER, value_of
from symgate.grading._question import Question


class Force(IntEnum):
    ASIDE = 0  # Rounded, that is 7.21.
    MENTION = 1  # That took 3 carries.
    REMARK = 2  # That is 151.
    STEP = 3  # 58 + 93 = 151
    INFERENCE = 4  # So she has 151.
    RESULT = 5  # The sum is 151.


class Statement(NamedTuple):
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
    is_bold: bool
    is_count: bool


_OPERATOR = r"(?:[-+*/^%]|mod(?:ulo)?|plus|minus|times|(?:multiplied|divided) by)"
_TERM = re.compile(
    r"((?:[+*/^]|\b(?:mod|modulo|by|[a-z] -)|\) -)[ (\[]*+)?"
    rf"(?=[-.\d])(?<![a-z\d])(?<![a-z]-)({NUMBER})"
    rf"((?:[ )\]]*+{_OPERATOR}[ (\[-]*+{NUMBER}|(?:, {NUMBER}){{2,20}}+(?![^,.;]*=)| \d++/\d++)*+"
    r"(?:[a-z]? ?[+*^](?= ?[a-z(]))?)"
)
_MAX_TERMS = 50
_LINK = re.compile(
    r"(?:([=:≈])|\b(is|are|was|be|equals?|gives?|giving|gets?|yields?|makes?|leaves|leaving|becomes"
    r"|obtain|have|has|contains|found|(?:it|that)'s|totals|remainder|outputs?|prints"
    r"|returns|results? in|resulting in|arrive at|(?:left|up) with"
    r"|(?:equal|equivalent|congruent|up|out|comes|evaluates|simplifies|reduces|sums?|us) to"
    r"|(?:total|sum|product|result|remainder|count|value) of(?= $)))"
    r"(?: (?:us|you|exactly|just|only|simply|indeed|still|also|then|thus|therefore|actually|either"
    r"|approximately|about|roughly|around|probably|likely))*[ '(\[~:]*$"
)
_WEAK_LINKS = ("are", "was", "be", "have", "has", "contains", "found")
_SIZES = ("characters", "letters", "terms", "numbers", "operands", "elements")
_COUNTED = re.compile(
    r"'? (?:times?\b(?! (?:as|more))|(?:\w+case |are |letters )?"
    r"(?:occurrence|instance|matches|'\w'|\w's))"
)
_AFTERTHOUGHT = re.compile(
    r"≈|\b(?:(?<!and )(?:since|because)|where|which(?! (?:equals|gives|simplifies|is equal))"
    r"|approx\w*|about|roughly|round\w+|whereas|if)\b|, (?:as|or|with)\b|, '\w+':"
    r"|and the (?:average|mean|quotient)"
)
_HEDGE = re.compile(
    r"[ ,'(]*(?:[a-z]+[ ,(]+)?(?:or|(?:(?:but|though|although) )?(?:it )?(?:could|might|may)|maybe"
    r"|perhaps|possibly|o|ou|oder|oppure|eller|lub|albo|nebo|veya|atau|hoặc|или|أو|या"
    r"|或者?|还是|か|または|또는)"
    r"(?: (?:maybe|perhaps|possibly|it|is|could|might|may|also|be|else))*[ ']*"
)
_SECOND_GUESSES = ("or maybe", "or perhaps", "or possibly", "or it ", "it could also", "it might")
ASIDE = re.compile(
    r"\W*(?:note|nb|p\.?s|rounded|rounding|approximately|for (?:example|reference|comparison)"
    r"|(?:or|that is|that's|this is|which is),? (?:about|approx|roughly)\w*|in scientific"
    r"|in some)\b"
    r"|\W*(?:(?:however|but),? )?(?:if|when|to)\b[^=]{0,40}?\b(?:round|you (?:want|need|mean)"
    r"|\w+ (?:decimal )?places)"
    r"|.{0,60}?\b(?:case.insensitive|ignor\w+ (?:the )?case|regardless of case|both cases)"
    rf"|.{{0,60}}?(?:{DISBELIEF})[^,]*$"
)
_NO_CLAIM = re.compile(r"\b(?:cannot|can't|unable|not able|sorry|let me know|let's|let us)\b|\?$")
_INFERENCE = re.compile(r"\W*(?:so|therefore|thus|hence|consequently|in total|altogether)\b")
_RESULT = re.compile(
    r"(?!.*\b(?:so far|partial|intermediate)\b).*\b(?:answer|result|sum|total|product|value|count"
    r"|remainder|expression|output|occurrences|number of|difference|final)\b"
)
_WORKING = re.compile(
    r"[+*/=]|\b(?:(?:add|subtract|multiply)(?:ing)?|divid(?:e|ing)|plus|minus|times|mod(?:ulo)?"
    r"|then|finally|wait|actually|should be|correct(?:ed|ion)|so far)\b"
)
# Without `in`, `to`, `on`, `so` and the like, which are words of other languages too.
_ENGLISH = re.compile(
    r"\b(?:the|and|that|this|it|its|with|which|there|you|we|from|not|have|has|be|are|of|than"
    r"|times?|if|then|but|can|each|after|using|add|adding|carry|next|steps?|note|rounded|check"
    r"|or|maybe|perhaps|possibly|either|between|about|because|since|could|might)\b"
)
_SENTENCE_TAIL = re.compile(r"((?: ?'?[^\s\d?%=()+*/^,:.!。'-]{1,8}+){0,2})(?: ?\d++)?[ .!;。']*")


def read_sentence(sentence: str, question: Question) -> Statement | None:
    text = essentials(sentence, question)
    terms = list(_terms(text, sentence, question))
    if not terms:
        return None
    closing = None if _ENGLISH.search(text) else _closing_number(terms, text, question)
    term = closing or _chosen(terms, text, question)
    if term is None:
        return Statement(None, Force.STEP) if _is_unfinished(terms[-1], text) else None
    force = _force(term, text)
    if force in (Force.MENTION, Force.REMARK) and _NO_CLAIM.search(text):
        return None
    if text.startswith(_SECOND_GUESSES):
        return Statement(None, Force.RESULT)
    return Statement(None if _is_hedged(term, terms, text) else term.value, force)


def _terms(text: str, sentence: str, question: Question) -> Iterator[_Term]:
    for match in deque(_TERM.finditer(text), _MAX_TERMS):
        operator, number, rest = match.groups()
        start, end = match.span()
        value = None if operator or rest else value_of(number, decimal_comma=question.has_decimals)
        found = _LINK.search(text[max(0, start - 40) : start])
        is_size = any(text.startswith(it, end + 1) and it not in question.text for it in _SIZES)
        link = (found[1] or found[2]) if found and not is_size else ""
        if link.endswith(" of") and text.startswith((" and ", ", "), end):
            link = ""  # "The product of 12 and 13" presents no product.
        is_bold = f"**{number}**" in sentence or f" **{number} " in sentence
        yield _Term(number, value, start, end, link, is_bold, bool(_COUNTED.match(text, end)))


def _chosen(terms: list[_Term], text: str, question: Question) -> _Term | None:
    numbers = [term for term in terms if term.value is not None]
    stated = [term for term in numbers if term.link or term.is_count or term.is_bold]
    # In "they will be 60 apart after 3 hours", the 60 only repeats the question.
    if all(term.link in _WEAK_LINKS and question.gives(term.text) for term in stated):
        alone = text.strip(" .!'()[]")
        new = [term for term in numbers if term.text == alone or not question.gives(term.text)]
        return next(iter(new or stated), None)
    afterthought = _AFTERTHOUGHT.search(text, stated[0].end)
    main = [term for term in stated if not afterthought or term.start < afterthought.start()]
    counts = [] if main[-1].link in ("=", "total of") else [t for t in main if t.is_count]
    term = ([term for term in main if term.is_bold] or counts or main)[-1]
    is_reduced_later = "mod" in text[term.end :] or "remainder" in text[term.end :]
    return stated[-1] if is_reduced_later and question.is_unreduced(term.value) else term


def _closing_number(terms: list[_Term], text: str, question: Question) -> _Term | None:
    """In any language, a sentence that ends on a new number, or a word or two later, states it."""
    is_small_asked = question.modulus or question.counted_letter
    new = [t for t in terms if not question.gives(t.text) or (is_small_asked and len(t.text) == 1)]
    if not new or new[-1].value is None or any(term.is_bold for term in terms):
        return None
    term, tail = new[-1], _SENTENCE_TAIL.fullmatch(text, new[-1].end)
    if term.link or not tail or not any(map(str.isalpha, text[: term.start])):
        return None
    # One digit before a word mostly counts steps or terms.
    if tail[1] and len(term.text) == 1 and not is_small_asked:
        return None
    is_sentence = not tail[1] and (len(text.split()) > 3 or not text.isascii())
    return term._replace(link="gives" if is_sentence else "is")


def _is_unfinished(last: _Term, text: str) -> bool:
    """Recognise the likes of `the product is 280 + 42`."""
    is_named = last.link not in ("", ":") and _RESULT.match(text, 0, last.start) is not None
    return (
        last.value is None and not text[last.end :].strip(" .)]") and (last.link == "=" or is_named)
    )


def _is_hedged(term: _Term, terms: list[_Term], text: str) -> bool:
    return any(
        left.value != right.value and _HEDGE.fullmatch(text, left.end, right.start)
        for left, right in pairwise(terms)
        if term.start in (left.start, right.start) and None not in (left.value, right.value)
    )


def _force(term: _Term, text: str) -> Force:
    if ASIDE.match(text):
        return Force.ASIDE
    if term.is_count or (term.link and _RESULT.match(text, 0, term.start)):
        return Force.RESULT
    if term.is_bold or _INFERENCE.match(text):
        return Force.INFERENCE
    if term.link not in (*_WEAK_LINKS, "", "is", ":") or _WORKING.search(text):
        return Force.STEP
    return Force.REMARK if term.link else Force.MENTION
