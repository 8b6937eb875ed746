"""Keeps Ctrl-C working during the library's calls that cannot be cancelled, such as loading."""

from __future__ import annotations

import atexit
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from . import _core

Result = TypeVar("Result")

SIGNAL_SECONDS = 0.05  # a signal that another thread receives does not end a wait
_running: set[Future[Any]] = set()


def interruptible(work: Callable[[], Result]) -> Result:
    """Does `work` on another thread, so that this one can handle signals. If one raises, the result is dropped."""
    if threading.current_thread() is not threading.main_thread():
        return work()
    future: Future[Result] = Future()

    def run() -> None:
        _running.add(future)
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)
        finally:
            _running.discard(future)

    threading.Thread(target=run, name="scoria", daemon=True).start()
    while not future.done():
        wait([future], SIGNAL_SECONDS)
    return future.result()


@atexit.register
def _before_exit() -> None:
    # An ordinary exit destroys the library's globals, which abandoned work may still use. After a KeyboardInterrupt
    # that nobody caught, Python ends by the signal instead, and need not wait.
    try:
        if not isinstance(getattr(sys, "last_value", None), KeyboardInterrupt):
            wait(list(_running))
    finally:
        _core.park_other_threads()
