"""The whole `paper` profile against a loopback server, beside a bare SDK loop, lm-eval and Inspect.

Each contender is a whole process with a server of its own. A peer that is not installed is left
out, with a line that says so: `benchmarks/peers.txt` lists them.
"""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urljoin
from urllib.request import ProxyHandler, build_opener

import pytest

from symgate.tasks.catalogue import PROFILES, TASKS
from symgate.tasks.posed import plain
from symgate.tasks.task import PromptStyle, problems, system_prompt

HERE = Path(__file__).parent
MODEL, CONCURRENCY, PAPER = "gpt-4o-mini", 64, PROFILES["paper"]
STEADY = ("--delay", "0.2")
LONG_TAIL = (*STEADY, "--slow-every", "50", "--slow-delay", "3")
PEERS = {"lm_eval": "lm_eval", "inspect": "inspect_ai"}
# With bytecode cached for all: pip has compiled the peers, and not an editable symgate.
ENVIRONMENT = {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "PYTHONDONTWRITEBYTECODE": ""}

pytestmark = pytest.mark.benchmark(group="hosted model")


@dataclass(frozen=True)
class Figures:
    requests: int
    wall: float
    cpu: float
    megabytes: float

    @property
    def cpu_ms_a_request(self):
        return 1000 * self.cpu / self.requests


@cache
def profile(samples):
    return [
        {
            "system": system_prompt(task, PromptStyle.PAPER),
            "user": problem.question,
            "answer": plain(problem.answer),
        }
        for task in TASKS.values()
        for level in PAPER.levels(task)
        for problem in problems(task, level, 0, samples)
    ]


@contextmanager
def loopback(pace):
    command = [sys.executable, "-m", "tests.loopback", *pace]
    with subprocess.Popen(command, cwd=HERE.parent, stdout=subprocess.PIPE) as server:
        try:
            yield json.loads(server.stdout.readline())
        finally:
            server.terminate()


def measure(folder, pace, *arguments):
    python, file = sys.executable, folder / "figures.json"
    with loopback(pace) as server:
        done = subprocess.run(
            [python, "-S", HERE / "hosted" / "measure.py", file, python, *map(str, arguments)],
            cwd=folder,
            env=os.environ | ENVIRONMENT | server["env"],
            capture_output=True,
            text=True,
        )
        with build_opener(ProxyHandler({})).open(urljoin(server["url"], "/stats")) as page:
            served = json.load(page)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    assert served["peak"] <= CONCURRENCY
    return Figures(served["requests"], **json.loads(file.read_text()))


class Race:
    """Every contender must ask each problem once, and find every answer right."""

    def __init__(self, folders):
        self._folders, self._ours = folders, {}

    def symgate(self, pace, samples=PAPER.samples):
        folder = self._folders.mktemp("symgate")
        flags = ["--model", MODEL, "--concurrency", CONCURRENCY, "--samples", samples]
        figures = measure(folder, pace, "-m", "symgate", "run", *flags, "--run-dir=run")
        cases = json.loads((folder / "run" / "summary.json").read_text())["cases"]
        assert sum(case["correct"] for case in cases) == figures.requests == len(profile(samples))
        assert len(list(folder.glob("run/allure-results/*-result.json"))) == len(cases)
        self._ours[pace, samples] = figures
        return figures

    def symgate_once(self, pace):
        return self._ours.get((pace, PAPER.samples)) or self.symgate(pace)

    def other(self, name, pace):
        folder, asked = self._folders.mktemp(name), profile(PAPER.samples)
        (folder / "problems.json").write_text(json.dumps(asked))
        settings = ["problems.json", MODEL, CONCURRENCY, PAPER.max_tokens]
        figures = measure(folder, pace, HERE / "hosted" / "contenders.py", name, *settings)
        assert int((folder / "correct.txt").read_text()) == figures.requests == len(asked)
        return figures


@pytest.fixture(scope="module")
def race(tmp_path_factory):
    race = Race(tmp_path_factory)
    race.symgate((), samples=1)  # Fills the caches.
    profile(PAPER.samples)
    return race


@pytest.fixture
def show(benchmark, capsys):
    def table(rows, *notes):
        """Wall time and memory are also given as ratios to the first row's."""
        first = next(iter(rows.values()))
        heads = ("requests", "wall s", "ratio", "CPU ms/req", "peak MB", "ratio")
        lines = [f"\n{'':<16}" + "".join(f"{head:>12}" for head in heads)]
        for name, row in rows.items():
            benchmark.extra_info[name] = asdict(row)
            lines.append(
                f"{name:<16}{row.requests:>12}{row.wall:>12.1f}{row.wall / first.wall:>12.2f}"
                f"{row.cpu_ms_a_request:>12.2f}{row.megabytes:>12.0f}"
                f"{row.megabytes / first.megabytes:>12.2f}"
            )
        with capsys.disabled():
            print(*lines, *notes, sep="\n", flush=True)

    return table


def test_200_ms_a_reply(benchmark, race, show):
    loop = race.other("bare_loop", STEADY)
    ours = benchmark.pedantic(race.symgate, (STEADY,), rounds=1)
    peers = {name: race.other(name, STEADY) for name, module in PEERS.items() if find_spec(module)}
    absent = [f"{name} is not installed, so not compared" for name in PEERS if name not in peers]
    show({"bare loop": loop, "symgate": ours, **peers}, *absent)
    assert ours.wall <= 1.25 * loop.wall
    assert [name for name, peer in peers.items() if peer.wall <= ours.wall] == []
    assert ours.cpu_ms_a_request <= loop.cpu_ms_a_request + 1
    assert ours.megabytes <= 200


def test_a_long_tail(benchmark, race, show):
    loop = race.other("bare_loop", LONG_TAIL)
    ours = benchmark.pedantic(race.symgate, (LONG_TAIL,), rounds=1)
    show({"bare loop": loop, "symgate": ours})
    assert ours.wall <= 1.25 * loop.wall


def test_ten_times_the_samples(benchmark, race, show):
    once = race.symgate_once(STEADY)
    tenfold = benchmark.pedantic(race.symgate, (STEADY, 10 * PAPER.samples), rounds=1)
    show({"100 samples": once, "1,000 samples": tenfold})
    assert tenfold.wall <= 10 * once.wall
    assert tenfold.megabytes <= 2 * once.megabytes
