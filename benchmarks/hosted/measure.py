"""Runs a command, and writes its wall time, CPU time and peak memory: measure.py FILE COMMAND...

A child's peak memory starts at its parent's, so the parent has to be as small as this.
"""

import json
import os
import sys
import time
from pathlib import Path

file, *command = sys.argv[1:]
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
figures = {
    "wall": time.perf_counter() - start,
    "cpu": usage.ru_utime + usage.ru_stime,
    "megabytes": usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6,
}
Path(file).write_text(json.dumps(figures))
sys.exit(os.waitstatus_to_exitcode(status))
