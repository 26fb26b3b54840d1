"""How a run ended, and why some of its tests have no verdict."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

from pydantic import Field

from symgate.gate.observations import Observation
from symgate.gate.scopes import Scope
from symgate.gate.stored import Stored, is_none
from symgate.text import counted, one_line

RunVerdict = Literal["pass", "fail", "error"]
OtherStatus = Literal["passed", "failed", "xfailed", "skipped", "error"]


class Reason(StrEnum):
    OUTAGE = "outage"
    AUTH = "auth"
    RETIRED = "retired"
    QUOTA = "quota"
    CAP = "cap"
    GRADER = "grader"
    """A team's own grader failed on some replies."""
    CRASH = "crash"
    """An interruption and a full disk count as crashes."""


@dataclass(frozen=True)
class Halt:
    """A halt says why a run stopped asking."""

    reason: Reason | None
    """A replay has no reason, nor has a stop that -x asks for, since neither is a fault."""
    message: str


INTERRUPTED = Halt(Reason.CRASH, "The run was interrupted.")
STOPPED = Halt(None, "The run stopped at a failure, as -x or --maxfail asks.")
NOTHING_ASKED = Halt(None, "The run has no reply to this prompt, and --replay asks nothing.")


class OtherTest(Stored):
    """Opt-in tests and the user's own stand outside the gate."""

    name: str
    status: OtherStatus
    note: str
    reason: Reason | None = Field(None, exclude_if=is_none)
    """Only a test that lacks a reply from the model has a reason."""


@dataclass(frozen=True)
class Ending:
    """The observations cannot tell this much about how a run went."""

    halt: Halt | None = None
    """What stopped the run matters only if some test has no verdict."""
    broken: Halt | None = None
    """A broken run has no verdict, even if every test has one."""
    crashed: Mapping[Scope, str] = field(default_factory=dict)
    """pytest never got to report the verdicts of these tests."""
    other_tests: Sequence[OtherTest] = ()
    warnings: Sequence[str] = ()
    finished: bool = True


def why_incomplete(ending: Ending, errors: Sequence[Observation], *, has_failed: bool) -> Halt:
    """`errors` are those among the problems that the verdicts need."""
    if ending.halt and (ending.halt.reason or (ending.halt == STOPPED and has_failed)):
        return ending.halt
    if ending.crashed:
        return Halt(Reason.CRASH, next(iter(ending.crashed.values())))
    if errors and all(error.reading for error in errors):
        failure = min(str(error.error) for error in errors)
        return Halt(
            Reason.GRADER,
            f"{counted(len(errors), 'reply', 'replies')} could not be graded. {failure} Mend any "
            "fault and resume: the replies are stored, and are not bought again.",
        )
    if errors:
        problems, (cause, _) = counted(len(errors), "problem"), commonest(errors)[0]
        return Halt(Reason.OUTAGE, f"{problems} got no usable reply. {one_line(cause, 400)}")
    others = [test for test in ending.other_tests if test.status == "error"]
    if test := min(others, key=lambda test: test.reason is None, default=None):
        return Halt(test.reason or Reason.CRASH, f"{test.name}: {one_line(test.note, 300)}")
    reason = None if ending.finished else Reason.CRASH
    return Halt(reason, "Some problems that the tests need were never asked.")


def commonest(errors: Sequence[Observation]) -> list[tuple[str, int]]:
    """Return each message with the number of problems that have it."""
    return Counter(sorted(error.error or "" for error in errors)).most_common()
