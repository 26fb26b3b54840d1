"""The part of a reply that is addressed to the reader."""

import re

WINDOW = 20_000
"""How many characters are read. Every later rule is thus bounded, whatever the reply's shape."""

_NAME = "(?:think|thinking|thought|reasoning|scratchpad|seed:think)"
_REASONING_TAG = re.compile(
    rf"<(?:{_NAME}>|\|begin_of_thought\|>|\|channel\|>analysis"
    rf"|(?P<close>/{_NAME}>|\|end_of_thought\|>|\|channel\|>final<\|message\|>))",
    re.IGNORECASE,
)
_OTHER_TAGS = {
    "[THINK]": "<think>",
    "[/THINK]": "</think>",
    "◁think▷": "<think>",
    "◁/think▷": "</think>",
}
_END_OF_TURN = re.compile(r"<(?:/s|eos|end_of_turn|\|(?:endoftext|im_end|eot_id|end|return)\|)>")
_PROGRAM = re.compile(r"```(?:python|py|javascript|js|java|cpp|c)\r?\n.*?(?:```|\Z)", re.DOTALL)
_UP_TO_LAST_DIGIT = re.compile(r".*\d", re.DOTALL)
_PART_OF_NUMBER = re.compile(r"[\d\s,.'_{}\\]*")
_LONG_SUM = re.compile(r"\+(?: ?\d++ ?\+){8,}+")
_LONG_LIST = re.compile(r",(?: \d++,){8,}+")


def visible(reply: str) -> str:
    """The reply without reasoning blocks, program source and what follows the end of the turn."""
    text = _END_OF_TURN.split(_without_reasoning(reply), maxsplit=1)[0]
    return _PROGRAM.sub("\n", text).strip()


def last_window(text: str) -> str:
    """The end of a long text, not counting a long tail without digits."""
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
    """Without the middle terms of long sums and lists, which are slow to read and state nothing."""
    return _LONG_LIST.sub(", 0,", _LONG_SUM.sub("+", text))


def _without_reasoning(reply: str) -> str:
    for spelling, usual in _OTHER_TAGS.items():
        reply = reply.replace(spelling, usual)
    kept: list[str] = []
    start, inside = 0, False
    for tag in _REASONING_TAG.finditer(reply):
        if tag["close"] and not inside:
            kept.clear()  # The chat template opened the block, so all so far was reasoning.
        elif not inside:
            kept.append(reply[start : tag.start()])
        start, inside = tag.end(), not tag["close"]
    if not inside:
        kept.append(reply[start:])
    return "\n".join(kept)
