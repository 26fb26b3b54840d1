"""The time that a data set takes, against its size. The model answers at once, so all is ours."""

import time

import pytest

import symgate
from symgate.cli import main

CLIENT = """
from random import Random

class Instant:
    def __init__(self, luck):
        self.luck = luck

    async def ask(self, prompt):
        return "no" if Random(f"{self.luck}{prompt.user}").random() < 0.15 else "yes"
"""
SETTINGS = 'datasets.ours.file = "ours.csv"\nmodels.instant.client = "instant.py:Instant"'


def seconds(folder, monkeypatch, rows, groups):
    """To read the file, record a baseline, gate a second run against it and write the page."""
    folder.mkdir()
    monkeypatch.chdir(folder)
    lines = (f'{n},g{n % groups},"Ticket {n} {"is, alas, late. " * 12}",yes\n' for n in range(rows))
    (folder / "ours.csv").write_text("id,group,question,answer\n" + "".join(lines))
    (folder / "instant.py").write_text(CLIENT)
    (folder / "symgate.toml").write_text(SETTINGS)
    began = time.process_time()
    symgate.run(model="instant", model_option={"luck": 1}, select="ours")
    assert main(["baseline", "accept"]) == 0
    run = symgate.run(model="instant", model_option={"luck": 2}, select="ours")
    assert main(["report"]) == 0
    assert (run.verdict, run.summary["pooled"][0]["asked"]) == ("pass", rows)
    return time.process_time() - began


@pytest.mark.parametrize("groups", [1, 20])
def test_ten_times_the_rows_take_at_most_ten_times_as_long(tmp_path, monkeypatch, capsys, groups):
    seconds(tmp_path / "warm", monkeypatch, 500, groups)
    small, large = (seconds(tmp_path / str(n), monkeypatch, n, groups) for n in (2_000, 20_000))
    with capsys.disabled():
        print(f"\ngroups {groups}: {small:.1f} and {large:.1f} s of CPU, {large / small:.1f} times")
    assert large <= 10 * small
