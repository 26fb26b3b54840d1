"""Tell whether a server answers under the name of the model that was asked for."""

import re

_SNAPSHOT = re.compile(r"(?:[-@](?:\d{4}-\d\d-\d\d|\d{8}|\d{3,4}|\d\d-\d\d)|@[0-9a-f]{40})$")
_DECORATION = re.compile(r"^(?:[a-z-]+\.)+(?=[a-z]+-)|-v\d+:\d+$|[-:]latest$|:free$|\.gguf$")


def is_same_model(one: str, other: str) -> bool:
    """Ignore a vendor's prefix, the spelling, and a date that only one of the two names has."""
    (name, snapshot), (other_name, other_snapshot) = _parts(one), _parts(other)
    return name == other_name and (snapshot == other_snapshot or not (snapshot and other_snapshot))


def is_certainly_same_model(asked: str, served: str) -> bool:
    """Be stricter: the served name may add a date, but not lose one, nor have another vendor."""
    vendors = sorted((f"/{name.lower().rpartition('/')[0]}" for name in (asked, served)), key=len)
    same_vendor = vendors[0] == "/" or vendors[1].endswith(vendors[0])
    keeps_date = _parts(asked)[1] in ("", _parts(served)[1])
    return same_vendor and keeps_date and is_same_model(asked, served)


def _parts(name: str) -> tuple[str, str]:
    bare = _DECORATION.sub("", name.lower().rstrip("/").rpartition("/")[2])
    snapshot = found[0] if (found := _SNAPSHOT.search(bare)) else ""
    return re.sub(r"[\W_]", "-", bare.removesuffix(snapshot)), re.sub(r"\W", "", snapshot)
