"""What a hook sees, and what it may answer."""

import json
from collections.abc import Callable, Mapping, Sequence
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
    schema: dict | None = None
    """The JSON schema of the reply, from whichever field this API has for it."""
    tools: tuple[str, ...] = ()
    """The names of the tools on offer."""
    logprobs: bool = False
    """Whether it asks for log-probabilities."""

    @property
    def answer(self):
        return solve(self.user)

    @property
    def limit(self):
        fields = ("max_output_tokens", "max_completion_tokens", "max_tokens")
        return next((self.body[name] for name in fields if self.body.get(name)), None)

    @property
    def input_tokens(self):
        extras = (json.dumps(each) for each in (self.schema, self.body.get("tools")) if each)
        return tokens(self.system + self.user + "".join(extras))


def tokens(text):
    return -(-len(text) // 4)


@dataclass(frozen=True)
class Say:
    text: str | None = None
    """None for the right answer."""
    reasoning: str = ""
    calls: Sequence[tuple[str, str]] | None = None
    """Each tool's name, and the text of its arguments. With these, the default text is none."""
    input_tokens: int | None = None
    output_tokens: int | None = None
    """Thinking included."""
    served_model: str | None = None
    probabilities: Sequence[tuple[str, float]] | None = None
    """Each token and its probability, for a request that asks."""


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
    """The right answer, with its number or its last term one higher, or its last letter changed."""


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
