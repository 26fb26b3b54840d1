"""The expressions of -m and -k: names, joined by `and`, `or`, `not` and brackets."""

import ast
import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from model_fixtures.errors import SetupError


def matches(expression: str, has: Callable[[str], bool]) -> bool:
    def holds(node: ast.expr) -> bool:
        match node:
            case ast.BoolOp(operator, parts):
                held = [holds(part) for part in parts]  # Any of them may be unreadable.
                return all(held) if isinstance(operator, ast.And) else any(held)
            case ast.UnaryOp(ast.Not(), operand):
                return not holds(operand)
            case ast.List([ast.Constant(str(name))]):
                return has(name)
        raise SyntaxError

    try:
        return not expression.strip() or holds(_parse(expression))
    except SyntaxError:
        raise SetupError(
            f"The selection {expression!r} cannot be read. Join names with `and`, `or` and `not`, "
            "as in 'multiplication or sum_of_sequence'."
        ) from None


def names_in(expression: str, *, negated_too: bool = False) -> list[str]:
    """An unreadable expression has no names, and whoever selects with it reports the fault."""

    def names(node: ast.AST) -> Iterator[str]:
        if isinstance(node, ast.Constant):
            yield str(node.value)
        elif negated_too or not isinstance(node, ast.UnaryOp):
            for child in ast.iter_child_nodes(node):
                yield from names(child)

    with suppress(SyntaxError):
        return list(names(_parse(expression)))
    return []


def _parse(expression: str) -> ast.expr:
    """Read it as Python, with each name as a list of one string, less any marker's arguments."""
    bare = re.sub(r"(\w)(?<!\bnot)\([^()]*=[^()]*\)", r"\1", expression)
    python = re.sub(
        r"[^\s()]+", lambda w: w[0] if w[0] in ("and", "or", "not") else repr([w[0]]), bare
    )
    return ast.parse(" ".join(python.split()), mode="eval").body
