"""The server as a process, for benchmarks."""

import argparse
import json
import threading
from contextlib import suppress

from tests.loopback import Delay, Loopback

parser = argparse.ArgumentParser(prog="python -m tests.loopback")
parser.add_argument("--port", type=int, default=0)
parser.add_argument("--delay", type=float, default=0, help="seconds that a reply takes")
parser.add_argument("--slow-every", type=int, help="every Nth reply takes --slow-delay instead")
parser.add_argument("--slow-delay", type=float, default=3)
parser.add_argument("--admit", type=int, help="requests in flight; any more get a 429")
flags = parser.parse_args()


def paced(ask):
    is_slow = flags.slow_every and ask.number % flags.slow_every == 0
    return Delay(flags.slow_delay if is_slow else flags.delay)


with Loopback(paced, admit=flags.admit, port=flags.port, keep_log=False) as server:
    print(json.dumps({"url": server.url(), "env": server.env()}), flush=True)
    with suppress(KeyboardInterrupt):
        threading.Event().wait()
