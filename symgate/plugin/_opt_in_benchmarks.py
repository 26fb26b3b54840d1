"""Puts reply times into pytest-benchmark, and its comparison into the test's own verdict."""

from collections.abc import Generator, Iterator, Sequence
from itertools import cycle
from typing import Any

import pytest

from model_fixtures.errors import SetupError
from symgate.text import one_line

WORKLOAD = "workload"


class Benchmarks:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._now = 0.0

    @property
    def _session(self) -> Any:
        return self._config.pluginmanager.get_plugin("pytest-benchmark")

    @property
    def gates(self) -> bool:
        return bool(self._session.compare_fail)

    def reply_clock(self) -> float:
        """This clock runs only while the model is at work on a reply."""
        return self._now

    def check_usable(self) -> None:
        if hasattr(self._config, "workerinput"):
            raise SetupError(
                "Latency cannot be measured under xdist, where pytest-benchmark times nothing. "
                "Run -m latency on its own, without -n."
            )
        if self._session is None or self._session.disabled or self._session.skip:
            raise SetupError(
                "Latency cannot be measured while benchmarks are disabled. Leave out "
                "--benchmark-disable, --benchmark-skip, -p no:benchmark and xdist's --dist."
            )

    def prepare(self, item: pytest.Item, workload: str) -> None:
        item.add_marker(pytest.mark.benchmark(timer=self.reply_clock, group="latency"))
        if not self.gates:
            return
        if not (saved := list(self._saved(item.nodeid))):
            raise SetupError(
                f"--benchmark-compare-fail has no saved timing of {item.name} to compare with. "
                "Save one with --benchmark-save=NAME, and then add --benchmark-compare."
            )
        for entry in saved:
            if (old := entry.get("extra_info", {}).get(WORKLOAD)) != workload:
                raise SetupError(
                    f"The saved timing is of {one_line(str(old))}, and this one of {workload}. "
                    "Use the same --levels, --samples and --seed, or save it anew."
                )

    def record(self, benchmark: Any, seconds: Sequence[float]) -> None:
        """Each reply is a round. They were timed where retries and waits can be told apart."""
        left = cycle(seconds)  # --benchmark-cprofile makes further calls.

        def reply() -> None:
            self._now += next(left)

        benchmark.pedantic(reply, rounds=len(seconds))

    def regressions(self, benchmark: Any) -> list[str]:
        return [
            f"{check.field} rose from {entry['stats'][check.field]:.3g} s to "
            f"{benchmark.stats[check.field]:.3g} s"
            for entry in self._saved(benchmark.fullname)
            for check in self._session.compare_fail or ()
            if benchmark.stats and check.fails(benchmark.stats, entry["stats"])
        ]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None]:
        """A project's own benchmarks of the model fail in the same way."""
        yield
        benchmark = getattr(item, "funcargs", {}).get("benchmark")
        if self._session and benchmark and (slower := self.regressions(benchmark)):
            pytest.fail(f"Slower than the saved benchmark: {'; '.join(slower)}.", pytrace=False)

    def pytest_sessionfinish(self) -> None:
        # The tests have failed for these. pytest-benchmark would raise them as a traceback,
        # which ends the terminal summary and takes the place of the exit code.
        if self._session is not None:
            self._session.performance_regressions.clear()

    def _saved(self, test: str) -> Iterator[dict[str, Any]]:
        return (saved[test] for saved in self._session.compared_mapping.values() if test in saved)
