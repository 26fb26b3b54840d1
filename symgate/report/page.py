"""One self-contained page, with no script and nothing to load."""

from collections.abc import Sequence
from itertools import islice

from model_fixtures.errors import SetupError
from model_fixtures.messages import transcript
from symgate.gate.rates import total
from symgate.grading.outcome import Outcome
from symgate.report import words
from symgate.report._costs import costs, duration
from symgate.report._curves import curves, legend
from symgate.report._diagnosis import diagnose
from symgate.report._facts import facts, other_tests
from symgate.report._misses import blamed_outcomes, examples, first_wrong_digit, problem_name
from symgate.report._notes import lack_of_answer
from symgate.report._templates import render
from symgate.report._tuning import tunings
from symgate.report.datasets import changed_rows, group_table
from symgate.report.sentences import findings, usage_line
from symgate.report.signs import asides
from symgate.store.run import StoredRun
from symgate.text import clipped, counted, dollars, one_line, percent, points

MOST_RUNS = 12
_EXAMPLES, _OTHER_TESTS, _REPLIES = 36, 120, 12
"""For the whole page, however many runs share it."""


def page(runs: Sequence[StoredRun]) -> str:
    if len(runs) > MOST_RUNS:
        raise SetupError(
            f"A page can tell {MOST_RUNS} runs apart, not {len(runs)}. Name fewer, or use "
            "--format csv."
        )
    drawn = curves(runs)
    functions = (
        *(clipped, counted, dollars, duration, one_line, percent, points, total, usage_line),
        *(blamed_outcomes, costs, diagnose, examples, facts, findings, first_wrong_digit),
    )
    return render(
        "page.html",
        **{function.__name__: function for function in functions},
        words=words,
        group_table=group_table,
        changed_rows=changed_rows,
        problem_name=problem_name,
        transcript=transcript,
        other_tests=other_tests,
        lack_of_answer=lack_of_answer,
        asides=asides,
        runs=runs,
        curves=drawn,
        keys=list(legend(runs, drawn)),
        tunings=list(tunings(runs)),
        outcomes=list(Outcome),
        most_examples=_EXAMPLES // len(runs),
        most_other_tests=_OTHER_TESTS // len(runs),
        other_replies=lambda run: list(islice(run.store.other_replies(), _REPLIES // len(runs))),
    )
