"""Settings as they may be stored and shown: JSON, with no frames, objects or secrets."""

import math
import re
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from bootfold.data.download import without_secrets

_URL = re.compile(r"(?<![\w+.-])[\w+.-]+://(?:\$\{[^}]*\}|\S)+")
_LOGIN_OR_QUERY_FROM_VARIABLE = re.compile(r"(?<=://)(?:[^/@]*:)?\$\{[^}]*\}@|[?&](?:[\w.-]+=)?\$\{[^}]*\}")
_VARIABLE = re.compile(r"\$\{[^}]*\}")


def public(value: Any) -> Any:
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, str):
        return without_url_secrets(value)
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, list | tuple | range):
        return [public(item) for item in value]
    if isinstance(value, Mapping):
        return {str(key): item if item is None else public(item) for key, item in value.items()}
    if isinstance(value, BaseModel):
        return public({**vars(value), **(value.model_extra or {})})
    if hasattr(type(value), "get_params"):
        return f"<{' '.join(repr(value).split())}>"
    return (
        f"<function {value.__name__}>"
        if callable(value) and hasattr(value, "__name__")
        else f"<{type(value).__name__}>"
    )


def without_url_secrets(text: str) -> str:
    """URLs lose their logins and queries, unless those come from variables, which give nothing away."""
    return _URL.sub(_public_url, text) if "://" in text else str(text)


def _public_url(found: re.Match[str]) -> str:
    written_out = _VARIABLE.sub("x", _LOGIN_OR_QUERY_FROM_VARIABLE.sub("", found[0]))
    written_out = written_out if "?" in written_out else written_out.replace("&", "?", 1)
    return found[0] if without_secrets(written_out) == written_out else without_secrets(found[0])
