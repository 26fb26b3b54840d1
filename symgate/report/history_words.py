"""What a series of nights shows, in sentences."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, timedelta

from symgate.gate.history import LastingChange, Series
from symgate.gate.night import Night
from symgate.gate.signs import Sign
from symgate.report.signs import NAMES
from symgate.text import counted, in_points, one_line, percent, points

_LONG_GAP = timedelta(hours=36)


def night_time(night: Night) -> str:
    return f"{night.started.astimezone(UTC):%Y-%m-%d %H:%M}"


def _when(night: Night, series: Series) -> str:
    """Give the time only where the day has several runs."""
    day = night_time(night)[:10]
    shared = sum(night_time(other).startswith(day) for other in series.nights) > 1
    return f"{night_time(night)} UTC" if shared else day


def series_title(series: Series) -> str:
    night = series.latest
    return f"{one_line(night.title)} against baseline {one_line(night.baseline)}"


def series_span(series: Series) -> str:
    days = " to ".join(dict.fromkeys(night_time(n)[:10] for n in (series.nights[0], series.latest)))
    problems = counted(series.latest.problems, "problem")
    return f"{counted(len(series.nights), 'night')}, {days}, {problems} selected"


def why_apart(series: Series, main: Series) -> str:
    own, other = series.latest, main.latest
    if own.baseline != other.baseline:
        return "another baseline"
    if own.baseline_hash != other.baseline_hash:
        return "another recording of the baseline"
    if own.model_id != other.model_id:
        return f"another model, {one_line(own.model_id)}"
    if own.is_check != other.is_check:
        return "checks for signs of change alone"
    if own.selection_hash != other.selection_hash:
        return "another selection of problems"
    return "other settings, prompts or graders, or a symgate that grades otherwise"


def history_headline(series: Series) -> str:
    if change := series.began:
        what = "drop" if change.sign is None else f"change in {NAMES[change.sign]}"
        return f"A lasting {what} began on {_when(change.nights[0], series)}."
    if _is_still_low(series):
        first = next(night for night in series.low_start if night.regressed)
        return f"The model keeps doing worse than the baseline, first on {_when(first, series)}."
    if len(series.complete) < 3:
        return "There are too few complete nights to date a change: that takes at least three."
    for change in series.changes:
        if change.sign and not change.after:
            return f"A change in {NAMES[change.sign]} has been there since these nights began."
    for change in series.changes:
        if change.is_rise and not change.after:
            return f"The pass rate rose on {_when(change.nights[0], series)}."
    if ends := [change.after for change in series.changes if change.after]:
        last = max(ends, key=lambda night: night.started)
        return f"What had changed was as before on {_when(last, series)}."
    if series.latest.incomplete:
        return f"No lasting change was found up to {_when(series.complete[-1], series)}."
    return "No lasting change was found."


def history_tone(series: Series) -> str:
    """Choose the class of the page's heading."""
    if _is_still_low(series) or (series.began and series.began.sign is None):
        return "fail"
    if any(change.sign and not change.after for change in series.changes):
        return "changed"
    is_clear = len(series.complete) >= 3 and series.latest.verdict == "pass"
    return "pass" if is_clear else "measured"


def _is_still_low(series: Series) -> bool:
    return bool(series.low_start) and not any(c.is_rise and not c.after for c in series.changes)


def history_findings(series: Series) -> Iterator[str]:
    if low := series.low_start:
        which = "the" if len(low) == len(series.complete) else "the first"
        yield (
            f"On {sum(night.regressed for night in low)} of {which} {len(low)} complete nights the "
            "model did worse than the baseline. Their right and wrong answers show no clear step "
            "down, as when a drop lies in scores or in one row, or was there from the start."
        )
    yield from (change_sentence(change, series) for change in series.changes)
    for night in (series.complete[place] for place in series.edits):
        yield (
            f"By {_when(night, series)}, {counted(night.edited_rows, 'row')} of the baseline had "
            "been edited or removed. Such rows are no longer compared."
        )
    explained = {n.run for c in series.changes if not (c.sign or c.is_rise) for n in c.nights}
    explained |= {night.run for night in low}
    if odd := [n for n in series.complete if n.regressed and n.run not in explained]:
        days = ", ".join(_when(night, series) for night in odd[-5:])
        recent = ", most recently" if len(odd) > 5 else ""
        rest = (
            " It is too early to say whether that will last."
            if odd[-1] is series.complete[-1]
            else ""
        )
        yield (
            f"The model did worse than the baseline on {counted(len(odd), 'night')} outside any "
            f"drop that could be dated{recent}: {days}.{rest}"
        )
    if reasons := Counter(night.incomplete for night in series.nights if night.incomplete):
        count, why = reasons.total(), ", ".join(map(one_line, reasons))
        failed = sum(night.verdict == "fail" for night in series.nights if night.incomplete)
        yield (
            f"{counted(count, 'night')} {'is' if count == 1 else 'are'} incomplete ({why}), and so "
            f"{'counts' if count == 1 else 'count'} neither for nor against a change."
            + (f" Even so, a test failed on {counted(failed, 'such night')}." if failed else "")
        )


def change_sentence(change: LastingChange, series: Series) -> str:
    first, count = change.nights[0], counted(len(change.nights), "complete night")
    if change.before is None:
        text = f"{_what(change)}, as early as these nights go back."
    else:
        text = f"On {_when(first, series)} (run {one_line(first.run)}), {_what(change)}."
        skips = series.nights[series.nights.index(first) - 1] is not change.before
        if skips or first.started - change.before.started > _LONG_GAP:
            text += f" It may have begun at any time after {_when(change.before, series)}."
    text = text[0].upper() + text[1:]
    if change.hidden_from:
        return (
            f"{text} On {_when(change.hidden_from, series)} the rows that showed it were edited or "
            "removed, and no night since has shown it to be over. Once that is settled, record the "
            "baseline again."
        )
    if change.after:
        return f"{text} That lasted {count}, and was over on {_when(change.after, series)}."
    return f"{text} That has lasted {count}."


def _what(change: LastingChange) -> str:
    size, became = abs(change.size), "became" if change.before else "were"
    if change.sign is None:
        low, high = sorted(-end if change.is_rise else end for end in change.interval)
        scope, way = change.scope, "rose" if change.is_rise else "fell"
        amount = f"by about {in_points(size)} (95% interval {points(low)} to {points(high)})"
        if scope is None or scope.task is None:
            return f"the pass rate {way} {amount}"
        place = one_line(scope.task if scope.pooled else str(scope))
        return f"the pass rate {way}, most clearly in {place}, and there {amount}"
    more = "more" if change.size > 0 else "fewer"
    length = f"{percent(size)} {'longer' if change.size > 0 else 'shorter'}"
    return {
        Sign.REPLY_LENGTH: f"replies {became} about {length} than the baseline's",
        Sign.PROMPT_TOKENS: (
            f"prompts counted {counted(round(size) or 1, f'{more} token')} than the baseline's"
            if size >= 0.5
            else "prompts counted other numbers of tokens than the baseline's"
        ),
        Sign.STRAY_SCRIPT: (
            f"{more} replies than the baseline's had letters of a script that the prompt lacks"
        ),
        Sign.SERVED_MODEL: f"the server named another model ({one_line(change.names or '')})",
        Sign.TOKEN_PROBABILITIES: f"token probabilities lay {size:.3f} from the baseline's",
        Sign.REPLY_WORDING: f"replies {became} unlike the baseline's in their wording",
    }[change.sign]
