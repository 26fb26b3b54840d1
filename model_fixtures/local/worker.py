"""The thread that runs the model, so that the event loop never waits for it."""

import atexit
import threading
from typing import Any

import torch

from model_fixtures.local.rows import BatchCapacity, BatchRow, DecodingBatch, RowQueue
from model_fixtures.local.threads import Threads


class _Closed(Exception):
    """A layer's hook raises this to end the pass in progress."""


class Worker:
    def __init__(self, model: Any, batch: DecodingBatch, capacity: BatchCapacity) -> None:
        self._batch = batch
        self._capacity = capacity
        self._queue = RowQueue()
        self._threads = Threads()
        # One pass over a long prompt can take many seconds, and a layer only a part of one.
        self._hooks = [
            layer.register_forward_pre_hook(self._before_layer)
            for stack in model.modules()
            if isinstance(stack, torch.nn.ModuleList)
            for layer in stack
        ]
        self._thread = threading.Thread(target=self._run, name="local-model", daemon=True)
        self._thread.start()
        # Python aborts if it exits while a daemon thread is inside torch.
        atexit.register(self.stop)

    def submit(self, row: BatchRow) -> None:
        self._queue.join(row)

    def stop(self) -> None:
        self._queue.close()
        self._thread.join()
        atexit.unregister(self.stop)
        for hook in self._hooks:
            hook.remove()

    def _before_layer(self, *_: object) -> None:
        if self._queue.closed:
            raise _Closed
        self._threads.adjust()

    def _run(self) -> None:
        with torch.inference_mode():
            while not self._queue.closed:
                if not self._batch.rows:
                    self._queue.gather()
                try:
                    self._batch.advance(self._queue, self._capacity)
                except _Closed:
                    break
                except Exception as error:
                    self._recover(error)
            for row in self._batch.rows + self._queue.take(lambda row: True):
                row.fail("The local model has been closed.")
            self._batch.clear()
        self._threads.restore()

    def _recover(self, error: Exception) -> None:
        rows = self._batch.rows
        self._batch.clear()
        if not _is_out_of_memory(error):
            for row in rows:
                row.fail(f"The local model failed: {type(error).__name__}: {error}")
        elif len(rows) > 1:
            self._capacity.rows = len(rows) // 2
            self._queue.put_back(rows)
        else:
            for row in rows:
                row.fail(
                    f"The local model ran out of memory on a single text of {row.length} tokens. "
                    "Lower --max-tokens or --levels, or use a smaller dtype or model."
                )


def _is_out_of_memory(error: Exception) -> bool:
    # Only CUDA raises the class. The CPU's and Apple's allocators raise RuntimeError.
    words = ("out of memory", "can't allocate memory", "not enough memory", "invalid buffer size")
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or any(
        word in str(error).lower() for word in words
    )
