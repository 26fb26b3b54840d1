"""What a reply and its token counts show of whether a model ran, thought and finished."""

import re
from dataclasses import replace

from model_fixtures._providers._wire import Json, as_count, as_dict
from model_fixtures.messages import Prompt, Reply, Stop

_LONGEST_NOTICE = 1000
_NOTICE = re.compile(
    r"\A\W*error\W+\w|\A[\w .\[-]{0,40}(error|exception)( \d{3})?[:\]]|\A\s*<(!doctype|html)"
    r"|\b(an|internal|server|unexpected|unknown|api|proxy|network|connection) error\b"
    r"|\b(upstream|gateway|backends?|unavailable|overloaded|timed? ?out|unauthorized)\b"
    r"|\b(busy|loading|maintenance|insufficient|retry|request.id)\b"
    r"|rate.limit|too many requests|try again|request failed|failed to \w+|went wrong"
    r"|connection (refused|reset|closed)|(quota|credits?|balance) (\w+ )?(exceeded|exhausted)"
    r"|\b(http|status)( code)?\W{1,3}[45]\d\d\b",
    re.IGNORECASE,
)
_MAY_ANSWER = re.compile(
    r"\d\W*\Z|\d\*\*|\b(times?|once|twice|occurrences?)\b|(\b[a-z]\W{1,4}){5}|[a-z]{25}"
)
_WORKING = re.compile(r"\banswer\W*(is\b|:|\d)|\d\W* = |\\boxed", re.IGNORECASE)
_SENTENCE_END = re.compile(r"""([.!?\u3002]|\}|\\\]|\$\$)["')*$\s]*\Z""")
_THINKING_TAG = re.compile(r"think(ing)?\|?[>\]]", re.IGNORECASE)


class ProxyReplyDetector:
    """The detector learns which texts a proxy sends in place of a model's reply."""

    def __init__(self) -> None:
        self._server_counts = False
        self._first_prompts: dict[str, int] = {}
        """This maps each uncounted text, less digits, to a hash of the first prompt to get it."""

    def no_model_ran(self, prompt: Prompt | None, reply: Reply) -> bool:
        self._server_counts = self._server_counts or bool(reply.input_tokens)
        if reply.input_tokens or reply.reasoning or reply.tool_calls:
            return False
        if reply.stop in (Stop.REFUSED, Stop.CONTEXT_WINDOW):
            return False
        if not (text := reply.text.strip()):
            # Hidden thinking may use up the limit on a server that gives no counts at all.
            return reply.stop is Stop.DONE or (reply.input_tokens == 0 and not reply.output_tokens)
        never_counts = reply.input_tokens is None and not self._server_counts
        if len(text) > _LONGEST_NOTICE or never_counts or _WORKING.search(text):
            return False
        if _NOTICE.search(text):
            return True
        first = self._first_prompts.setdefault(re.sub(r"\d+", "", text), hash(prompt))
        return not _MAY_ANSWER.search(text) and (self._server_counts or first != hash(prompt))


def stopped_by_limit(reply: Reply, limit: int) -> bool:
    """Some servers say "stop" at the limit too. More tokens than that show it was not kept."""
    at_limit = reply.stop is Stop.DONE and reply.output_tokens == limit
    last = reply.tool_calls[-1].arguments if reply.tool_calls else reply.text
    return at_limit and not _SENTENCE_END.search(last[-20:])


def shows_thinking(reply: Reply, usage: Json) -> bool:
    unseen = reply.stop is Stop.TOKEN_LIMIT and not (reply.text.strip() or reply.tool_calls)
    if reply.reasoning or unseen or _counts_thinking(reply, usage):
        return True
    return reply.stop is Stop.TOKEN_LIMIT and bool(_THINKING_TAG.search(reply.text[:40]))


def with_cache_counts(reply: Reply, usage: Json) -> Reply:
    details = as_dict(usage.get("prompt_tokens_details") or usage.get("input_tokens_details"))
    read = as_count(details.get("cached_tokens") or usage.get("cache_read_input_tokens")) or 0
    writes = details.get("cache_write_tokens") or usage.get("cache_creation_input_tokens")
    written = as_count(writes) or 0
    cached = read + written
    if not cached or (total := reply.input_tokens) is None:
        return reply
    if cached > total:  # Some gateways leave the cached tokens out of the prompt's count.
        total += cached
    return replace(reply, input_tokens=total, cache_read_tokens=read, cache_write_tokens=written)


def without_false_zeros(reply: Reply) -> Reply:
    """A server that does not count may say 0, which would make its replies look free."""
    wrote = reply.text or reply.reasoning or reply.tool_calls or reply.stop is Stop.TOKEN_LIMIT
    if reply.input_tokens == 0 and (wrote or reply.stop is not Stop.CONTEXT_WINDOW):
        return replace(reply, input_tokens=None, output_tokens=reply.output_tokens or None)
    return replace(reply, output_tokens=None) if reply.output_tokens == 0 and wrote else reply


def _counts_thinking(reply: Reply, usage: Json) -> bool:
    details = as_dict(usage.get("completion_tokens_details") or usage.get("output_tokens_details"))
    if as_count(details.get("reasoning_tokens") or details.get("thinking_tokens")):
        return True
    # Gemini counts it only in the total.
    shown = as_count(usage.get("completion_tokens"))
    return shown is not None and shown < (reply.output_tokens or 0)
