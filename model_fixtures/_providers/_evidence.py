"""What a 200 shows of whether a model ran, thought and finished, whatever its stop reason says."""

import re

from model_fixtures._providers._usage import counts_thinking
from model_fixtures._providers._wire import Json
from model_fixtures.messages import Reply, Stop

_LONGEST_NOTICE = 1000
_SHORTEST_SENTENCE = 20
_NOTICE = re.compile(
    r"\A\W*error\W+\w|\A[\w .\[-]{0,40}(error|exception)( \d{3})?[:\]]|\A\s*<(!doctype|html)"
    r"|\b(an|internal|server|unexpected|unknown|api|proxy|network|connection) error\b"
    r"|\b(upstream|gateway|backends?|unavailable|overloaded|timed out|unauthorized)\b"
    r"|rate.limit|too many requests|try again|request failed|failed to \w+|went wrong"
    r"|connection (refused|reset|closed)|(quota|credits?|balance) (\w+ )?(exceeded|exhausted)"
    r"|\b(http|status)( code)?\W{1,3}[45]\d\d\b",
    re.IGNORECASE,
)
_WORKING = re.compile(r"\banswer\b|\d\W* = |\\boxed", re.IGNORECASE)
_SENTENCE_END = re.compile(r"""([.!?\u3002]|\}|\\\]|\$\$)["')*$\s]*\Z""")
_THINKING_TAG = re.compile(r"think(ing)?\|?[>\]]", re.IGNORECASE)


def no_model_ran(reply: Reply, *, server_counts: bool) -> bool:
    """Whether a reply is a proxy's stand-in. `server_counts` if others came with their usage."""
    if reply.input_tokens or reply.reasoning or reply.stop in (Stop.REFUSED, Stop.CONTEXT_WINDOW):
        return False
    if not (text := reply.text.strip()):
        # Hidden thinking may use up the limit on a server that gives no counts at all.
        return reply.stop is Stop.DONE or (reply.input_tokens == 0 and not reply.output_tokens)
    if len(text) > _LONGEST_NOTICE or (reply.input_tokens is None and not server_counts):
        return False
    is_prose = len(text) >= _SHORTEST_SENTENCE and not any(map(str.isdigit, text))
    return (server_counts and is_prose) or bool(_NOTICE.search(text) and not _WORKING.search(text))


def stopped_by_limit(reply: Reply, limit: int) -> bool:
    """Some servers say "stop" at the limit too. More tokens than that show it was not kept."""
    at_limit = reply.stop is Stop.DONE and reply.output_tokens == limit
    return at_limit and not _SENTENCE_END.search(reply.text[-20:])


def shows_thinking(reply: Reply, usage: Json) -> bool:
    unseen = reply.stop is Stop.TOKEN_LIMIT and not reply.text.strip()
    if reply.reasoning or unseen or counts_thinking(reply, usage):
        return True
    return reply.stop is Stop.TOKEN_LIMIT and bool(_THINKING_TAG.search(reply.text[:40]))
