"""The part of a reply that is addressed to the reader."""

import re

from model_fixtures.markers import own_turn, split_reasoning

WINDOW = 20_000
"""This many characters are read, which bounds every later rule, whatever the reply's shape."""

_PROGRAM = re.compile(r"```(?:python|py|javascript|js|java|cpp|c)\r?\n.*?(?:```|\Z)", re.DOTALL)
_UP_TO_LAST_DIGIT = re.compile(r".*\d", re.DOTALL)
_PART_OF_NUMBER = re.compile(r"[\d\s,.'_{}\\]*")
_LONG_SUM = re.compile(r"\+(?: ?\d++ ?\+){8,}+")
_LONG_LIST = re.compile(r",(?: \d++,){8,}+")


def without_reasoning(reply: str) -> str:
    """Return the reply without reasoning blocks and what follows the end of the turn."""
    return own_turn(split_reasoning(reply)[0]).strip()


def visible(reply: str) -> str:
    """Return the spoken text, without program source too."""
    return _PROGRAM.sub("\n", without_reasoning(reply)).strip()


def last_window(text: str) -> str:
    """Return the end of a long text, not counting a long tail without digits."""
    if len(text) <= WINDOW:
        return text
    numbered = _UP_TO_LAST_DIGIT.match(text)
    if numbered and numbered.end() < len(text) - WINDOW:
        text = text[: numbered.end() + 200]
    if len(text) <= WINDOW:
        return text
    # The cut may fall inside a number, whose last digits must not be read as a number.
    return _PART_OF_NUMBER.sub("", text[-WINDOW:], count=1)


def abridged(text: str) -> str:
    """Drop the middle terms of long sums and lists, which are slow to read and state nothing."""
    return _LONG_LIST.sub(", 0,", _LONG_SUM.sub("+", text))
