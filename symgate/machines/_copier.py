"""Machines that move symbols without doing sums on them: look up, reverse and copy."""

from string import ascii_lowercase

from symgate.machines.steps import Steps


def copy(number: str, steps: Steps) -> int:
    return int("".join(str(steps.digit(int(digit))) for digit in number))


def look_up(rows: list[str], key: str, steps: Steps) -> str | None:
    """Pass down the table once, comparing each row's key."""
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
