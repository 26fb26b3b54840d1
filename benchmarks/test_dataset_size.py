"""The time that a data set takes, against its size. The model answers at once, so all is ours."""

import resource
import subprocess
import sys

import pytest

from symgate.store.run import StoredRun

CLIENT = """
from random import Random

class Instant:
    def __init__(self, luck):
        self.luck = luck

    async def ask(self, prompt):
        return "no" if Random(f"{self.luck}{prompt.user}").random() < 0.15 else "yes"
"""
SETTINGS = 'datasets.ours.file = "ours.csv"\nmodels.instant.client = "instant.py:Instant"'
RUN = "run -m ours --model instant"


def cpu_seconds(folder, command):
    """Unlike the time on the clock, this leaves out the wait for a busy machine."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    words = [sys.executable, "-m", "symgate", *command.split()]
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def gated_run(folder, rows, groups):
    """The seconds of a whole `symgate run` against a baseline, with Allure's results."""
    folder.mkdir()
    lines = (f'{n},g{n % groups},"Ticket {n} {"is, alas, late. " * 12}",yes\n' for n in range(rows))
    (folder / "ours.csv").write_text("id,group,question,answer\n" + "".join(lines))
    (folder / "instant.py").write_text(CLIENT)
    (folder / "symgate.toml").write_text(SETTINGS)
    cpu_seconds(folder, f"{RUN} --model-option luck=1 --threshold none")
    cpu_seconds(folder, "baseline accept")
    seconds = cpu_seconds(folder, f"{RUN} --model-option luck=2 --run-dir gated --alluredir=allure")
    with StoredRun.open(folder / "gated") as run:
        assert run.summary.pooled[0].asked == rows
    return seconds


@pytest.mark.parametrize("groups", [1, 20])
def test_ten_times_the_rows_take_at_most_ten_times_as_long(tmp_path, capsys, groups):
    small, large = (gated_run(tmp_path / str(n), n, groups) for n in (2_000, 20_000))
    with capsys.disabled():
        print(f"\ngroups {groups}: {small:.1f} and {large:.1f} s of CPU, {large / small:.1f} times")
    assert large <= 10 * small
