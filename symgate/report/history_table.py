"""A history as a row for each night, and as the terminal shows it."""

from collections.abc import Sequence

from symgate.gate.history import Series
from symgate.gate.night import Night, SignFigure
from symgate.gate.signs import Sign
from symgate.report.history_words import (
    history_findings,
    history_headline,
    night_time,
    series_span,
    series_title,
    why_apart,
)
from symgate.report.signs import NAMES
from symgate.report.tables import Column, Table
from symgate.text import counted, one_line, points

_VERDICTS = {"pass": "pass", "fail": "FAIL", "error": "no verdict"}
SHOWN_NIGHTS, _SHOWN_SERIES = 45, 6


def night_verdict(night: Night) -> str:
    reason = f" ({one_line(night.incomplete)})" if night.incomplete else ""
    return _VERDICTS[night.verdict] + reason


def signed(value: float, sign: Sign | None) -> str:
    """Use the unit of the sign. That of the pass rate is points."""
    if sign is Sign.TOKEN_PROBABILITIES:
        return f"{value:.3f}"
    figure = f"{round(value, 1) + 0:g}" if sign is Sign.PROMPT_TOKENS else points(value)
    plus = "+" if float(figure) > 0 and sign is not Sign.SERVED_MODEL else ""
    return plus + figure + ("" if sign in (None, Sign.PROMPT_TOKENS) else "%")


def figure_of(night: Night, sign: Sign | None) -> SignFigure | None:
    """For the pass rate, a drop is below 0, as it is drawn."""
    if sign is not None:
        return night.signs.get(sign)
    if night.drop is None or night.drop_interval is None:
        return None
    low, high = night.drop_interval
    return SignFigure(value=-night.drop, interval=(-high, -low), moved=night.regressed)


def figure_text(night: Night, sign: Sign | None) -> str:
    if (figure := figure_of(night, sign)) is None:
        return "-"
    value, low, high = (signed(n, sign) for n in (figure.value, *figure.interval))
    return value if low == high else f"{value} ({low} to {high})"


def _marks(night: Night, series: Series) -> str:
    """Say what began or ended on this night."""
    marks = []
    for change in series.changes:
        what = NAMES[change.sign] if change.sign else "rise" if change.is_rise else "drop"
        if change.before and change.nights[0] is night:
            marks.append(f"{what} {'changed' if change.sign else 'began'}")
        elif change.after is night:
            marks.append(f"{what} {'as before' if change.sign else 'over'}")
    if any(series.complete[place] is night for place in series.edits):
        marks.append("rows edited")
    return ", ".join(dict.fromkeys(marks))


def measured_signs(series: Series) -> list[Sign]:
    return [sign for sign in Sign if any(sign in night.signs for night in series.nights)]


def _ever_moved(series: Series, sign: Sign) -> bool:
    return any(night.signs[sign].moved for night in series.nights if sign in night.signs)


def night_table(series: Series, nights: Sequence[Night]) -> Table:
    """Reply length has a column, and so has any other sign that ever moved."""
    signs = [s for s in measured_signs(series) if s is Sign.REPLY_LENGTH or _ever_moved(series, s)]
    verdicts = [night.verdict for night in nights]
    columns = [
        Column("Started (UTC)", [*map(night_time, nights)], is_text=True),
        Column("Verdict", [*map(night_verdict, nights)], is_text=True, tones=verdicts),
        Column("Replies", [f"{night.replies:,}" for night in nights]),
    ]
    for sign in (None, *signs):
        title, tone = (NAMES[sign], "changed") if sign else (series.measure, "failed")
        tones = [tone if (own := figure_of(n, sign)) and own.moved else "" for n in nights]
        figures = [figure_text(night, sign) for night in nights]
        columns.append(Column(title.capitalize(), figures, tones=tones))
    marks = [f"<- {mark}" if (mark := _marks(night, series)) else "" for night in nights]
    runs = Column("Run", [night.run for night in nights], is_text=True, is_detail=True)
    return Table([*columns, Column("", marks, is_text=True), runs])


def lines_under_table(all_series: Sequence[Series]) -> list[str]:
    main, *others = all_series
    note = (
        "Figures are differences from the baseline with 95% intervals, "
        f"the {main.measure}'s in points."
    )
    if steady := ", ".join(NAMES[s] for s in measured_signs(main) if not _ever_moved(main, s)):
        note += f" No night showed a clear change in: {steady}."
    if len(main.nights) > SHOWN_NIGHTS:
        note += f" These are the latest {SHOWN_NIGHTS} nights; --format html shows all."
    paragraphs = [note, "", history_headline(main), *history_findings(main)]
    if others:
        paragraphs += ["", "Nights that cannot be compared with those above:"]
    paragraphs += [
        f"- {series_title(s)} ({why_apart(s, main)}): {series_span(s)}. {history_headline(s)}"
        for s in others[:_SHOWN_SERIES]
    ]
    if rest := len(others[_SHOWN_SERIES:]):
        paragraphs.append(f"- And {counted(rest, 'more series', 'more series')}, in --format json.")
    return paragraphs
