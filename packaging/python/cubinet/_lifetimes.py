"""Keeps tensors alive until the kernel that uses them has run.

A framework reuses a freed tensor's memory at once, trusting its own stream to order the old use
before the new. That fails for a kernel on any other stream. So an event follows such a launch, and
a thread drops the tensors when the event is done, even if nothing is ever launched again.
"""

from __future__ import annotations

import threading
import time
from collections import deque

from . import _abi

_POLL_SECONDS = 0.01

_held: deque[tuple[int, int, object]] = deque()  # the stream, the event and the owners
_releasing = threading.Lock()  # held while the thread runs


def hold(stream: int, event: int, owners: object) -> None:
    _held.append((stream, event, owners))
    if not _releasing.locked():
        _start_releasing()


def _start_releasing() -> None:
    if _releasing.acquire(blocking=False):
        threading.Thread(target=_release_all, name="cubinet", daemon=True).start()


def _release_all() -> None:
    _abi.relax_capture_mode()
    while _held:
        time.sleep(_POLL_SECONDS)
        _release_finished()
    _releasing.release()
    if _held:  # it came while the lock was still held
        _start_releasing()


def _release_finished() -> None:
    busy_streams = set()
    for _ in range(len(_held)):
        stream, event, _owners = entry = _held.popleft()
        if stream in busy_streams or not _abi.destroy_if_done(event):
            busy_streams.add(stream)
            _held.append(entry)
