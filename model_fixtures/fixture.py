"""The `model` fixture, through which any test reaches the run's model."""

from collections.abc import Iterable, Sequence
from typing import Protocol

import pytest

from model_fixtures.errors import ModelError
from model_fixtures.messages import Prompt, Reply


class PromptAsker(Protocol):
    def ask(self, prompts: Sequence[Prompt], repeat: int) -> list[Reply | ModelError]: ...


class Model:
    """Asks within the run's limits, caps and retries, and stores each reply in the run."""

    def __init__(self, engine: PromptAsker) -> None:
        self._engine = engine

    def ask(self, prompt: Prompt | str, *, repeat: int = 0) -> Reply:
        """A run buys a prompt once for each value of `repeat`. Raises ModelError for no reply."""
        return self.ask_all([prompt], repeat=repeat)[0]

    def ask_all(self, prompts: Iterable[Prompt | str], *, repeat: int = 0) -> list[Reply]:
        """Like `ask`, all at once."""
        if isinstance(prompts, str):
            raise TypeError("ask_all takes a list of prompts; for one, use ask")
        asked = [Prompt(prompt) if isinstance(prompt, str) else prompt for prompt in prompts]
        if not all(isinstance(prompt, Prompt) for prompt in asked):
            raise TypeError("a prompt is a str or a model_fixtures.Prompt")
        replies = []
        for answer in self._engine.ask(asked, repeat):
            if isinstance(answer, ModelError):
                raise answer
            replies.append(answer)
        return replies


@pytest.fixture
def model(_symgate_engine: PromptAsker) -> Model:
    """The model that --model names."""
    return Model(_symgate_engine)
