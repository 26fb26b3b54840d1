"""Chat JSONL: one example a line."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, Field, field_validator

from model_fixtures.messages import Prompt
from symgate.files import read_text, write_text
from symgate.json_text import in_shape, json_lines
from symgate.text import storable

TRAIN_FILE = "train.jsonl"
VALIDATION_FILE = "validation.jsonl"
_MOST_BYTES = 10**9
_FORM = (
    '{"messages": [{"role": "user", "content": "..."}, {"role": "assistant", "content": "..."}]}'
)


class Message(BaseModel, frozen=True):
    role: Literal["system", "user", "assistant"]
    content: Annotated[str, AfterValidator(storable)]


class Example(BaseModel, frozen=True):
    messages: tuple[Message, ...]
    task: str | None = None
    level: int | None = Field(default=None, ge=1)

    @field_validator("messages")
    @classmethod
    def _one_exchange(cls, messages: tuple[Message, ...]) -> tuple[Message, ...]:
        roles = [message.role for message in messages]
        if roles not in (["user", "assistant"], ["system", "user", "assistant"]):
            raise ValueError("the roles must be system (optional), user, assistant")
        if not all(message.content.strip() for message in messages[-2:]):
            raise ValueError("the question or the reply is empty")
        return messages

    @classmethod
    def of(cls, prompt: Prompt, reply: str, task: str, level: int) -> Self:
        messages = (
            Message(role="system", content=prompt.system),
            Message(role="user", content=prompt.user),
            Message(role="assistant", content=reply),
        )
        return cls(messages=messages, task=task, level=level)

    @property
    def prompt(self) -> Prompt:
        *system, user, _ = self.messages
        return Prompt(user.content, system[0].content if system else "")

    @property
    def reply(self) -> str:
        return self.messages[-1].content


def write_examples(path: Path, examples: Iterable[Example]) -> None:
    write_text(path, "".join(f"{example.model_dump_json()}\n" for example in examples))


def read_examples(path: Path) -> list[Example]:
    # Not splitlines(), which also splits at separators that JSON allows inside a string.
    lines = read_text(path, "training file", _MOST_BYTES).split("\n")
    fix = f"Each line must be like {_FORM}."
    rows = json_lines(lines, str(path), fix)
    return [in_shape(Example, row, f"{path}, {place}", fix) for place, row in rows]
