"""A reply's token counts, in the words of any API. A count that cannot be true is no count."""

from dataclasses import replace

from model_fixtures._providers._wire import Json, count, table
from model_fixtures.messages import Reply, Stop


def with_cache_counts(reply: Reply, usage: Json) -> Reply:
    details = table(usage.get("prompt_tokens_details") or usage.get("input_tokens_details"))
    read = count(details.get("cached_tokens") or usage.get("cache_read_input_tokens")) or 0
    writes = details.get("cache_write_tokens") or usage.get("cache_creation_input_tokens")
    written = count(writes) or 0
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


def counts_thinking(reply: Reply, usage: Json) -> bool:
    details = table(usage.get("completion_tokens_details") or usage.get("output_tokens_details"))
    if count(details.get("reasoning_tokens") or details.get("thinking_tokens")):
        return True
    # Gemini counts it only in the total.
    shown = count(usage.get("completion_tokens"))
    return shown is not None and shown < (reply.output_tokens or 0)
