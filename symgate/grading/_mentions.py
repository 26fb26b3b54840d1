"""Put one sign for each mention of an option, so that patterns can read the words around it."""

import re
from collections import Counter
from collections.abc import Mapping
from functools import partial
from string import ascii_uppercase

import regex

from symgate.grading._text import SPACED, bare, is_whole

_FOR_LETTER = {letter: chr(0xE000 + at) for at, letter in enumerate(ascii_uppercase)}
_FOR_TEXT = {letter: chr(0xE020 + at) for at, letter in enumerate(ascii_uppercase)}
_LETTER_OF = {sign: letter for signs in (_FOR_LETTER, _FOR_TEXT) for letter, sign in signs.items()}
BY_LETTER, BY_TEXT, DENIED = "[\ue000-\ue019]", "[\ue020-\ue039]", "\ue040"
MENTION = f"(?:{BY_LETTER}|{BY_TEXT})"

_MARKUP = re.compile(r"[*`$#\ue000-\ue040]|\\(?:text|math)[a-z]{0,4}|\\[()\[\]]|(?<!\w)_+|_+(?!\w)")
_ARTICLE = (
    r"(?:(?<=(?:^|[.!?:]\s)[ \"(-]{0,9})A|I)"
    rf" (?!(?:or|and|is|as|because|since|seems)\b)(?:{SPACED}|{BY_TEXT})"
)
_LETTER = regex.compile(
    r"(?i:\b(?:options?|choices?|letter) )?[(\[{]{0,3}"
    rf"(?:(?<!{SPACED}[-'.(]?|\u00b0)(?!{_ARTICLE})([A-Z])(?![-'.]?{SPACED}|\+\+)"
    rf"|(?<=^|(?<!{SPACED})[(\[\">]|\{{|: |\bis |(?i:option ))([a-z])(?=[)\]}}\"<]|[.:]\s|\.?$))"
    r"[)\]}]{0,3}",
    regex.V1 | regex.MULTILINE,
)
_WITH_ITS_TEXT = re.compile(
    rf"({MENTION})(?:[ .:,\"\u2013\u2014-]{{0,4}}({MENTION})\"?| ?\(({MENTION})\))"
)

_SEVERAL = rf"{MENTION}(?:(?:,|/|,? (?:or|and|nor)) ?{MENTION}){{0,25}}"
_DENIED_BEFORE = re.compile(
    r"(?:\b(?:not|cannot|never|nor|neither|than|unlike|instead of|rules? out|eliminate)|n't)"
    rf"(?: be| choose| pick)?(?: an?| the)? {MENTION}(?: or {MENTION})?"
    rf"|不[是选] ?{MENTION}",
    re.IGNORECASE,
)
_WRONG = r"(?:incorrect|wrong|false|untrue)\b"
_CALLED_WRONG = re.compile(
    rf"(?:{MENTION} (?:is|was)|{_SEVERAL} are)(?: \w+ly| also| all| both| the| an?)? {_WRONG}"
    rf"|{MENTION}[\s.:(\u2013\u2014-]{{1,5}}{_WRONG}(?! \w)|{MENTION}是?(?:错|不对|不正确)",
    re.IGNORECASE,
)
_NEGATED = re.compile(rf"(?:{MENTION} (?:is|was|can)|{_SEVERAL} are)(?: ?not|n?'t)\b(?! only)")
_ASKS = r"\b(?:which|what|identify)\b[^.?\n]{0,200}"
_ASKS_FOR_WRONG = re.compile(rf"{_ASKS}\b(?:{_WRONG}|not (?:true|correct))|错误的|不正确", re.I)
_ASKS_FOR_NEGATION = re.compile(rf"{_ASKS}(?:\bnot|n't)\b|\bexcept\b", re.IGNORECASE)


def without_markup(text: str) -> str:
    return _MARKUP.sub("", text).strip()


def with_signs(text: str, question: str, options: Mapping[str, str]) -> str:
    """A mention is a letter, an option's text or both. One that is ruled out becomes DENIED."""
    text = _with_signs_for_texts(without_markup(text), options)
    text = _LETTER.sub(partial(_sign_for_letter, options), text)
    text = _DENIED_BEFORE.sub(DENIED, _WITH_ITS_TEXT.sub(_as_one, text))
    # `B is false` chooses B where the question is which statement is false.
    if _ASKS_FOR_WRONG.search(question):
        return text
    text = _CALLED_WRONG.sub(DENIED, text)
    return text if _ASKS_FOR_NEGATION.search(question) else _NEGATED.sub(DENIED, text)


def options_named(text: str) -> set[str]:
    """Return the options that a text with signs mentions by letter, or else by their text."""
    return {_LETTER_OF[sign] for sign in re.findall(BY_LETTER, text) or re.findall(BY_TEXT, text)}


def _with_signs_for_texts(text: str, options: Mapping[str, str]) -> str:
    texts = {letter: bare(without_markup(option)) for letter, option in options.items()}
    spellings = Counter(option.casefold() for option in texts.values())
    # The longest first, so that `York` is not found in `New York`.
    for letter, option in sorted(texts.items(), key=lambda entry: -len(entry[1])):
        if option and option.upper() not in options and [*texts.values()].count(option) == 1:
            flags = re.IGNORECASE if spellings[option.casefold()] == 1 else re.NOFLAG
            sign = partial(_sign_for_text, letter)
            text = re.sub(rf"(?<!-){re.escape(option)}", sign, text, flags=flags)
    return text


def _sign_for_text(letter: str, found: re.Match[str]) -> str:
    return _FOR_TEXT[letter] if is_whole(found) else found[0]


def _sign_for_letter(options: Mapping[str, str], found: re.Match[str]) -> str:
    letter = (found[1] or found[2]).upper()
    return _FOR_LETTER[letter] if letter in options else found[0]


def _as_one(found: re.Match[str]) -> str:
    first, second = found[1], found[2] or found[3]
    return min(first, second) if _LETTER_OF[first] == _LETTER_OF[second] else found[0]
