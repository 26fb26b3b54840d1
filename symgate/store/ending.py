"""How a run ended, and the verdict on it as a whole."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

from pydantic import Field

from symgate.gate.stored import Stored
from symgate.gate.tests import Scope
from symgate.gate.verdict import Verdict
from symgate.gate.watch import SignVerdict
from symgate.plan.plan import Plan
from symgate.plan.served import answered_by_baseline
from symgate.store.database import Store
from symgate.text import counted, one_line

RunVerdict = Literal["pass", "fail", "error"]
OtherStatus = Literal["passed", "failed", "xfailed", "skipped", "error"]


class Reason(StrEnum):
    """Why there is no verdict."""

    OUTAGE = "outage"
    AUTH = "auth"
    RETIRED = "retired"
    QUOTA = "quota"
    CAP = "cap"
    GRADER = "grader"
    """A team's own grader failed on some replies."""
    CRASH = "crash"
    """Also an interruption, or a disk that is full."""


@dataclass(frozen=True)
class Halt:
    """Why a run stopped asking."""

    reason: Reason | None
    """None where that is no fault: in a replay, or at a failure, as -x asks."""
    message: str


INTERRUPTED = Halt(Reason.CRASH, "The run was interrupted.")
STOPPED = Halt(None, "The run stopped at a failure, as -x or --maxfail asks.")
NOTHING_ASKED = Halt(None, "The run has no reply to this prompt, and --replay asks nothing.")


class OtherTest(Stored):
    """An opt-in test, or one of the user's own."""

    name: str
    status: OtherStatus
    note: str
    reason: Reason | None = Field(None, exclude_if=lambda reason: reason is None)
    """Set where the test lacks a reply from the model."""


@dataclass(frozen=True)
class Ending:
    """What the store cannot know about how a run went."""

    halt: Halt | None = None
    """What stopped the run. It is the reason if some test has no verdict."""
    broken: Halt | None = None
    """What spoils the run even if every test has one."""
    crashed: Mapping[Scope, str] = field(default_factory=dict)
    """Tests whose verdict pytest never got to report."""
    other_tests: Sequence[OtherTest] = ()
    warnings: Sequence[str] = ()
    finished: bool = True


def conclude(
    plan: Plan,
    verdicts: Sequence[Verdict],
    signs: Sequence[SignVerdict],
    ending: Ending,
    store: Store,
) -> tuple[RunVerdict, Halt | None]:
    """The run's verdict, and what kept any test from one."""
    for served in store.served_models():
        if message := answered_by_baseline(plan, served):
            return "error", Halt(Reason.RETIRED, message)
    statuses = {"error" if v.test.scope in ending.crashed else v.status.value for v in verdicts}
    statuses |= {test.status for test in ending.other_tests} | {sign.status for sign in signs}
    halt = ending.broken
    if halt is None and "error" in statuses:
        stopped_at_failure = ending.halt == STOPPED and "failed" in statuses
        explains = stopped_at_failure or (ending.halt and ending.halt.reason)
        halt = ending.halt if explains else _why_incomplete(plan, verdicts, ending, store)
    return "fail" if "failed" in statuses else "error" if halt else "pass", halt


def _why_incomplete(plan: Plan, verdicts: Sequence[Verdict], ending: Ending, store: Store) -> Halt:
    """Why some tests have no verdict although nothing stopped the run."""
    if ending.crashed:
        return Halt(Reason.CRASH, next(iter(ending.crashed.values())))
    errored = [verdict for verdict in verdicts if verdict.errors]
    ungraded, failure = store.grader_errors()
    if errored and ungraded >= sum(v.errors for v in errored if not v.test.scope.pooled):
        return Halt(
            Reason.GRADER,
            f"{counted(ungraded, 'reply', 'replies')} could not be graded. {failure} Mend the "
            "grader and resume: the replies are stored, and are not bought again.",
        )
    for cause, count in (
        store.commonest_errors(1, plan.left_out) if errored or plan.only_watches else ()
    ):
        if errored:
            count = sum(v.errors for v in errored if not v.test.scope.pooled) or errored[0].errors
        problems = counted(count, "problem")
        return Halt(Reason.OUTAGE, f"{problems} got no usable reply. {one_line(cause, 400)}")
    errors = [test for test in ending.other_tests if test.status == "error"]
    if test := min(errors, key=lambda test: test.reason is None, default=None):
        return Halt(test.reason or Reason.CRASH, f"{test.name}: {one_line(test.note, 300)}")
    return Halt(Reason.CRASH, "Some problems that the tests need were never asked.")
