"""One self-contained page, with no script and nothing to load."""

from collections.abc import Sequence
from itertools import islice

from model_fixtures.messages import transcript
from symgate.gate.ending import commonest
from symgate.gate.rates import outcome_counts
from symgate.grading.outcome import Outcome
from symgate.report import _cost_plot, misses, row_notes, sentences, shortlist_words, tables, words
from symgate.report._curves import check_count, curves, legend
from symgate.report._diagnosis import diagnose
from symgate.report._facts import facts, other_tests
from symgate.report._templates import render
from symgate.report._tuning import tunings
from symgate.report.shortlist import Shortlist, shortlist
from symgate.report.signs import asides
from symgate.store.run import StoredRun

_EXAMPLES, _OTHER_TESTS, _REPLIES = 36, 120, 12
"""These limits hold for the whole page, however many runs share it."""


def page(runs: Sequence[StoredRun], table: Shortlist | None = None) -> str:
    """Several runs that share a baseline get their table without being given it."""
    check_count(runs)
    drawn = curves(runs)
    functions = (asides, commonest, diagnose, facts, other_tests, outcome_counts, transcript)
    return render(
        "page.html",
        **{function.__name__: function for function in functions},
        misses=misses,
        row_notes=row_notes,
        sentences=sentences,
        words=words,
        tables=tables,
        shortlist_words=shortlist_words,
        cost_frame=_cost_plot,
        shortlist=table or (shortlist(runs) if len(runs) > 1 else None),
        runs=runs,
        curves=drawn,
        keys=list(legend(runs, drawn)),
        tunings=list(tunings(runs)),
        outcomes=list(Outcome),
        most_examples=_EXAMPLES // len(runs),
        most_other_tests=_OTHER_TESTS // len(runs),
        other_replies=lambda run: list(islice(run.store.other_replies(), _REPLIES // len(runs))),
    )
