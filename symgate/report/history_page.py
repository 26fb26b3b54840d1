"""A history as one self-contained page."""

from collections.abc import Sequence

from symgate.gate.history import Series
from symgate.gate.signs import Sign
from symgate.report import history_table, history_words
from symgate.report._templates import render
from symgate.report._timeline import Timeline
from symgate.report.signs import NAMES

_MEANINGS = {
    Sign.REPLY_LENGTH: "How much longer a typical reply is than the baseline's.",
    Sign.PROMPT_TOKENS: "How many more tokens the server counts in the same prompt.",
    Sign.STRAY_SCRIPT: (
        "The share of replies with letters of a script that the prompt lacks, less the baseline's."
    ),
    Sign.SERVED_MODEL: "The share of replies for which the server names another model.",
    Sign.TOKEN_PROBABILITIES: "How far a token's probability lies from the baseline's, on average.",
    Sign.REPLY_WORDING: (
        "The share of its opening that a reply has in common with the baseline's, less a rerun's."
    ),
}
_MOST_SERIES = 12


def history_page(all_series: Sequence[Series], warnings: Sequence[str]) -> str:
    return render(
        "history.html",
        all_series=all_series[:_MOST_SERIES],
        left_out=len(all_series[_MOST_SERIES:]),
        warnings=warnings,
        words=history_words,
        table=history_table,
        timeline=Timeline,
        names=NAMES,
        meanings=_MEANINGS,
    )
