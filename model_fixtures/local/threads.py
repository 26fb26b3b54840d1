"""Keep torch's threads to the cores that other processes leave free.

Every operation waits for its slowest thread, and the waiting ones spin. So with one of two cores
taken, two threads can take three times as long as one.
"""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import psutil
import torch

_SECONDS_BETWEEN_SAMPLES = 0.5


class CpuSample(NamedTuple):
    clock: float
    unclaimed: float
    """The cores open to this process have so far spent this many seconds idle, or on it."""

    @classmethod
    def now(cls) -> "CpuSample":
        cores = psutil.cpu_times(percpu=True)
        if hasattr(os, "sched_getaffinity"):
            cores = [cores[i] for i in os.sched_getaffinity(0) if i < len(cores)] or cores
        idle = sum(core.idle + getattr(core, "iowait", 0) for core in cores)
        return cls(time.monotonic(), idle + time.process_time())


class Threads:
    """The count never exceeds what torch was set to use, so OMP_NUM_THREADS still holds."""

    def __init__(self) -> None:
        self._most = torch.get_num_threads()
        self._last = CpuSample.now()

    def adjust(self) -> None:
        """The thread that runs the model must call this, and often."""
        if time.monotonic() - self._last.clock < _SECONDS_BETWEEN_SAMPLES:
            return
        before, self._last = self._last, CpuSample.now()
        free = (self._last.unclaimed - before.unclaimed) / (self._last.clock - before.clock)
        # A part of a core is of no use. But some are kept, or a greedy neighbour would get all.
        _set_threads(min(self._most, max(1, self._most // 4, int(free + 0.25))))

    def restore(self) -> None:
        _set_threads(self._most)

    @contextmanager
    def starting_with_one(self) -> Iterator[None]:
        """Use one thread until `adjust` has seen what is free, and torch's number at the end."""
        _set_threads(1)
        try:
            yield
        finally:
            self.restore()


def _set_threads(threads: int) -> None:
    if threads != torch.get_num_threads():
        torch.set_num_threads(threads)
