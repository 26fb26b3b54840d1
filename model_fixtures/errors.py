"""The ways in which asking a model goes wrong."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from enum import StrEnum

from model_fixtures.messages import Reply


class SetupError(Exception):
    """Bad input was found before any request. The message gives the cause and the fix."""


class ErrorKind(StrEnum):
    RATE_LIMIT = "rate_limit"
    """A 429 is asked again, and may lower the concurrency."""
    SERVER = "server"
    """A 5xx or the like is asked again, and is not billed."""
    DROPPED = "dropped"
    """The connection broke after the request left. It is asked again, and may be billed."""
    TIMEOUT = "timeout"
    """The request is asked again, and may be billed."""
    GARBLED = "garbled"
    """A 200 with no usable reply is asked again, and may be billed."""
    UNREACHABLE = "unreachable"
    """No connection could be made. This stops the run unless it passes within seconds."""
    REJECTED = "rejected"
    """The server will not take this request as it is, so it is not asked again."""
    AUTH = "auth"
    """The server refused access, which stops the run."""
    RETIRED = "retired"
    """The model is unknown or gone, which stops the run."""
    QUOTA = "quota"
    """No credit or quota is left, which stops the run."""


class ModelError(Exception):
    """One attempt gave no usable reply. It says nothing about the model's ability."""

    status: int | None = None
    """The server that failed first gave this HTTP status."""
    words = ""
    """The server said this, which the message quotes."""

    def __init__(self, kind: ErrorKind, message: str, retry_after: float | None = None) -> None:
        super().__init__(kind, message, retry_after)
        self.kind = kind
        self.message = message
        self.retry_after = retry_after

    def __str__(self) -> str:
        return self.message


class RequestChanged(ModelError):
    """The client has learnt from this answer, and would now send a different request."""

    discarded: Reply | None = None
    """This reply is asked for again, and was paid for all the same."""

    def __init__(self, kind: ErrorKind, message: str, retry_after: float | None = 0) -> None:
        super().__init__(kind, message, retry_after)


class LimitRaised(RequestChanged):
    """Every request from now on may be answered with `limit` tokens, and so may cost more."""

    def __init__(self, kind: ErrorKind, message: str, limit: int) -> None:
        super().__init__(kind, message)
        self.limit = limit


class ServerFull(RequestChanged):
    """The server ran out of context, which its requests may share. Only one that was alone there
    is too long, and then `reply_if_alone` is its reply."""

    def __init__(self, message: str, reply_if_alone: Reply) -> None:
        super().__init__(ErrorKind.SERVER, message)
        self.reply_if_alone = reply_if_alone


class FeatureRefused(ModelError):
    """The server refuses the prompt's schema or its tools, whatever the question."""

    def __init__(self, message: str) -> None:
        super().__init__(ErrorKind.REJECTED, message)
        self.args = (message,)


def described(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")


@contextmanager
def blaming(subject: str, fix: str, clean: Callable[[str], str] = str) -> Iterator[None]:
    """Raise SetupError for whatever the user's code raises, pytest's skip and an exit included."""
    try:
        yield
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        raise SetupError(f"{subject} {clean(described(error)).rstrip('.')}. {fix}") from None


def nearest(word: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the closest known word, or else lists them all."""
    choices = sorted(known)
    if close := get_close_matches(word, choices, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from: {', '.join(choices)}." if choices else "There are none."
