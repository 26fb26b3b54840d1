"""A team's Jinja template, in which each column of a row is a variable."""

import json
from collections.abc import Mapping
from typing import Any

from jinja2 import StrictUndefined, TemplateSyntaxError, UndefinedError, meta
from jinja2.sandbox import ImmutableSandboxedEnvironment

from model_fixtures.errors import SetupError, described, nearest
from symgate.datasets._workbook import Unreadable
from symgate.text import one_line, storable


class _Environment(ImmutableSandboxedEnvironment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        """`order.items` means the row's field of that name, and not the method of every dict."""
        if isinstance(obj, dict) and attribute in obj:
            return obj[attribute]
        return super().getattr(obj, attribute)


def _as_text(value: object) -> object:
    if callable(value) and not isinstance(value, StrictUndefined):
        raise TypeError("it would write out a method. Add () to call it")
    if isinstance(value, dict | list | bool):
        return json.dumps(value, ensure_ascii=False)
    return "" if value is None else value


_ENVIRONMENT = _Environment(undefined=StrictUndefined, finalize=_as_text)


class Template:
    """What a cell holds is data: it is written out as it is, and never rendered."""

    def __init__(self, text: str, name: str) -> None:
        """`name` says where the text stands, in messages."""
        self.text, self.name = text, name
        try:
            self._template = _ENVIRONMENT.from_string(text)
        except TemplateSyntaxError as error:
            raise SetupError(
                f"{name}, line {error.lineno}: {str(error.message).rstrip('.')}. Mend the "
                "template. Put braces that are meant as text between {% raw %} and {% endraw %}."
            ) from None
        self.variables = sorted(meta.find_undeclared_variables(_ENVIRONMENT.parse(text)))

    def uses(self, column: str) -> bool:
        """One that takes the whole `row` may name a column as its key, or go through them all."""
        picks = "row[" in self.text or "row." in self.text.replace("row.items()", "")
        by_row = "row" in self.variables and (column in self.text or not picks)
        return column in self.variables or by_row

    def render(self, variables: Mapping[str, object]) -> str:
        """Raise ValueError with the cause and the fix."""
        for name, value in variables.items():
            if isinstance(value, Unreadable) and self.uses(name):
                raise ValueError(f"the cell under {name} {value.cause}")
        try:
            return storable(self._template.render(variables)).strip()
        except UndefinedError as error:
            unknown = next((name for name in self.variables if name not in variables), "")
            hint = f" {nearest(unknown, variables)}" if unknown else ""
            raise ValueError(
                f"in {self.name}, {one_line(str(error), 200)}.{hint} Where a value may be absent, "
                "write {{ name | default('') }}."
            ) from None
        except Exception as error:
            raise ValueError(
                f"{self.name} fails on it ({one_line(described(error), 200)}). Mend the row or the "
                "template. A table's cells are text, so a number needs `| int`."
            ) from None
