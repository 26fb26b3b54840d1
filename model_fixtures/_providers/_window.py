"""Fits the token limit into a context window, beside a prompt that only the server can count."""

import json
import re

from model_fixtures._features import chat_tools
from model_fixtures.messages import Prompt

_TEMPLATE_TOKENS = 64
_INSTRUCTION_TOKENS = 512
"""A server adds its own words on how to call tools, or to follow a schema."""
_SMALLEST_TRY = 16

# The wordings of OpenAI, Anthropic, Gemini, vLLM, SGLang, TGI, llama.cpp, Bedrock and others.
_OVERFLOW = re.compile(
    r"context[ _](length|window|limit|size)|max_model_len|maximum (model|prompt|input) length"
    r"|(prompt|input) (is |was )?too long|too many input tokens|range of input length"
    r"|kv.cache (is )?full|(space|slot) in (the )?kv.cache"
    r"|input token count.{0,40}exceeds|`inputs` (tokens \+|must have less)"
    r"|reduce the length of the messages",
    re.IGNORECASE,
)
_WINDOW = re.compile(
    r"(?:context length (?:is only|is|of)|max_model_len=(?:\w+=)?|must be <=|\d+ \+ \d+ >) ?(\d+)"
)
_PROMPT_TOKENS = re.compile(
    r"(\d+) (?:in the messages|in your prompt|input tokens|tokens from the input|`inputs` tokens"
    r"|of text input|\+ \d+ >)|resulted in (\d+) tokens"
)
_TOOL_TOKENS = re.compile(r"(\d+) (?:in the (?:functions|tools)|of tool input)")
_BLAMES_LIMIT = re.compile(r"max_\w*tokens|completion|output tokens")


def is_overflow(body: str) -> bool:
    return bool(_OVERFLOW.search(body[:20_000]))


def is_full_cache(message: str) -> bool:
    """Recognise llama.cpp's words, under whatever status a gateway passes them on."""
    return bool(re.search(r"context size has been exceeded|kv.cache", message, re.IGNORECASE))


def names_window(message: str) -> bool:
    return is_overflow(message) and bool(_WINDOW.search(message))


class Window:
    def __init__(self, size: int | None) -> None:
        self.size = size
        self.smallest_limit: int | None = None
        """No limit has been clipped further than this."""
        self._room: dict[Prompt, int] = {}

    def limit_for(self, prompt: Prompt, wanted: int) -> int:
        limit = min(wanted, self._room.get(prompt) or self._guess(prompt) or wanted)
        if limit < wanted:
            self.smallest_limit = min(limit, self.smallest_limit or limit)
        return limit

    def shrink(self, prompt: Prompt, sent: int, message: str) -> bool:
        """Learn from an overflow. Return False if the prompt itself is too long."""
        size, counted = _WINDOW.search(message), _PROMPT_TOKENS.search(message)
        tokens = int(counted[1] or counted[2]) if counted else 0
        if tokens and (of_tools := _TOOL_TOKENS.search(message)):
            tokens += int(of_tools[1])
        if size:
            self.size = int(size[1])
            if tokens >= self.size:
                return False
        # vLLM stops counting at the first token that does not fit.
        if size and tokens and tokens + sent != int(size[1]) + 1:
            room = int(size[1]) - tokens
        elif size and (guess := self._guess(prompt)) and guess < sent:
            room = guess
        elif _BLAMES_LIMIT.search(message) and sent > _SMALLEST_TRY:
            room = sent // 4
        else:
            return False
        if room < sent:
            self._room[prompt] = room
        return True

    def widen(self, prompt: Prompt, sent: int, input_tokens: int | None) -> bool:
        """Learn from a reply that a clipped limit cut off. Return whether there is more room."""
        if not (self.size and input_tokens) or self.size - input_tokens <= sent + 1:
            return False
        # Some servers keep one token back.
        self._room[prompt] = self.size - input_tokens - 1
        return True

    def _guess(self, prompt: Prompt) -> int | None:
        """No token is shorter than a byte, so this much room is safe unless the prompt is long."""
        if self.size is None:
            return None
        longest = len(prompt.joined.encode(errors="replace")) + _TEMPLATE_TOKENS
        if prompt.features:
            longest += len(json.dumps([prompt.schema, chat_tools(prompt)])) + _INSTRUCTION_TOKENS
        return max(self.size - longest, self.size // 8, 1)
