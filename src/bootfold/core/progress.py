"""Long work says how far it is; whoever started it decides whether to show that."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeAlias, TypeVar

T = TypeVar("T")
Listener: TypeAlias = Callable[[str, int, int], None]  # what is counted, how many are done, of how many

_listener: ContextVar[Listener | None] = ContextVar("progress_listener", default=None)


@contextmanager
def reported_to(listener: Listener | None) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def tracked(items: Iterable[T], label: str, total: int) -> Iterator[T]:
    listener = _listener.get()
    for done, item in enumerate(items, 1):
        yield item
        if listener:
            listener(label, done, total)
