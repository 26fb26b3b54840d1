"""Where this install came from, so that a workflow can install the same."""

import json
import re
from importlib.metadata import PackageNotFoundError, distribution
from urllib.parse import urlsplit


def install_source() -> str | None:
    try:
        return requirement(distribution("symgate").read_text("direct_url.json") or "")
    except PackageNotFoundError:
        return None


def requirement(record: str) -> str | None:
    """Return what pip would install for its record, less credentials. A local source has none."""
    try:
        fields = json.loads(record)
        url, vcs = urlsplit(fields["url"]), fields.get("vcs_info")
        # An ssh user names the service, while one in an https URL is often a token.
        user = "git@" if url.scheme == "ssh" and url.username == "git" else ""
        source = f"{url.scheme}://{user}{url.netloc.rpartition('@')[2]}{url.path}"
        if vcs:
            source = f"{vcs['vcs']}+{source}@{vcs['commit_id']}"
        if folder := fields.get("subdirectory"):
            source += f"#subdirectory={folder}"
    except (ValueError, KeyError, TypeError):
        return None
    remote = url.scheme != "file" and url.hostname and not url.query
    # It goes between quotes in a workflow.
    return source if remote and re.fullmatch(r"[\w+:/@.~%#=-]+", source) else None
