"""What a hook sees, and what it may answer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from tests.loopback._solve import solve


@dataclass
class Ask:
    provider: str
    model: str
    system: str
    user: str
    body: dict
    headers: Mapping
    query: Mapping
    path: str
    """For a batch's row, the URL that the row names."""
    batch: str | None = None
    """The id of the batch that it is a row of."""
    number: int = 0
    """Among all requests, from 1."""
    attempt: int = 0
    """Among the valid, admitted requests with this model and prompt, from 1."""
    in_flight: int = 0
    """When it arrived, itself included."""
    started: float = 0.0
    """By time.monotonic(), like `ended`."""
    ended: float | None = None
    status: int | None = None
    """None until it is answered, and for ever if it is dropped or hangs."""
    action: object = None
    signer: str | None = None
    """The AWS access key whose valid signature it bears."""

    @property
    def answer(self):
        return solve(self.user)

    @property
    def limit(self):
        fields = ("max_output_tokens", "max_completion_tokens", "max_tokens")
        return next((self.body[name] for name in fields if self.body.get(name)), None)

    @property
    def input_tokens(self):
        return tokens(self.system + self.user)


def tokens(text):
    return -(-len(text) // 4)


@dataclass(frozen=True)
class Say:
    text: str | None = None
    """None for the right answer."""
    reasoning: str = ""


@dataclass(frozen=True)
class Delay:
    seconds: float
    then: object = None


@dataclass(frozen=True)
class Hold:
    """Answers once a condition holds. Unlike a delay, it lasts on a busy machine."""

    until: Callable[[], object]
    then: object = None


@dataclass(frozen=True)
class Status:
    code: int
    message: str = "The request could not be served."
    retry_after: float | str | None = None


@dataclass(frozen=True)
class Raw:
    """A response exactly as given. A dict or list goes as JSON."""

    body: object
    status: int = 200
    content_type: str = "application/json"
    headers: dict = field(default_factory=dict)


class Wrong:
    """The right answer plus one."""


class Refusal: ...


class CutOff:
    """Stops at the token limit, with the right answer in its unfinished text."""


class NullContent: ...


class Overflow:
    """The prompt alone is longer than the context window."""


class Hang: ...


class Drop: ...


class Quota: ...


class Html: ...


class NoChoices: ...


class UnknownStop: ...


class Expire: ...
