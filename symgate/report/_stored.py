"""A stored run, as reports read it."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC
from functools import cached_property
from pathlib import Path

from symgate._text import one_line, percent
from symgate.gate._outcomes import Outcomes
from symgate.gate._verdict import Status
from symgate.report._headline import headline
from symgate.runs._info import RunInfo
from symgate.runs._store import Store
from symgate.runs._summarise import Ending, summarise
from symgate.runs._summary import Cause, Result, Summary, read_summary

_CLASSES = {
    "context_free": "Context-free",
    "context_sensitive": "Context-sensitive",
    "counter_machine": "Counter language",
}
_STATUS_WORDS = {
    Status.PASSED: "holds",
    Status.XFAILED: "cannot fail",
    Status.ERROR: "no verdict",
}
_CAUSE_WORDS = {Cause.REGRESSION: "regressed", Cause.THRESHOLD: "under threshold"}
_EXCUSE_WORDS = {"truncated": "cut off", "refused": "refused", "no_answer": "with no answer"}


@dataclass(frozen=True)
class StoredRun:
    folder: Path
    store: Store
    info: RunInfo
    summary: Summary
    title: str
    """The model, and whatever tells this run from the others of a report."""

    @cached_property
    def outcomes(self) -> Outcomes:
        return self.store.outcomes()

    @cached_property
    def tasks(self) -> dict[str, list[Result]]:
        """Each task's cases, by level."""
        tasks: dict[str, list[Result]] = {}
        for case in self.summary.cases:
            tasks.setdefault(case.task or "", []).append(case)
        return {task: sorted(own, key=lambda c: c.level or 0) for task, own in tasks.items()}

    @cached_property
    def failures(self) -> list[Result]:
        """Cases before pools, and the worst first."""
        tests = (*self.summary.cases, *self.summary.pooled)
        failed = (test for test in tests if test.status is Status.FAILED)
        return sorted(failed, key=lambda test: (test.scope.pooled, -shortfall(test)))

    @property
    def standing(self) -> tuple[str, str]:
        """The headline's verdict, and the sentence after it."""
        word, _, rest = headline(self.summary).partition(": ")
        if self.searches and self.summary.verdict == "pass":
            rest = "a search for breaking points, which cannot fail."
        return word, rest[:1].upper() + rest[1:]

    @property
    def tone(self) -> str:
        """The verdict, but a run in which nothing could fail is not shown as green."""
        return "measured" if self.standing[0] == "MEASURED" else self.summary.verdict

    @property
    def searches(self) -> bool:
        return self.info.searches

    @property
    def started(self) -> str:
        return f"{self.summary.started.astimezone(UTC):%Y-%m-%d %H:%M} UTC"

    def chomsky_class(self, task: str) -> str | None:
        return _CLASSES.get(self.info.tasks[task].machine or "")

    def trained_levels(self, task: str) -> list[int]:
        return self.info.training.trained.get(task, []) if self.info.training else []


@contextmanager
def open_run(folder: Path, summary: Summary | None = None) -> Iterator[StoredRun]:
    with Store.open(folder, thorough=False) as store:
        info, summary = store.info(), summary or read_summary(folder)
        if summary.finished is None:
            # Its summary dates from its start, and lacks all that has arrived since.
            kept = {name: getattr(summary, name) for name in ("verdict", "reason", "message")}
            summary = summarise(info, store, Ending(finished=False)).model_copy(update=kept)
        yield StoredRun(folder, store, info, summary, _title(summary))


@contextmanager
def open_runs(folders: Sequence[Path]) -> Iterator[list[StoredRun]]:
    with ExitStack() as cleanup:
        runs = [cleanup.enter_context(open_run(folder)) for folder in folders]
        titles = [run.title for run in runs]
        yield [
            replace(run, title=f"{run.title}, {run.info.id}")
            if titles.count(run.title) > 1
            else run
            for run in runs
        ]


def shortfall(test: Result) -> float:
    """How far the pass rate lies under the bar that counts for this test."""
    if test.cause is Cause.THRESHOLD or test.drop is None:
        return (test.threshold or 0) - (test.pass_rate or 0)
    return test.drop


def bar_name(failures: Sequence[Result]) -> str:
    """What these tests fell short of."""
    names = {"baseline" if test.cause is Cause.REGRESSION else "threshold" for test in failures}
    return " or ".join(sorted(names)).capitalize()


def status_words(test: Result) -> str:
    if test.cause is None:
        return _STATUS_WORDS[test.status]
    excuse = f", mostly {_EXCUSE_WORDS[test.explained_by]}" if test.explained_by else ""
    return _CAUSE_WORDS[test.cause] + excuse


def rate_words(test: Result) -> str:
    """A partial rate is marked as it is in the terminal."""
    return "-" if test.pass_rate is None else "~" * test.partial + percent(test.pass_rate)


def _title(summary: Summary) -> str:
    # The name is shortened apart from its suffix, so that "simulated" is never cut.
    name = one_line(summary.title.removesuffix(" (simulated)"), 120)
    return f"{name} (simulated)" if summary.simulated else name
