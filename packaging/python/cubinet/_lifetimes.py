"""Keeps tensors alive until the kernel that uses them has run.

A framework reuses a freed tensor's memory at once, trusting its own stream to order the old use
before the new. That fails for a kernel on any other stream. So an event follows such a launch, and
a thread drops the tensors when the event is done, even if nothing is ever launched again.
"""

from __future__ import annotations

import contextlib
import queue
import threading
import time

from . import _abi

_POLL_SECONDS = 0.01

_Held = tuple[int, int, object]  # the stream, the event and the owners

_arrivals: queue.SimpleQueue[_Held] = queue.SimpleQueue()
_releaser = threading.Thread()

# Built in, so that no KeyboardInterrupt can come between a launch and this.
hold = _arrivals.put


def prepare_to_hold() -> None:
    """A race or an interrupt may start a second thread, which does no harm."""
    global _releaser
    if not _releaser.is_alive():
        _releaser = threading.Thread(target=_release_forever, name="cubinet", daemon=True)
        _releaser.start()


def _release_forever() -> None:
    _abi.relax_capture_mode()
    held: list[_Held] = []
    while True:
        held = held or [_arrivals.get()]
        time.sleep(_POLL_SECONDS)
        with contextlib.suppress(queue.Empty):
            while True:
                held.append(_arrivals.get_nowait())
        held = _unfinished(held)


def _unfinished(held: list[_Held]) -> list[_Held]:
    busy_streams, kept = set(), []
    for entry in held:
        stream, event, _ = entry
        if stream in busy_streams or not _abi.destroy_if_done(event):
            busy_streams.add(stream)
            kept.append(entry)
    return kept
