"""Bodies in the shapes that real servers send, for a hook of the loopback server."""

import json

from tests.loopback import Raw


def error(message, code=400, **more):
    return {"error": {"message": message, "code": code, **more}}


FULL_CACHE = error("Context size has been exceeded.", 500, type="server_error")


def events(*bodies, name=None):
    start = f"event: {name}\n" if name else ""
    stream = "".join(f"{start}data: {json.dumps(body)}\n\n" for body in bodies)
    return Raw(stream, content_type="text/event-stream")


def completion(ask, text, read, written, *, cut=False, **usage):
    """A 200 with these token counts, in the form that was asked for."""
    streams = ask.body.get("stream")
    if ask.provider == "anthropic":
        usage |= {"input_tokens": read, "output_tokens": written}
        block = {"type": "text", "text": text}
        body = {"stop_reason": "max_tokens" if cut else "end_turn", "usage": usage}
        start = {"type": "message_start", "message": body}
        content = {"type": "content_block_start", "content_block": block}
        return events(start, content) if streams else Raw(body | {"content": [block]})
    usage |= {"prompt_tokens": read, "completion_tokens": written}
    choice = {"delta" if streams else "message": {"content": text}}
    body = {"choices": [choice | {"finish_reason": "length" if cut else "stop"}], "usage": usage}
    return events(body) if streams else Raw(body)
