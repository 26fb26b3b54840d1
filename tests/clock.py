"""An event loop whose clock jumps to the next timer, so that hours of waiting take no time."""

import asyncio
import selectors


class _JumpingSelector(selectors.DefaultSelector):
    now = 0.0

    def select(self, timeout=None):
        assert timeout is not None, "everything is waiting, and nothing will ever wake it"
        self.now += timeout
        return super().select(0)


class _Loop(asyncio.SelectorEventLoop):
    def __init__(self):
        self._clock = _JumpingSelector()
        super().__init__(self._clock)

    def time(self):
        return self._clock.now


def run_on_fake_clock(work):
    with asyncio.Runner(loop_factory=_Loop) as runner:
        return runner.run(work)


def now():
    return asyncio.get_running_loop().time()
