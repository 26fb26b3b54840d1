"""A figure against time: the geometry of a history's charts. `history.html` draws them.

Places on the time axis are percentages, so that a chart fits any width with legible text.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from math import ceil, floor, log10

from symgate.gate.history import Series
from symgate.gate.night import Night
from symgate.gate.signs import Sign
from symgate.report.history_table import figure_of, signed

_TOP, _UNDER_AXIS, _INSET, _MOST_TICKS = 22, 24, 4, 5
_MINUTE, _HOUR, _DAY = 60, 3600, 86_400
_TIME_STEPS = (
    *(1, 2, 5, 15, 30),
    *(_MINUTE * n for n in (1, 2, 5, 15, 30)),
    *(_HOUR * n for n in (1, 2, 3, 6, 12)),
    *(_DAY * n for n in (1, 2, 4, 7, 14, 28, 56, 91, 182, 364)),
)
_A_MONDAY = datetime(2024, 1, 1, tzinfo=UTC)
_LEAST_REACH = {
    None: 0.02,
    Sign.REPLY_LENGTH: 0.1,
    Sign.PROMPT_TOKENS: 1.0,
    Sign.REPLY_WORDING: 0.3,
}
"""The axis reaches at least this far on either side of 0, so that noise does not fill the chart."""


@dataclass(frozen=True)
class NightDot:
    night: Night
    x: float
    moved: bool
    y: float
    low: float
    high: float


class Timeline:
    def __init__(self, series: Series, sign: Sign | None, height: int) -> None:
        self.series, self.sign = series, sign
        self.top, self.bottom = _TOP, height - _UNDER_AXIS
        self._figures = [(n, figure) for n in series.nights if (figure := figure_of(n, sign))]
        ends = [end for _, figure in self._figures for end in figure.interval]
        reach = _LEAST_REACH.get(sign, 0.02)
        least = -reach if sign in _LEAST_REACH else 0
        low, high = min([*ends, least]), max([*ends, reach])
        self._step = _round_step((high - low) / (6 if sign is None else 3))
        self._lines = range(floor(low / self._step + 1e-9), ceil(high / self._step - 1e-9) + 1)
        self._start, self._end = series.nights[0].started, series.latest.started

    def x(self, time: datetime) -> float:
        span = self._end - self._start
        share = (time - self._start) / span if span else 0.5
        return round(_INSET + share * (100 - 2 * _INSET), 2)

    def y(self, value: float) -> float:
        share = (value / self._step - self._lines[0]) / (len(self._lines) - 1)
        return round(self.bottom - share * (self.bottom - self.top), 1)

    @property
    def dots(self) -> list[NightDot]:
        return [
            NightDot(n, self.x(n.started), f.moved, *map(self.y, (f.value, *f.interval)))
            for n, f in self._figures
        ]

    @property
    def grid(self) -> list[tuple[float, str]]:
        values = (line * self._step for line in self._lines)
        return [(self.y(value), signed(value, self.sign)) for value in values]

    @property
    def bands(self) -> Iterator[tuple[float, float, bool, bool]]:
        """Give each lasting change's ends, whether it is dated, and whether it is a rise."""
        for change in self.series.changes:
            if change.sign is self.sign:
                start = self.x(change.nights[0].started) if change.before else 0
                end = self.x(change.nights[-1].started) if change.after else 100
                yield start, end, change.before is not None, change.is_rise

    @property
    def ticks(self) -> list[tuple[float, str]]:
        seconds = (self._end - self._start).total_seconds()
        fitting = (step for step in _TIME_STEPS if seconds / step < _MOST_TICKS)
        step = timedelta(seconds=next(fitting, ceil(seconds / _MOST_TICKS / _DAY + 1) * _DAY))
        counts = range(ceil((self._start - _A_MONDAY) / step), (self._end - _A_MONDAY) // step + 1)
        times = [_A_MONDAY + count * step for count in counts] or [self._start.astimezone(UTC)]
        return [(self.x(time), _label(time, step)) for time in times]


def _label(time: datetime, step: timedelta) -> str:
    if step.days >= 182:
        return f"{time:%b %Y}"
    if step.days or not (time.hour or time.minute or time.second):
        return f"{time.day} {time:%b}"
    return f"{time:%H:%M}" if step.seconds >= _MINUTE else f"{time:%H:%M:%S}"


def _round_step(least: float) -> float:
    power = 10.0 ** floor(log10(least))
    return next(power * n for n in (1, 2, 5, 10) if power * n >= least * (1 - 1e-9))
