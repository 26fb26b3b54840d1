"""What a reply and its token counts show of whether a model thought and finished."""

import re
from dataclasses import replace

from model_fixtures._providers._wire import Json, as_count, as_dict
from model_fixtures.messages import Reply, Stop

_LOOP = re.compile(r"(.{1,40}?)\1{7,}", re.DOTALL)
_SHORTEST_LOOP = 30
_SENTENCE_END = re.compile(r"""([.!?\u3002]|\}|\\\]|\$\$)["')*$\s]*\Z""")
_THINKING_TAG = re.compile(r"think(ing)?\|?[>\]]", re.IGNORECASE)


def ends_in_loop(text: str) -> bool:
    repeated = _LOOP.match(text[-400:][::-1])
    return repeated is not None and len(repeated[0]) >= _SHORTEST_LOOP


def stopped_by_limit(reply: Reply, limit: int) -> bool:
    """Some servers say "stop" at the limit too. More tokens than that show it was not kept."""
    at_limit = reply.stop is Stop.DONE and reply.output_tokens == limit
    last = reply.tool_calls[-1].arguments if reply.tool_calls else reply.text
    return at_limit and not _SENTENCE_END.search(last[-20:])


def shows_thinking(reply: Reply, usage: Json) -> bool:
    """Judge a reply that the token limit cut off."""
    unseen = not (reply.text.strip() or reply.tool_calls)
    if reply.reasoning or unseen or _counts_thinking(reply, usage):
        return True
    return bool(_THINKING_TAG.search(reply.text[:40]))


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
