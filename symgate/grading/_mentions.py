"""Put one sign for each mention of an option, so that patterns can read the words around it."""

import re
from collections import Counter
from collections.abc import Mapping
from functools import partial

import regex

from symgate.grading._question import numbers_in
from symgate.grading._text import SPACED, bare, is_whole

# A sign is a private character. Its place in a block of 32 gives the option, and the block says
# whether the reply wrote a label such as `(B)`, the option's text, or a loose letter.
LABELS, TEXTS, _LOOSE_LETTERS = 0xE000, 0xE020, 0xE040
LABEL, TEXT, MENTION = "[\ue000-\ue01f]", "[\ue020-\ue03f]", "[\ue000-\ue05f]"
_NO_OPTION, DENIED = "\ue01f", "\ue060"
REASON = r",? (?:because|since|as|car|weil|porque|perché)\b"

_MARKUP = re.compile(
    r"[*`$#\ue000-\ue060]|\\(?:text|math)[a-z]{0,4}|\\[()\[\]]|(?<!\w)_+|_++(?!\w)"
    r"|(?<=\n) *+\d\d?[.)] (?=\S)|\A1[.)] (?=[\s\S]*\n2[.)] )"  # The numbers of steps.
)
_ARTICLE = (
    r"(?:(?<=(?:^|[.!?:)]\s)[ \"(-]{0,9})A|I)"
    rf" (?!(?:or|and|is|as|because|since|seems)\b)(?:{SPACED}|{TEXT})"
)
_QUANTITY = (
    r"(?<=\d[ ~]|[=\u00b0] ?|\bthe (?!answer|option|choice)\w+ \().|."
    r"(?:\{| ?(?:[=≈∝^_]|[+/] ?\d|\\(?:propto|approx|cdot|times)))"
)
_LETTER = regex.compile(
    r"(?P<label>(?i:\b(?:options?|choices?|letter) )[(\[]?|[(\[])?\{{0,3}"
    rf"(?:(?<!{SPACED}[-'.(]?)(?!{_ARTICLE}|{_QUANTITY})(?P<letter>[A-Z])(?![-'.]?{SPACED}|\+\+)"
    rf"|(?<=^|(?<!{SPACED})[(\[\">]|boxed\{{+|: |\bis |(?i:option ))(?P<letter>[a-z])"
    r"(?=[)\]}\"<]|[.:]\s|\.?$))(?:(?P<label>[)\]])|\}){0,3}"
    r"(?P<label>(?<=(?:^|\b(?i:is|be|it's|leaves|likely|probably|therefore|so|say|think|ist|es|est)"
    rf",? |[:是为為は] ?|boxed\{{+).\}}*)(?=[.!:。]|$|{REASON}|です|(?<=\}})))?",
    regex.V1 | regex.MULTILINE,
)
_NONE = re.compile(
    r"\bnone of (?:the above|these|them|those"
    r"|the (?!other|remaining)(?:\w+ )?(?:option|choice|answer)s?)"
    r"|(?:(?<=: )|(?<=answer is )|(?<=\{))(?:none|neither|n/a|no (?:\w+ )?(?:option|answer))\b"
    r"|\bnot (?:listed|among the)|\bcannot be determined|\bI don't know|以上[都均皆]不|没有正确",
    re.IGNORECASE,
)
_NOT = r" (?:is|was|are|can)(?: ?not|n?'t)\b(?! only)"
_BY_LETTER, _GAP = "[\ue000-\ue01f\ue040-\ue05f]", '[ .:,"\u2014-]{0,4}'
_WITH_ITS_TEXT = regex.compile(
    # In `B) Dogs can't board`, the label chooses, and the text opens a remark.
    rf"(?!(?<=^|is |: ){LABEL}[.:]? {TEXT}{_NOT}(?! (?:be )?(?:the|correct|right|true|it)\b"
    rf"|.*\n+{MENTION}))"
    rf"(?:{_BY_LETTER}{_GAP}(?:{TEXT}\"?|\({TEXT}\))|{TEXT}{_GAP}{_BY_LETTER})"
)
_DENIED_BEFORE = re.compile(
    r"(?:\b(?:not|cannot|never|nor|neither|than|unlike|nicht|pas|instead of|rules? out"
    r"|eliminate)|n't)"
    rf"(?: be| choose| pick| think (?:the answer|it) is)?(?: an?| the)? {MENTION}(?: or {MENTION})?"
    rf"|(?:[不别別][应應能该該会會要可]{{0,2}}(?:是|[选選][择擇]?)|排除) ?{MENTION}",
    re.IGNORECASE,
)
_SEVERAL = rf"{MENTION}(?:(?:(?:,|/|,? (?:or|and|nor)) ?{MENTION}){{1,25}}(?= are))?"
_WRONG = r"(?:incorrect|wrong|false|untrue)\b"
_CALLED_WRONG = re.compile(
    rf"{_SEVERAL} (?:is|was|are)(?: \w+ly| also| all| both| the| an?)? {_WRONG}"
    rf"|{MENTION}[\s.:(\u2014-]{{1,5}}{_WRONG}(?! \w)|{MENTION}是?(?:错|不对|不正确)",
    re.IGNORECASE,
)
_NEGATED = re.compile(_SEVERAL + _NOT)
_ASKS = r"\b(?:which|what|identify)\b[^.?\n]{0,200}"
_ASKS_FOR_WRONG = re.compile(rf"{_ASKS}\b(?:{_WRONG}|not (?:true|correct))|错误的|不正确", re.I)
_ASKS_FOR_NEGATION = re.compile(rf"{_ASKS}(?:\bnot|n't)\b|\bexcept\b", re.IGNORECASE)


