"""The `model` fixture, through which any test reaches the run's model."""

from collections.abc import Iterable, Sequence
from typing import Protocol

import pytest

from model_fixtures.errors import ModelError
from model_fixtures.messages import Prompt, Reply


class PromptAsker(Protocol):
    def ask(self, prompts: Sequence[Prompt], repeat: int) -> list[Reply | ModelError]: ...


class Model:
    """The model is asked within the run's limits, caps and retries. The run stores each reply."""

    def __init__(self, engine: PromptAsker) -> None:
        self._engine = engine

    def ask(self, prompt: Prompt | str, *, repeat: int = 0) -> Reply:
        """Return a reply or raise ModelError. A run buys a prompt once for each `repeat`."""
        return self.ask_all([prompt], repeat=repeat)[0]

    def ask_all(self, prompts: Iterable[Prompt | str], *, repeat: int = 0) -> list[Reply]:
        """Do as `ask` does, for all the prompts at once."""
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
    """Give a test the model that --model names."""
    return Model(_symgate_engine)
