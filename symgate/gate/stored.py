"""The base of all values that are written to a file."""

from typing import Self

from pydantic import BaseModel, ConfigDict


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    def replace(self, **changes: object) -> Self:
        copy = self.model_copy(update=changes)
        for cached in vars(copy).keys() - type(self).model_fields.keys():
            del vars(copy)[cached]
        return copy


def is_none(value: object) -> bool:
    """With this as its `exclude_if`, a field is written only where it has a value."""
    return value is None
