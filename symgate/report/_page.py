"""One self-contained page, with no script and nothing to load."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from model_fixtures._errors import SetupError
from symgate._text import clipped, counted, dollars, one_line, percent, points
from symgate.gate._verdict import Counts
from symgate.grading._outcome import Outcome
from symgate.report._costs import costs, duration
from symgate.report._curves import curves, legend
from symgate.report._diagnosis import diagnose
from symgate.report._facts import facts, other_tests
from symgate.report._headline import findings, usage_line
from symgate.report._misses import (
    blamed_outcomes,
    examples,
    first_wrong_digit,
    provider_errors,
)
from symgate.report._notes import p_text
from symgate.report._stored import StoredRun, bar_name, rate_words, shortfall, status_words
from symgate.report._templates import environment
from symgate.report._tuning import tunings
from symgate.runs._summary import Result

MOST_RUNS = 12
_EXAMPLES, _OTHER_TESTS, _OTHER_REPLIES = 36, 120, 12
"""For the whole page, however many runs share it."""


@dataclass(frozen=True)
class Mix(Counts):
    """The outcomes of some cases together."""

    partial: bool
    baseline_rate: float | None
    """Over the problems that got a reply."""

    @property
    def pass_rate(self) -> float:
        return self.counts[Outcome.CORRECT] / self.replied


def mix(cases: Sequence[Result]) -> Mix:
    fields = {outcome: outcome.value for outcome in Outcome} | {Outcome.ERROR: "errors"}
    counts = {outcome: sum(getattr(c, name) for c in cases) for outcome, name in fields.items()}
    replied = sum(case.replied for case in cases)
    solved = sum(case.correct + (case.lost or 0) - (case.gained or 0) for case in cases)
    compared = replied and all(case.lost is not None for case in cases)
    return Mix(counts, any(c.partial for c in cases), solved / replied if compared else None)


def page(runs: Sequence[StoredRun]) -> str:
    if len(runs) > MOST_RUNS:
        raise SetupError(
            f"A page can tell {MOST_RUNS} runs apart, not {len(runs)}. Name fewer, or use "
            "--format csv."
        )
    drawn = curves(runs)
    words = (bar_name, clipped, counted, dollars, duration, one_line, p_text, percent, points)
    readers = (
        *(blamed_outcomes, costs, diagnose, examples, facts, findings, first_wrong_digit),
        *(mix, other_tests, provider_errors, rate_words, shortfall, status_words, usage_line),
    )
    return (
        environment()
        .get_template("page.html")
        .render(
            {function.__name__: function for function in (*words, *readers)},
            runs=runs,
            curves=drawn,
            keys=list(legend(runs, drawn)),
            tunings=list(tunings(runs)),
            outcomes=list(Outcome),
            most_examples=_EXAMPLES // len(runs),
            most_other_tests=_OTHER_TESTS // len(runs),
            other_replies=lambda run: list(
                islice(run.store.other_replies(), _OTHER_REPLIES // len(runs))
            ),
        )
    )
