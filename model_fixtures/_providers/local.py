"""A model that runs in this process, through transformers."""

import asyncio
from typing import Any

import torch
from pydantic import JsonValue

from model_fixtures._features import check_sendable
from model_fixtures._traits import REASONING_TOKENS
from model_fixtures.client import ModelFacts
from model_fixtures.errors import ErrorKind, ModelError, SetupError
from model_fixtures.local.batching import choose_batch, measure_capacity
from model_fixtures.local.chat import ChatFormat, Decoded
from model_fixtures.local.decoding import Decoding
from model_fixtures.local.loading import load, quietly
from model_fixtures.local.rows import BatchRow
from model_fixtures.local.threads import Threads
from model_fixtures.local.worker import Worker
from model_fixtures.messages import Feature, Prompt, Reply, Stop, ToolCall
from model_fixtures.options import LocalOptions
from model_fixtures.spec import ModelSpec


class LocalClient:
    def __init__(self, spec: ModelSpec) -> None:
        options = LocalOptions.model_validate(spec.options.model_dump())
        threads = Threads()
        with quietly(), threads.starting_with_one():
            loaded = load(spec.id, options)
            threads.adjust()
            model = loaded.model
            try:
                self._chat = ChatFormat(loaded.tokenizer, options)
                decoding = Decoding.of(model, loaded.tokenizer, options.temperature)
                with torch.inference_mode():
                    batching, batch = choose_batch(model, loaded.tokenizer, decoding)
            except SetupError:
                raise
            except Exception as error:
                raise SetupError(
                    f"{spec.id} loads, but cannot generate text ({type(error).__name__}: {error}). "
                    "Check that its tokenizer belongs to it, or try another dtype or device."
                ) from error
        self._served_model = loaded.served_model
        self._cannot_send: dict[Feature, str] = {
            "schema": "A local model has no way to be given a JSON schema apart from its prompt."
        }
        if reason := self._chat.why_no_tools():
            self._cannot_send["tools"] = reason
        self._max_tokens = spec.max_tokens
        if self._chat.reasons and spec.max_tokens_is_default:
            self._max_tokens = max(spec.max_tokens, REASONING_TOKENS)
        self._window = options.context_window or _context_window(model.config)
        self._shares_window = not model.config.is_encoder_decoder
        self._vocabulary = model.get_input_embeddings().num_embeddings
        self._parameters = model.num_parameters()
        self._end_tokens = decoding.end_tokens
        self._capacity = measure_capacity(model, options.batch_size)
        self._sent: dict[str, JsonValue] = {
            "device": ",".join(sorted({str(p.device) for p in model.parameters()})),
            "dtype": str(model.dtype).removeprefix("torch."),
            "batching": batching.value,
            "temperature": options.temperature,
            "repetition_penalty": decoding.repetition_penalty,
            **decoding.rules,
            "max_tokens": self._max_tokens,
            "context_window": self._window,
            "chat_template": self._chat.templated,
            "system_role": self._chat.system_role,
            "thinking": self._chat.reasons,
        }
        self._worker = Worker(model, batch, self._capacity)

    @property
    def facts(self) -> ModelFacts:
        return ModelFacts(
            sent={**self._sent, "batch_size": self._capacity.rows},
            parameters=self._parameters,
            # A second batch in the queue, so that a place is filled as soon as it is free.
            preferred_concurrency=2 * self._capacity.rows,
            cannot_send=self._cannot_send,
        )

    async def ask(self, prompt: Prompt) -> Reply:
        check_sendable(prompt, self._cannot_send)
        tokens = self._encode(prompt)
        start = "\n".join([prompt.system, *(tool.name for tool in prompt.tools)])
        row = BatchRow(tokens, self._limit(len(tokens)), start)
        if not self._chat.templated:
            row.has_moved_on = lambda reply: self._decode(reply, prompt).moved_on
        ended = False
        if row.limit > 0:
            self._worker.submit(row)
            ended = await asyncio.wrap_future(row.ended)

        text, reasoning, moved_on = self._decode(row.reply, prompt)
        calls: tuple[ToolCall, ...] = ()
        if prompt.tools and (found := self._chat.calls_in(row.reply, prompt, tokens)):
            text, calls = found
        if ended or moved_on:
            stop, detail = Stop.DONE, ""
        elif row.limit >= self._max_tokens:
            stop, detail = Stop.TOKEN_LIMIT, ""
        else:
            stop = Stop.CONTEXT_WINDOW
            detail = (
                f"The prompt takes {len(tokens)} tokens, and the context window of "
                f"{self._window} leaves {row.limit} for the reply."
            )
        return Reply(
            text,
            stop,
            reasoning=reasoning,
            tool_calls=calls,
            detail=detail,
            input_tokens=len(tokens),
            output_tokens=len(row.reply),
            served_model=self._served_model,
            token_probabilities=tuple(
                (self._chat.token_text(token), probability)
                for token, probability in zip(row.reply, row.probabilities, strict=False)
            ),
            seconds=row.seconds,
        )

    async def close(self) -> None:
        await asyncio.to_thread(self._worker.stop)

    def _encode(self, prompt: Prompt) -> list[int]:
        """Refuse here what would otherwise fail the whole batch."""
        try:
            tokens = self._chat.encode(prompt)
        except Exception as error:
            message = f"The tokenizer cannot read the prompt: {error}"
            raise ModelError(ErrorKind.REJECTED, message) from error
        if not tokens:
            raise ModelError(ErrorKind.REJECTED, "The prompt is empty.")
        if max(tokens) >= self._vocabulary:
            message = f"The prompt holds token {max(tokens)}, which only the tokenizer knows."
            raise ModelError(ErrorKind.REJECTED, message)
        return tokens

    def _decode(self, reply: list[int], prompt: Prompt) -> Decoded:
        return self._chat.decode([t for t in reply if t not in self._end_tokens], prompt.user)

    def _limit(self, prompt_tokens: int) -> int:
        if self._window is None:
            return self._max_tokens
        if prompt_tokens > self._window:
            return 0
        # A separate decoder has a window of its own, which begins with one start token.
        return min(self._max_tokens, self._window - (prompt_tokens if self._shares_window else 1))


def _context_window(config: Any) -> int | None:
    """Return None for a model with no last position, such as T5, Bloom or Mamba."""
    text = config.get_text_config(decoder=True)
    sizes = (getattr(text, name, None) for name in ("max_position_embeddings", "max_seq_len"))
    return next((size for size in sizes if isinstance(size, int) and size > 0), None)
