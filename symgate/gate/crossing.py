"""The level at which a task's pass rate crosses 50%."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from symgate.gate.curve_fit import Point, fit, pooled


class Where(StrEnum):
    WITHIN = "within"
    BELOW = "below"
    ABOVE = "above"


@dataclass(frozen=True)
class Crossing:
    where: Where
    level: float | None
    """The level is None outside the levels asked: nothing is extrapolated."""
    low: float | None
    """`low` and `high` bound the 95% interval. An end that the levels leave open is None."""
    high: float | None
    lowest: int
    highest: int

    @property
    def surely_above(self) -> bool:
        return self.where is Where.ABOVE and self.low == self.highest

    @property
    def surely_below(self) -> bool:
        return self.where is Where.BELOW and self.high == self.lowest

    @property
    def words(self) -> tuple[str, str]:
        """Say where it lies, and what is known of its interval, if anything."""
        below, above = f"below {self.lowest}", f"above {self.highest}"
        low = below if self.low is None else _figure(self.low)
        high = above if self.high is None else _figure(self.high)
        if self.level is not None:
            return _figure(self.level), f"{low} to {high}"
        if self.surely_above:
            return above, ""
        if self.surely_below:
            return below, ""
        if self.where is Where.ABOVE:
            return f"probably {above}", "" if self.low is None else f"at least {low}"
        return f"probably {below}", "" if self.high is None else f"at most {high}"

    def __str__(self) -> str:
        place, interval = self.words
        return f"{place} ({interval})" if interval else place


def crossing(points: Sequence[Point]) -> Crossing:
    """Find it from (level, correct, asked) in any order. Raise ValueError if nothing was asked."""
    asked = pooled(points)
    if not asked:
        raise ValueError("No level has an answered problem, so there is no crossing to find.")
    lowest, highest = asked[0][0], asked[-1][0]
    curve = fit(asked)
    low, level, high = curve.quantile(0.025), curve.estimate, curve.quantile(0.975)
    closed_low = float(min(low, highest)) if low >= lowest else None
    closed_high = float(max(high, lowest)) if high <= highest else None
    # A fitted curve must fall somewhere, but a crossing is claimed only if one was seen.
    holds = [2 * correct >= count for _, correct, count in asked]
    if all(holds) or (holds[-1] and level > highest):
        return Crossing(Where.ABOVE, None, closed_low, None, lowest, highest)
    if not any(holds) or (not holds[0] and level < lowest):
        return Crossing(Where.BELOW, None, None, closed_high, lowest, highest)
    level = float(min(max(level, lowest), highest))
    return Crossing(Where.WITHIN, level, closed_low, closed_high, lowest, highest)


def _figure(level: float) -> str:
    return f"{level:.1f}" if level < 20 else f"{level:.0f}"
