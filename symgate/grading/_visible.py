"""The part of a reply that is addressed to the reader."""

import re

from model_fixtures.markers import own_turn, split_reasoning

WINDOW = 20_000
"""This many characters are read, which bounds every later rule, whatever the reply's shape."""

_END_TOKEN = re.compile(
    r"[<\[]\|?(?:eo[adst](?:_token)?|extra_id_1"
    r"|end_?(?:of_?)?(?:message|utterance|sequence|document|conversation))\|?[>\]]",
    re.IGNORECASE,
)
_PROGRAM = re.compile(r"```(?:python|py|javascript|js|java|cpp|c)\r?\n.*?(?:```|\Z)", re.DOTALL)


def without_reasoning(reply: str) -> str:
    """Return the reply without reasoning blocks and what follows the end of the turn."""
    return _END_TOKEN.split(own_turn(split_reasoning(reply)[0]), maxsplit=1)[0].strip()


def visible(reply: str) -> str:
    """Return the spoken text, without program source too."""
    return _PROGRAM.sub("\n", without_reasoning(reply)).strip()


def last_window(text: str) -> str:
    if len(text) <= WINDOW:
        return text
    # The cut may fall inside a number, whose last digits must not be read as a number.
    return text[-WINDOW:].lstrip("0123456789 ,.'_{}\\")
