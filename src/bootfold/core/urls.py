"""Keeps the secrets in an address out of messages, logs and reports."""

import re

_URL = re.compile(r"(?<![\w+.-])[\w+.-]+://(?:\$\{[^}]*\}|\S)+")
_LOGIN_OR_QUERY_FROM_VARIABLE = re.compile(r"(?<=://)(?:[^/@]*:)?\$\{[^}]*\}@|[?&](?:[\w.-]+=)?\$\{[^}]*\}")
_VARIABLE = re.compile(r"\$\{[^}]*\}")

_SCHEME = r"\s*[A-Za-z][A-Za-z0-9+.-]+://"
# Any other part of a query may be a token or a signature.
_PUBLIC_QUERY = re.compile(r"(dl|download|export|format|gid|output|raw)=\w*")


def is_url(value: object) -> bool:
    return isinstance(value, str) and re.match(_SCHEME, value) is not None


def without_secrets(url: str) -> str:
    """The address without its user, password, fragment and query, save for parts that only pick a format."""
    # A password that was pasted unescaped may hold any of / ? # @.
    url = re.sub(r"(?s)^([^/]*//)?(?:[^/?#@:]*:(?!\d+/|//).*@|[^/?#]*@)", r"\1", url.strip(), count=1)
    address, _, query = url.partition("#")[0].partition("?")
    public = "&".join(filter(_PUBLIC_QUERY.fullmatch, query.split("&")))
    return address.partition(";")[0] + (f"?{public}" if public else "")


def without_url_secrets(text: str) -> str:
    """URLs lose their logins and queries, unless those come from variables, which give nothing away."""
    return _URL.sub(_public_url, text) if "://" in text else str(text)


def _public_url(found: re.Match[str]) -> str:
    written_out = _VARIABLE.sub("x", _LOGIN_OR_QUERY_FROM_VARIABLE.sub("", found[0]))
    written_out = written_out if "?" in written_out else written_out.replace("&", "?", 1)
    return found[0] if without_secrets(written_out) == written_out else without_secrets(found[0])
