"""Settings as they may be stored and shown: JSON, with no frames, objects or secrets."""

import math
import re
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")
_QUERY = re.compile(r"(://[^\s?#]*[?#])\S+")


def public(value: Any) -> Any:
    if isinstance(value, str):
        return without_url_secrets(value)
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, BaseModel):
        return public({**vars(value), **(value.model_extra or {})})
    if isinstance(value, Mapping):
        return {str(key): public(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [public(item) for item in value]
    if hasattr(value, "get_params") and not isinstance(value, type):
        return f"<{' '.join(repr(value).split())}>"
    return f"<function {value.__name__}>" if hasattr(value, "__qualname__") else f"<{type(value).__name__}>"


def without_url_secrets(text: str) -> str:
    """Any URL's user, password and query give way to stars."""
    if "://" not in text:
        return str(text)
    return _QUERY.sub(r"\1***", _CREDENTIALS.sub("***@", text))
