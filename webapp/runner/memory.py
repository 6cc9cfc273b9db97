"""Keeps a web process small although its requests may work on a million items."""

import ctypes
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, TypeVar, cast

from flask import request_tearing_down

T = TypeVar("T")
_M_ARENA_MAX = -8  # from glibc's malloc.h
_TURN = threading.Lock()
_held: ContextVar[list[Any] | None] = ContextVar("held", default=None)


def share_between_threads() -> None:
    """glibc gives each thread a heap of its own, and each would stay as large as it has ever been."""
    _call_glibc("mallopt", _M_ARENA_MAX, 1)


def for_this_request(make: Callable[[], T]) -> T:
    """Make something large once no other request holds any. It is gone when this request ends.

    The caller gets a weak reference, because a template's cycles would keep it until the next collection.
    """
    if (held := _held.get()) is None:
        _TURN.acquire()
        _held.set(held := [])
    held.append(make())
    return cast(T, weakref.proxy(held[-1]))


@request_tearing_down.connect
def _end_turn(_app: object, **_details: object) -> None:
    if _held.get() is not None:
        _held.set(None)
        _TURN.release()
        _call_glibc("malloc_trim", 0)


def _call_glibc(name: str, *arguments: int) -> None:
    with suppress(AttributeError):  # another C library
        getattr(ctypes.CDLL(None), name)(*arguments)
