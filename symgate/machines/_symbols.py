"""The machines that read symbol by symbol: brackets, counting, copying, look-up and reversal."""

import operator
from string import ascii_lowercase

from symgate.machines.steps import Steps

_OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_SYMBOLS_PER_LINE = 10


def evaluate_mod_10(expression: str, steps: Steps) -> str | None:
    """Run a pushdown automaton. It takes only one-digit operands, with each operation bracketed."""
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


def count(register: str, string: str, steps: Steps) -> str:
    """Run a counter machine: a register holds the character, and a counter its matches."""
    counter = 0
    for start in range(0, len(string), _SYMBOLS_PER_LINE):
        symbols = []
        for symbol in string[start : start + _SYMBOLS_PER_LINE]:
            if steps.match(symbol == register):
                counter += 1
                symbols.append(f"[{symbol}]")
            else:
                symbols.append(symbol)
        steps.note(f"{' '.join(symbols)} -> {counter}")
    return str(counter)


def copy(number: str, steps: Steps) -> int:
    return int("".join(str(steps.digit(int(digit))) for digit in number))


def look_up(rows: list[str], key: str, steps: Steps) -> str | None:
    for place, row in enumerate(rows, 1):
        name, _, value = row.partition(" = ")
        if steps.match(name == key):
            steps.note(f"row {place} has the key")
            return str(copy(value, steps))
    return None


def reverse(letters: list[str], steps: Steps) -> str:
    """Push every letter, then pop them all. After a slip, a pop writes the next letter."""
    steps.note(f"push {len(letters)} letters")
    return " ".join(_pop(letter, steps) for letter in reversed(letters))


def _pop(letter: str, steps: Steps) -> str:
    if steps.match(True):
        return letter
    return ascii_lowercase[(ascii_lowercase.index(letter) + 1) % 26]
