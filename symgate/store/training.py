"""`symgate-training.json`: what a tuned model was made from, and which levels it has seen."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from model_fixtures.errors import SetupError
from symgate.files import read_text, write_text

FILE_NAME = "symgate-training.json"


class TrainingSchedule(BaseModel, frozen=True):
    epochs: int
    batch_size: int
    learning_rate: float
    rank: int
    seed: int


class Losses(BaseModel, frozen=True):
    before: float
    after: float


class Training(BaseModel, frozen=True):
    base: str
    trained: dict[str, list[int]]
    """The levels include those that the base had seen, if it was tuned too."""


class TrainingRecord(Training, frozen=True):
    format: Literal[1] = 1
    examples: int
    schedule: TrainingSchedule
    validation_loss: Losses | None

    def write(self, folder: Path) -> None:
        write_text(folder / FILE_NAME, self.model_dump_json(indent=2) + "\n")


def read_record(folder: Path) -> TrainingRecord | None:
    """A model that symgate did not tune has no record."""
    path = folder / FILE_NAME
    if not path.is_file():
        return None
    try:
        return TrainingRecord.model_validate_json(read_text(path, "training record", 10**6))
    except ValidationError:
        raise SetupError(
            f"{path} is damaged, or from a newer symgate. Restore it, upgrade, or delete it."
        ) from None
