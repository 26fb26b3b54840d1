"""Rules and observations for tests of the gate, with no run behind them."""

from functools import cache

from symgate.gate.observations import CaseObservations, Observations
from symgate.gate.problem_sets import first
from symgate.gate.rules import Rules
from symgate.gate.scopes import all_scopes
from symgate.grading.outcome import Outcome
from symgate.tasks.item import Item, generated_key


@cache
def items_of(case, size):
    return tuple(Item(generated_key(case.level, number), "00") for number in range(size))


def rules_for(levels, sizes, scopes=None, **rules):
    items = {case: items_of(case, size) for case, size in sizes.items()}
    return Rules(items, all_scopes(levels) if scopes is None else scopes, levels, **rules)


def observed(sizes, solved):
    """Every problem has a reply, and those that are not solved are wrong. None stays None."""
    if solved is None:
        return None
    found = Observations({case: CaseObservations(items_of(case, n)) for case, n in sizes.items()})
    for case, size in sizes.items():
        found[case].mark(Outcome.CORRECT, solved[case] & first(size))
        found[case].mark(Outcome.WRONG, first(size) & ~solved[case])
    return found
