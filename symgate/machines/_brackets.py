"""A pushdown automaton for bracketed expressions modulo 10."""

import operator

from symgate.machines.steps import Steps

_OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul}


def evaluate(expression: str, steps: Steps) -> str | None:
    """Return None unless every operation has its own brackets, and every operand is one digit."""
    stack: list[int | str] = []
    for symbol in expression:
        if symbol in "0123456789":
            stack.append(int(symbol))
        elif symbol == ")":
            match stack[-4:]:
                case ["(", int(left), "+" | "-" | "*" as sign, int(right)]:
                    residue = steps.digit(_OPERATIONS[sign](left, right) % 10)
                    stack[-4:] = [residue]
                    steps.note(f"({left} {sign} {right}) mod 10 = {residue}")
                case _:
                    return None
        elif symbol != " ":
            stack.append(symbol)
    match stack:
        case [int(value)]:
            return str(value)
    return None
