"""Tell from a server's token counts that it cut a prompt short, as Ollama does with no error.

Tokenisers differ severalfold, so a low count alone proves little. A count is set against what this
server counted for like prompts, and against the pieces that real tokenisers do not join. A small
shortfall is enough only at a count that looks like a cut: a usual size of window, or one that
stays the same while prompts grow.
"""

import re
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

from model_fixtures.messages import Prompt
from model_fixtures.windows import RAISE_THE_WINDOW, SMALLEST_WINDOW, is_window

_PIECE = re.compile(r"[^\w\s]+[^\W\d]*|[^\W\d]+|\d+")
_DIGITS = frozenset("0123456789")
_TEMPLATE_WORD_COUNTS = range(9)
_MAX_CHARACTERS_PER_TOKEN = 6
# A count under this share of what was expected is a cut.
_SHARE_AT_A_WINDOW = 0.9
_SHARE_WITH_A_RATE = 0.6
_SHARE_ALWAYS = 0.2


class _Counted(NamedTuple):
    characters: int
    tokens: int


@dataclass
class _Range:
    """A range holds the counts of uncut prompts with one alphabet, and all else the same."""

    shortest: _Counted
    longest: _Counted
    lowest_rate: float = inf

    def add(self, seen: _Counted) -> None:
        self.shortest, self.longest = min(self.shortest, seen), max(self.longest, seen)
        self.lowest_rate = min(self.lowest_rate, seen.tokens / max(1, seen.characters))

    @property
    def rate(self) -> float | None:
        """Return tokens a character, once two lengths set it apart from the fixed overhead."""
        short, long = self.shortest, self.longest
        if long.characters <= 1.5 * short.characters:
            return None
        slope = (long.tokens - short.tokens) / (long.characters - short.characters)
        return min(slope, self.lowest_rate)

    def is_outgrown_by(self, characters: int) -> bool:
        return characters > 1.25 * self.longest.characters + SMALLEST_WINDOW


class PromptCuts:
    """Only the user's prompt is measured: a system prompt may be cached, and so not counted."""

    def __init__(self) -> None:
        self._ranges: dict[int, _Range] = {}
        self._cut_to: set[int] = set()
        self._tokens_per_piece = 1.0
        """This is less than 1 on a server that only estimates its counts."""

    def was_cut(self, prompt: Prompt, tokens: int, cached: int) -> bool:
        """Judge a prompt and learn from it. `cached` tokens may or may not be among `tokens`."""
        seen = _Counted(len(prompt.user), tokens)
        beside = (prompt.system, prompt.history, prompt.tools, repr(prompt.schema))
        kind = hash((*beside, _DIGITS.union(prompt.user)))
        like = self._ranges.get(kind)
        may_be_cut = SMALLEST_WINDOW <= tokens < len(prompt.user) + len(prompt.system)
        if may_be_cut and self._falls_short(prompt, tokens, cached, like):
            self._cut_to.add(tokens)
            return True
        if like is None or seen.characters > like.longest.characters:
            per_piece = tokens / max(1, _pieces(prompt.user))
            self._tokens_per_piece = min(self._tokens_per_piece, per_piece)
        self._ranges.setdefault(kind, _Range(seen, seen)).add(seen)
        return False

    def may_be_window(self, prompt: Prompt, tokens: int) -> bool:
        return tokens < len(prompt.joined) and is_window(tokens)

    def _falls_short(self, prompt: Prompt, tokens: int, cached: int, like: _Range | None) -> bool:
        text, most, rate = prompt.user, tokens + cached, like.rate if like else None
        at_a_window = tokens in self._cut_to or is_window(tokens)
        as_longest = like is not None and tokens == like.longest.tokens
        if like and as_longest and like.is_outgrown_by(len(text)):
            # Only a count of words can stay the same, while one long word grows.
            return not cached and bool(rate or at_a_window or _pieces(text) > tokens)
        # The longest of a range may have been cut too, before that could be seen.
        if tokens in self._cut_to and (as_longest or rate is None):
            return True
        if rate is not None and at_a_window:
            return most < _SHARE_AT_A_WINDOW * rate * len(text)
        if rate is not None:
            return most < _SHARE_WITH_A_RATE * rate * len(text) and most < _pieces(text)
        if tokens - len(prompt.joined.split()) in _TEMPLATE_WORD_COUNTS:
            return False  # Some gateways count words.
        # Whether it tokenises or estimates, a server counts no fewer than this.
        fewest = min(len(text.split()), len(text) / _MAX_CHARACTERS_PER_TOKEN)
        if at_a_window and most < _SHARE_AT_A_WINDOW * fewest:
            return True
        share = _SHARE_AT_A_WINDOW * self._tokens_per_piece if at_a_window else _SHARE_ALWAYS
        # Counting the pieces takes time, and there are no more of them than characters.
        return most < share * len(text) and most < share * _pieces(text)


def cut_detail(tokens: int) -> str:
    return f"The server seems to have cut the prompt to {tokens:,} tokens. {RAISE_THE_WINDOW}"


def _pieces(text: str) -> int:
    return len(_PIECE.findall(text))
