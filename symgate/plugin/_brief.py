"""What every process that runs tests knows about the run, and what it tells the controller."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from model_fixtures import ModelError, Prompt, Reply
from symgate.gate._baseline import ModelInfo
from symgate.gate._tests import Scope
from symgate.runs._summary import Halt, Result
from symgate.settings._schema import Settings


@dataclass(frozen=True)
class Brief:
    run_id: str
    settings: Settings
    model: ModelInfo
    compared: bool
    replaying: bool
    earlier_tests: Sequence[str]
    """What the run that is resumed or replayed had selected."""


@dataclass(frozen=True)
class Selection:
    scopes: Sequence[Scope]
    test_names: Sequence[str]
    fault: str | None = None
    """What is wrong with it. The controller reports this, so that it is said once."""
    cut_pools: Sequence[str] = ()
    """Pooled tests that were selected without all their cases."""


class Engine(Protocol):
    """The engine itself, or a worker's link to it."""

    def select(self, selection: Selection) -> None: ...

    def result(self, scope: Scope) -> tuple[Result, Halt | None]: ...

    def ask(self, prompts: Sequence[Prompt], repeat: int) -> list[Reply | ModelError]: ...
