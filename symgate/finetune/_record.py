"""`symgate-training.json`: what a tuned model was made from, and which levels it has seen."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from model_fixtures._errors import SetupError

FILE_NAME = "symgate-training.json"


class Schedule(BaseModel, frozen=True):
    epochs: int
    batch_size: int
    learning_rate: float
    rank: int
    seed: int


class Losses(BaseModel, frozen=True):
    before: float
    after: float


class TrainingRecord(BaseModel, frozen=True):
    format: Literal[1] = 1
    base: str
    trained: dict[str, list[int]]
    """With the levels that the base had seen, if it was tuned too."""
    examples: int
    schedule: Schedule
    validation_loss: Losses | None


def write_record(folder: Path, record: TrainingRecord) -> None:
    (folder / FILE_NAME).write_text(record.model_dump_json(indent=2) + "\n", encoding="utf-8")


def read_record(folder: Path) -> TrainingRecord | None:
    """None for a model that symgate did not tune."""
    path = folder / FILE_NAME
    if not path.is_file():
        return None
    try:
        return TrainingRecord.model_validate_json(path.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeDecodeError, ValidationError):
        raise SetupError(
            f"{path} is damaged, or from a newer symgate. Restore it, upgrade, or delete it."
        ) from None
