"""The base of all values that are written to a file."""

from typing import Self

from pydantic import BaseModel, ConfigDict


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    def replace(self, **changes: object) -> Self:
        return self.model_copy(update=changes)
