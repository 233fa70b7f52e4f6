"""A cached property that threads can work out side by side."""

from functools import cached_property
from typing import Any, TypeVar

T = TypeVar("T")


class unlocked_property(cached_property[T]):
    """Python 3.11's `cached_property` holds one lock for all instances of a class, so threads would take turns."""

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        if instance is None:
            return self
        return vars(instance).setdefault(self.attrname, self.func(instance))
