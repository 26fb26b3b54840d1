"""What every reader gives: a log, and in it one entry for each reply that was scored or failed."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

MOST_BYTES = 2_000_000_000
"""A file may have this size, and an archive may unpack to it."""
MOST_ENTRY_BYTES = 50_000_000
"""A line, or a member of an archive, is held whole in memory, and so has a limit of its own."""
UNNAMED_SET = "results"


class Entry(NamedTuple):
    model: str
    dataset: str
    row: str
    """This is the same in every run, whatever the prompt. A second entry of it is a repeat."""
    scores: Mapping[str, object]
    """Each metric has a number, a boolean or the text of one. None and NaN are no scores."""
    error: str | None = None
    """The request or the scorer failed. That is never a miss."""
    answer: str = ""
    """A row whose reference answer has changed is compared with nothing."""
    question: str = ""
    reply: str = ""
    name: str = ""
    """Reports show this, if `row` is not fit to read."""
    label: str | None = None
    """This tells the prompts apart, where one file tries several on one model."""
    group: str = ""
    cluster: str = ""
    is_cached: bool = False
    """The reply came from a cache, and so is no fresh repeat."""
    input_tokens: int | None = None
    output_tokens: int | None = None


@dataclass(frozen=True)
class Log:
    entries: Callable[[], Iterator[Entry]]
    """Each call reads the file from its start, and raises SetupError at a fault, with its place."""
    unfinished: str | None = None
    """This sentence says how the log shows that its run did not finish."""
    usual_metric: str | None = None
    """The tool's own verdict goes by this metric, so none need be named."""
    started: datetime | None = None
