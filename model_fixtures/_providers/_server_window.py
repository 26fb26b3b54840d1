"""Ask Ollama or llama.cpp for its context window, since each may answer 200 when that runs out.

Ollama drops part of a prompt that is too long, and again when a reply outgrows the window.
llama.cpp ends the reply there, and its Responses API calls that complete. Token counts can only
suggest any of this. With the size of the window they prove it.
"""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace

from model_fixtures._providers._prompt_cuts import cut_detail
from model_fixtures._providers._wire import Json, as_count, as_dict, as_dicts, as_str
from model_fixtures.errors import ModelError
from model_fixtures.messages import Reply, Stop
from model_fixtures.windows import is_window

_LOOKUP_SECONDS = 30
_LLAMA_CPP_STEP = 256  # It rounds its window up to a multiple of this.


class ServerWindow:
    """Only a reply that points to one of the two prompts a look-up, so others seldom see one."""

    def __init__(self, model_id: str, base_url: str, get: Callable[[str], Awaitable[Json]]) -> None:
        self._names = (model_id.lower(), f"{model_id.lower()}:latest")
        self._root, self._get = base_url.removesuffix("/v1"), get
        self._is_ollama = False
        self._answers: dict[str, Json] = {}
        self._asking = asyncio.Lock()

    async def checked(self, reply: Reply, body: Json, limit: int) -> Reply:
        """Mark the reply if the window ran out. `limit` is the token limit that was sent."""
        self._is_ollama = self._is_ollama or reply.fingerprint == "fp_ollama"
        read, written = reply.input_tokens, reply.output_tokens or 0
        if not read or reply.stop not in (Stop.DONE, Stop.TOKEN_LIMIT):
            return reply
        if (detail := await self._ollama_overflow(read, written)) and reply.stop is Stop.DONE:
            return replace(reply, stop=Stop.PROMPT_CUT, detail=detail)
        # The Responses API is the one whose stop reason cannot be trusted.
        if not detail and written < limit and (reply.stop is Stop.TOKEN_LIMIT or "output" in body):
            detail = await self._llama_cpp_overflow(read + written)
        return replace(reply, stop=Stop.CONTEXT_WINDOW, detail=detail) if detail else reply

    async def _ollama_overflow(self, read: int, written: int) -> str | None:
        if not (self._is_ollama or is_window(read)):
            return None
        loaded = as_dicts((await self._get_once("/api/ps")).get("models"))
        ours = next(
            (model for model in loaded if as_str(model.get("name")).lower() in self._names), {}
        )
        if not (size := as_count(ours.get("context_length"))):
            return None
        self._is_ollama = True
        # A count above the window shows that the model has been loaded again with a larger one.
        if read >= size:
            return cut_detail(read) if read == size else None
        # The last token of a reply is never read back, and so needs no room.
        if read + written - 1 <= size:
            return None
        return (
            f"The reply outgrew the server's context window of {size:,} tokens, and the server "
            "dropped part of the prompt to go on. Raise OLLAMA_CONTEXT_LENGTH or the model's "
            "num_ctx."
        )

    async def _llama_cpp_overflow(self, total: int) -> str | None:
        if total % _LLAMA_CPP_STEP:
            return None
        settings = as_dict((await self._get_once("/props")).get("default_generation_settings"))
        if total != settings.get("n_ctx"):
            return None
        return (
            f"The reply stopped at the end of the server's context window of {total:,} tokens. "
            "Raise llama.cpp's --ctx-size."
        )

    async def _get_once(self, path: str) -> Json:
        """Return {} if the server gives no answer, so that only the token counts decide."""
        async with self._asking:
            if path not in self._answers:
                try:
                    async with asyncio.timeout(_LOOKUP_SECONDS):
                        self._answers[path] = await self._get(self._root + path)
                except (ModelError, TimeoutError):
                    self._answers[path] = {}
            return self._answers[path]