def without_markup(text: str) -> str:
    return _MARKUP.sub("", text).strip()


def with_signs(text: str, question: str, options: Mapping[str, str]) -> str:
    """A mention is a letter, an option's text or both. One that is ruled out becomes DENIED."""
    text = _NONE.sub(_NO_OPTION, _with_signs_for_texts(without_markup(text), options))
    text = _LETTER.sub(partial(_sign_for_letter, options), text)
    text = _DENIED_BEFORE.sub(DENIED, _WITH_ITS_TEXT.sub(_as_one, text))
    # `B is false` chooses B where the question is which statement is false.
    if _ASKS_FOR_WRONG.search(question):
        return text
    text = _CALLED_WRONG.sub(DENIED, text)
    return text if _ASKS_FOR_NEGATION.search(question) else _NEGATED.sub(DENIED, text)


def letters_of(text: str, block: int | None = None) -> set[str]:
    """Return the letter of each sign. `None of these` has one that is no option's."""
    codes = range(block, block + 32) if block else range(LABELS, ord(DENIED))
    return {chr(ord("A") + ord(sign) % 32) for sign in set(text) if ord(sign) in codes}


def options_offered(text: str) -> set[str]:
    """A loose letter may be a variable, so it offers no option, but it does cast doubt."""
    firm = letters_of(text, LABELS) or letters_of(text, TEXTS)
    return firm | letters_of(text, _LOOSE_LETTERS) if firm else set()


def _with_signs_for_texts(text: str, options: Mapping[str, str]) -> str:
    texts = {letter: bare(without_markup(option)) for letter, option in options.items()}
    spellings = Counter(option.casefold() for option in texts.values())
    # The longest first, so that `York` is not found in `New York`.
    for letter, option in sorted(texts.items(), key=lambda entry: -len(entry[1])):
        if option and option.upper() not in options and [*texts.values()].count(option) == 1:
            flags = re.IGNORECASE if spellings[option.casefold()] == 1 else re.NOFLAG
            text = re.sub(re.escape(option), partial(_sign_for_text, letter), text, flags=flags)
    return text


def _sign(block: int, letter: str) -> str:
    return chr(block + ord(letter) - ord("A"))


def _sign_for_text(letter: str, found: re.Match[str]) -> str:
    return _sign(TEXTS, letter) if is_whole(found) else found[0]


def _sign_for_letter(options: Mapping[str, str], found: re.Match[str]) -> str:
    # `B is ...` opens a choice, unless the options are quantities and B may be a variable.
    is_subject = found.start() == 0 and found.string.startswith(" is ", found.end())
    is_label = found["label"] is not None or (is_subject and not numbers_in(options["A"]))
    letter, block = found["letter"].upper(), LABELS if is_label else _LOOSE_LETTERS
    return _sign(block, letter) if letter in options else found[0]


def _as_one(found: re.Match[str]) -> str:
    letters = letters_of(found[0])
    return _sign(LABELS, min(letters)) if len(letters) == 1 else found[0]
