"""Time and memory of comparing two large logs, as ratios in one run."""

import json
import os
import subprocess
import sys

REPLY = "word " * 1000


def compared(folder, samples):
    """Return the processor seconds and the peak megabytes of `symgate compare` on lm-eval logs."""
    for side in ("old", "new"):
        (folder / side).mkdir(parents=True)
        with (folder / side / "samples_sums.jsonl").open("w") as file:
            for n in range(samples):
                score = n % 10 > (side == "new")
                line = {
                    "doc_id": n,
                    "doc": n,
                    "resps": [[REPLY]],
                    "filtered_resps": [],
                    "acc": score,
                }
                file.write(json.dumps(line) + "\n")
    command = [sys.executable, "-m", "symgate", "compare", "old", "new"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        _, status, used = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) == 1
    return used.ru_utime + used.ru_stime, used.ru_maxrss / 1000


def test_ten_times_the_samples(tmp_path, capsys):
    (short, small), (long, large) = (compared(tmp_path / str(n), n) for n in (10_000, 100_000))
    replies = 100_000 * len(REPLY) / 1e6
    with capsys.disabled():
        print(f"\n{long:.1f} s, {long / short:.1f} times as long; {small:.0f} and {large:.0f} MB")
    assert long <= 10 * short
    assert large < replies
