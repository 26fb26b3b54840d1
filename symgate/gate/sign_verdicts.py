"""Each sign's verdict, from each data set and the tasks apart, and from all of them together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from symgate.gate.rules import Rules
from symgate.gate.signs import CaseReadings, Gap, Readings, Shift, Sign, measure
from symgate.gate.verdict import Status
from symgate.tasks.task import Case

THE_TASKS = "the generated tasks"


@dataclass(frozen=True)
class SignVerdict:
    sign: Sign
    status: Status
    found: Shift | Gap
    moved_in: Sequence[str]
    """Where several parts of the run were measured, it moved in these. `found` is the first's."""
    is_change: bool
    missing: int
    """So many of the problems that it should rest on have no reply."""


def judge_sign(
    sign: Sign, rules: Rules, readings: Mapping[Case, CaseReadings], missing: int
) -> SignVerdict:
    """Where the team asked for a difference, finding one is no finding, and is only shown."""
    held = {case: own for case, own in readings.items() if rules.holds_to_signs(case.task)}
    found, moved_in = _measure_apart(sign, rules, held or readings)
    may_differ = not held or (rules.same_model and sign is Sign.SERVED_MODEL)
    if may_differ or isinstance(found, Gap):
        status, is_change = Status.XFAILED, False
    elif found.moved:
        status, is_change = Status.FAILED if rules.fails_on_change else Status.XFAILED, True
    else:
        status, is_change = Status.PASSED, False
    if missing and not is_change:
        status = Status.ERROR
    return SignVerdict(sign, status, found, moved_in, is_change, missing)


def _measure_apart(
    sign: Sign, rules: Rules, readings: Mapping[Case, CaseReadings]
) -> tuple[Shift | Gap, list[str]]:
    """Many short replies would hide a change in a few long ones, so each part has its own test.

    The whole has one too, for parts that are too small. The shares of alpha ignore the selection.
    """
    tests = len(rules.groups) + 2 if rules.groups else 1

    def measured(part: Readings) -> Shift | Gap:
        return measure(sign, part, rules.alpha / len(Sign) / tests, is_greedy=rules.is_greedy)

    parts: dict[str, list[CaseReadings]] = {}
    for case, own in readings.items():
        parts.setdefault(case.task if case.task in rules.groups else THE_TASKS, []).append(own)
    apart = {name: measured(part) for name, part in parts.items()} if len(parts) > 1 else {}
    moved = [name for name, found in apart.items() if isinstance(found, Shift) and found.moved]
    return apart[moved[0]] if moved else measured([*readings.values()]), moved
