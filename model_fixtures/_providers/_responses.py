"""OpenAI's Responses API: its replies, its streams, and how a server says that a model needs it."""

import re
from collections.abc import AsyncIterator

from model_fixtures._features import call_of, function_of, is_strict
from model_fixtures._providers._faults import Fault
from model_fixtures._providers._logprobs import probabilities
from model_fixtures._providers._objections import disowns_reply
from model_fixtures._providers._wire import (
    GarbledError,
    Json,
    as_count,
    as_dict,
    as_dicts,
    as_list,
    as_str,
)
from model_fixtures._traits import is_openai_reasoner
from model_fixtures.messages import PROBABILITIES_KEPT, Prompt, Reply, Stop

_CHAT = r"(the )?\W{0,4}(v1\W{1,3})?chat\W{0,3}completions?"
_RESPONSES = r"(/responses\b|\bresponses\W{1,3}(api|endpoint))"
_WRONG_API = re.compile(
    rf"\b(only|use|using|try|requires?|needs?|must|switch to)\b[^.]{{0,80}}{_RESPONSES}"
    rf"|{_RESPONSES}\W+(only|instead|is required)"
    rf"|\bmodel\b.{{0,80}}(not (supported|accessible|available) \w+|does not support) {_CHAT}"
    rf"|{_CHAT}[\w ]{{0,20}} (does not work with|not supported (for|by|with)) [\w ]{{0,20}}model"
    r"|unsupported_api_for_model",
    re.IGNORECASE,
)
_WRONG_API_STATUSES = (400, 403, 404, 405, 422, 500, 501)
_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")
_INCOMPLETE = {
    "max_output_tokens": Stop.TOKEN_LIMIT,
    "max_tokens": Stop.TOKEN_LIMIT,
    "content_filter": Stop.REFUSED,
}
_STATUS_OF_CODE = {
    **dict.fromkeys(("rate_limit_exceeded", "too_many_requests", "insufficient_quota"), 429),
    **dict.fromkeys(("invalid_prompt", "context_length_exceeded", "data_residency_mismatch"), 400),
}
_POLICY_CODE = re.compile(r"_policy(_violation)?$|^content_filter$")
_LOGPROBS = "message.output_text.logprobs"
_STREAMED_LOGPROBS = "streamed_logprobs"


def with_features(body: Json, prompt: Prompt, *, logprobs: bool) -> Json:
    if prompt.schema:
        form = {
            "type": "json_schema",
            "name": "reply",
            "strict": is_strict(prompt.schema),
            "schema": prompt.schema,
        }
        body = body | {"text": as_dict(body.get("text")) | {"format": form}}
    if prompt.tools:
        # Here a tool is strict unless it says otherwise.
        tools = [
            {"type": "function", **function_of(tool), "strict": False} for tool in prompt.tools
        ]
        body = body | {"tools": as_list(body.get("tools")) + tools}
    if logprobs and _LOGPROBS not in (included := as_list(body.get("include"))):
        body = body | {"include": [*included, _LOGPROBS]}
    return body


def is_needed(fault: Fault, model_id: str) -> bool:
    """Return whether this refusal of a chat request says that only this API serves the model."""
    body = fault.body[:20_000]
    if "not a chat model" in body and not re.search(_RESPONSES, body, re.IGNORECASE):
        # OpenAI says the same of a base model, which needs the completions API.
        return is_openai_reasoner(model_id)
    return fault.status in _WRONG_API_STATUSES and bool(_WRONG_API.search(body))


def is_response(body: Json) -> bool:
    return "choices" not in body and ("output" in body or body.get("object") == "response")


def with_plain_error(response: Json) -> Json:
    """A failed response has a code and no status. Here it gets the status that the code means."""
    error = as_dict(response.get("error"))
    code = as_str(error.get("code"))
    if _POLICY_CODE.search(code):
        details = {"reason": "content_filter", "message": as_str(error.get("message")) or code}
        return response | {"error": None, "status": "incomplete", "incomplete_details": details}
    if status := _STATUS_OF_CODE.get(code):
        return response | {"error": error | {"code": status, "type": code}}
    return response


def reply_of(response: Json) -> Reply:
    status, details = response.get("status"), as_dict(response.get("incomplete_details"))
    reason = as_str(details.get("reason"))
    stop = _INCOMPLETE.get(reason, Stop.DONE if status == "completed" and not reason else None)
    said, disowned = as_str(details.get("message")) or reason, ""
    if disowns_reply(reason):
        stop, disowned = Stop.DONE, reason
    elif stop is None:
        raise GarbledError(f"a response whose status is {status!r} {reason}".strip())
    if stop is Stop.DONE and not isinstance(response.get("output"), list):
        raise GarbledError("a response that has no output")
    items = as_dicts(response.get("output"))
    messages = [item for item in items if item.get("type") == "message"]
    answers = [item for item in messages if item.get("phase") != "commentary"] or messages
    thoughts = [item for item in items if item not in answers]
    if refusal := _joined(messages, "content", "refusal"):
        stop = Stop.REFUSED
    usage = as_dict(response.get("usage"))
    calls = (item for item in items if item.get("type") == "function_call")
    parts = (part for item in answers for part in as_dicts(item.get("content")))
    logprobs = [entry for part in parts for entry in as_dicts(part.get("logprobs"))]
    return Reply(
        _joined(answers, "content", "text"),
        stop,
        reasoning=_joined(thoughts, "content", "text") or _joined(thoughts, "summary", "text"),
        tool_calls=tuple(call_of(call.get("name"), call.get("arguments")) for call in calls),
        detail=(refusal or said) if stop is Stop.REFUSED else disowned,
        input_tokens=as_count(usage.get("input_tokens")),
        output_tokens=as_count(usage.get("output_tokens")),
        served_model=as_str(response.get("model")),
        response_id=as_str(response.get("id")),
        fingerprint=as_str(response.get("system_fingerprint")),
        token_probabilities=probabilities(logprobs or as_dicts(response.get(_STREAMED_LOGPROBS))),
    )


async def assemble(stream: AsyncIterator[Json]) -> Json:
    """The last event holds the whole response, though some servers leave its output out."""
    response: Json = {}
    items: list[object] = []
    logprobs: list[Json] = []
    async for event in stream:
        kind = event.get("type")
        if kind == "response.output_item.done":
            items.append(event.get("item"))
        elif kind == "response.output_text.delta" and len(logprobs) < PROBABILITIES_KEPT:
            logprobs += as_dicts(event.get("logprobs"))
        elif kind in _LAST_EVENTS:
            response |= {k: v for k, v in as_dict(event.get("response")).items() if v is not None}
        elif kind == "error" or event.get("error"):
            response["error"] = event.get("error") or event
    if not response:
        raise GarbledError("a stream that ended before its reply did")
    return response | {"output": response.get("output") or items, _STREAMED_LOGPROBS: logprobs}


def _joined(items: list[Json], parts: str, key: str) -> str:
    """A blank line sets items apart, so that two numbers never read as one."""
    texts = ("".join(as_str(part.get(key)) for part in as_dicts(item.get(parts))) for item in items)
    return "\n\n".join(filter(None, texts))
