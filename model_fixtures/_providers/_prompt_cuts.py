"""Tell from a server's token counts that it cut a prompt short, as Ollama does with no error.

A cut only renames a miss. It never changes a score, and never has a problem asked again.
"""

import re
from dataclasses import replace
from typing import NamedTuple

from model_fixtures.messages import Prompt, transcript
from model_fixtures.windows import RAISE_THE_WINDOW, SMALLEST_WINDOW, is_window

_PIECE = re.compile(r"[^\w\s]+[^\W\d]*|[^\W\d]+|\d+")
"""No real tokeniser joins two of these."""
_MOST_CHARACTERS_A_TOKEN = 6
_MARGIN = 0.9
_TEMPLATE_WORDS = range(9)


class _Size(NamedTuple):
    tokens: int
    pieces: int


class PromptCuts:
    """The system prompt is not measured, since it may be cached, and so not counted."""

    def __init__(self) -> None:
        self.most_tokens = 0
        self._tokens_a_piece = 1.0
        """This is less than 1 on a server that only estimates its counts."""
        self._spans: dict[Prompt, tuple[_Size, _Size]] = {}
        """Prompts that differ only in their question share these two uncut sizes: the smallest,
        which bounds the template's tokens, and the one with the fewest tokens a piece."""

    def was_cut(self, prompt: Prompt, tokens: int) -> bool:
        """Judge a prompt, and learn from it."""
        text, kind = transcript(prompt), replace(prompt, user="", history=())
        size = _Size(tokens, max(1, len(_PIECE.findall(text))))
        small, lean = self._spans.get(kind, (size, size))
        # Whether it tokenises, counts words or estimates, a server counts no fewer than this.
        fewest = min(len(text.split()), len(text) / _MOST_CHARACTERS_A_TOKEN)
        rate = (lean.tokens - small.tokens) / lean.pieces
        counts_words = tokens - len(prompt.joined.split()) in _TEMPLATE_WORDS
        if is_window(tokens, self.most_tokens) and not counts_words:
            fewest = max(fewest, max(rate, self._tokens_a_piece) * size.pieces)
        elif rate > 1:
            fewest = max(fewest, size.pieces)
        # Ollama drops a conversation's turns whole, and then any count may be left.
        may_be_cut = max(tokens, len(text) - len(prompt.user)) >= SMALLEST_WINDOW
        if may_be_cut and tokens < _MARGIN * fewest:
            return True
        self.most_tokens = max(self.most_tokens, tokens)
        self._tokens_a_piece = min(self._tokens_a_piece, tokens / size.pieces)
        self._spans[kind] = min(small, size), min(lean, size, key=lambda s: s.tokens / s.pieces)
        return False


def cut_detail(tokens: int) -> str:
    return f"The server seems to have cut the prompt to {tokens:,} tokens. {RAISE_THE_WINDOW}"
