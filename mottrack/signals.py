"""Signals that end a run. Each unwinds the stack, as Ctrl-C does, so that records are closed and drafts removed."""

from __future__ import annotations

import _thread
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType
from typing import Any

_NAMES = "SIGINT SIGTERM SIGHUP SIGQUIT SIGUSR1 SIGUSR2 SIGALRM SIGVTALRM SIGPROF SIGXCPU SIGPWR SIGBREAK"
_NUMBERS = [getattr(signal, name) for name in _NAMES.split() if hasattr(signal, name)]
_AGAIN_S = 0.05  # enough for the callback that swallowed a signal to return


class _Handler:
    """received: the number of the signal that is ending the run, or 0."""

    def __init__(self) -> None:
        self.received, self.is_installed, self.is_held, self.is_waiting = 0, False, False, False

    def __call__(self, number: int, frame: FrameType | None) -> None:
        self.received, self.is_waiting = number, self.is_held
        if not self.is_held:
            raise self.ending()

    def ending(self) -> BaseException:
        return KeyboardInterrupt() if self.received == signal.SIGINT else SystemExit(128 + self.received)


_handler = _Handler()


def _is_main_thread() -> bool:
    """Only it gets signals."""
    return threading.current_thread() is threading.main_thread()


@contextmanager
def catching_signals() -> Iterator[None]:
    """A signal leaves this block as KeyboardInterrupt or SystemExit, even if a library swallows or wraps that.

    Signals that the caller ignores, as under nohup, or has a handler for, are left alone.
    """
    if _handler.is_installed or not _is_main_thread():
        yield
        return
    usual_hook = sys.unraisablehook

    def raise_again(unraisable: Any) -> None:
        """Python drops what is raised in a finaliser or a C callback, of which compiling has many."""
        if _handler.received and issubclass(unraisable.exc_type, KeyboardInterrupt | SystemExit):
            threading.Timer(_AGAIN_S, _interrupt_again).start()
        else:
            usual_hook(unraisable)

    _handler.is_installed, _handler.received = True, 0
    try:
        with ExitStack() as stack:
            for number in _NUMBERS:
                if signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler):
                    stack.callback(signal.signal, number, signal.signal(number, _handler))
            stack.callback(setattr, sys, "unraisablehook", usual_hook)
            sys.unraisablehook = raise_again
            yield
    except Exception:
        if not _handler.received:
            raise
    finally:
        _handler.is_installed = False
    if _handler.received:
        raise _handler.ending()


def _interrupt_again() -> None:
    if _handler.is_installed:
        _thread.interrupt_main(signal.Signals(_handler.received))


@contextmanager
def holding_signals() -> Iterator[None]:
    """Around brief work that must not stop half done. A signal takes effect when the block ends."""
    if _handler.is_held or not _is_main_thread():
        yield
        return
    with catching_signals():
        _handler.is_held = True
        try:
            yield
        finally:
            _handler.is_held = False
        if _handler.is_waiting:
            _handler.is_waiting = False
            raise _handler.ending()
