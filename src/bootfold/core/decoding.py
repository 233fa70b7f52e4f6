"""The encodings in which people save text files."""

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")


def encoding_of(sample: bytes) -> str | None:
    """None if the bytes are not text."""
    if sample.isascii() and b"\0" not in sample:  # chardet takes 0.2 s to load
        return "utf-8"
    import chardet

    return chardet.detect(sample, max_bytes=len(sample), include_encodings=_ENCODINGS, compat_names=False)["encoding"]
