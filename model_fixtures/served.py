"""Whether the name under which a server answers is that of the model that was asked for."""

import re

_SNAPSHOT = re.compile(r"(?:[-@](?:\d{4}-\d\d-\d\d|\d{8}|\d{3,4}|\d\d-\d\d)|@[0-9a-f]{40})$")
_DECORATION = re.compile(r"^(?:[a-z-]+\.)+(?=[a-z]+-)|-v\d+:\d+$|[-:]latest$|:free$|\.gguf$")


def is_same_model(one: str, other: str) -> bool:
    """But for a vendor's prefix, the spelling, and a date that only one of the two names has."""
    (name, snapshot), (other_name, other_snapshot) = _parts(one), _parts(other)
    return name == other_name and (snapshot == other_snapshot or not (snapshot and other_snapshot))


def _parts(name: str) -> tuple[str, str]:
    bare = _DECORATION.sub("", name.lower().rstrip("/").rpartition("/")[2])
    snapshot = found[0] if (found := _SNAPSHOT.search(bare)) else ""
    return re.sub(r"[\W_]", "-", bare.removesuffix(snapshot)), re.sub(r"\W", "", snapshot)
