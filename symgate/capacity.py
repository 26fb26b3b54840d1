"""The bits that a task takes as memorised tuples of input and answer, and as a machine.

The formulas are the paper's, reconstructed from a damaged text: see docs/machines.md.
Sizes are Decimals, since 10^D overflows a float long before a task's highest level.
"""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from decimal import MAX_EMAX, Context, Decimal, localcontext
from math import inf, log2

BITS_A_PARAMETER = 2
_LARGEST_TERM = 99
_LETTERS = 52
_DIGIT_BITS = Decimal.from_float(log2(10))
_LETTER_BITS = Decimal.from_float(log2(_LETTERS))
_WIDE = Context(prec=40, Emax=MAX_EMAX)

_Bits = Callable[[int], Decimal]


def _digits(number: int) -> int:
    return len(str(number))


def _sum_tuples(terms: int) -> Decimal:
    largest = _LARGEST_TERM * terms
    return Decimal(largest * (largest + 1)) / 4 * (3 * _digits(largest) - 2) * _DIGIT_BITS


def _product_tuples(digits: int) -> Decimal:
    return 2 * digits * Decimal(10) ** digits * _DIGIT_BITS


def _product_machine(digits: int) -> Decimal:
    return Decimal(log2(6)) + 2 * digits * _DIGIT_BITS


def _string_tuples(length: int) -> Decimal:
    entry = (length + 1) * _LETTER_BITS + _digits(length) * _DIGIT_BITS
    return Decimal(_LETTERS) ** (length + 1) * entry


def _reduced_counting_tuples(length: int) -> Decimal:
    matching = length + (length + 1) * _LETTER_BITS
    return matching + 2 * length * (1 + 2 * _digits(length) * _DIGIT_BITS)


def _counting_machine(length: int) -> Decimal:
    return Decimal(log2(3)) + _LETTER_BITS + _digits(length) * _DIGIT_BITS


@dataclass(frozen=True)
class Bound:
    task: str
    tuple_bits: _Bits
    machine_bits: _Bits | None
    """The paper's formula for one machine is lost."""
    form: str = ""
    """A task that can be memorised in two ways has a name for each."""

    def largest_level(self, parameters: float) -> int:
        """Return the highest level whose tuples all fit, or 0."""
        if not 0 <= parameters < inf:
            raise ValueError(f"A model cannot have {parameters} parameters.")
        room = Decimal.from_float(parameters)
        too_large = 1
        while self.tuple_parameters(too_large) <= room:
            too_large *= 2
        return bisect_right(range(1, too_large), room, key=self.tuple_parameters)

    def tuple_parameters(self, level: int) -> Decimal:
        return _parameters(self.tuple_bits, level)

    def machine_parameters(self, level: int) -> Decimal | None:
        return _parameters(self.machine_bits, level) if self.machine_bits else None


def _parameters(bits: _Bits, level: int) -> Decimal:
    with localcontext(_WIDE):
        return bits(level) / BITS_A_PARAMETER


# A task's first row is the one that the paper's Table 1 uses.
BOUNDS = (
    Bound("sum_of_sequence", _sum_tuples, None),
    Bound("multiplication", _product_tuples, _product_machine),
    Bound("symbolic_counting", _reduced_counting_tuples, _counting_machine, "matching and adding"),
    Bound("symbolic_counting", _string_tuples, _counting_machine, "whole strings"),
)


def memorised_level(task_name: str, parameters: float) -> int | None:
    """Return None for a task with no formula, and for a model too small for any level."""
    for bound in BOUNDS:
        if bound.task == task_name:
            return bound.largest_level(parameters) or None
    return None
