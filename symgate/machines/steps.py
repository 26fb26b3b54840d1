"""What every machine shares: the chance that a step errs, and the trace."""

import random


class Steps:
    """Each value that a step gives passes through here, for one machine and one problem."""

    def __init__(self, slip: float = 0.0, seed: int = 0, trace: bool = False) -> None:
        self._slip = slip
        # Python promises the same stream in every version for random() only.
        self._uniform = random.Random(seed).random
        self.tracing = trace
        self.lines: list[str] = []

    def digit(self, right: int) -> int:
        """Return the digit that a step writes: after a slip, any of the other nine."""
        if self._slip and self._uniform() < self._slip:
            return (right + 1 + int(self._uniform() * 9)) % 10
        return right

    def match(self, right: bool) -> bool:
        """Return whether a step finds two symbols equal: after a slip, the opposite."""
        return not right if self._slip and self._uniform() < self._slip else right

    def note(self, line: str) -> None:
        if self.tracing:
            self.lines.append(line)
