"""Anthropic's rules and shapes."""

import json
import re

from tests.loopback._openai import pieces
from tests.loopback._script import CutOff, NoChoices, NullContent, Raw, Refusal, UnknownStop
from tests.loopback._shapes import first, not_strict, wrong_keys

_FIELDS = {
    *("model", "messages", "system", "max_tokens", "temperature", "stop_sequences", "stream"),
    *("thinking", "output_config", "metadata", "service_tier", "tools", "tool_choice"),
}
_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}
_STOPS = {CutOff: "max_tokens", Refusal: "refusal", UnknownStop: "pause_turn"}
_TAKES_TEMPERATURE = r"claude-3|claude-\w+-4-[0-6]"


class Anthropic:
    name = "anthropic"
    family = r"claude-(\d|(haiku|sonnet|opus|fable|mythos)-\d)"
    fields = _FIELDS
    old_version = "2023-06-01"

    def version(self, ask):
        return ask.headers.get("anthropic-version")

    def prompt(self, body):
        return body.get("system", ""), body["messages"][-1]["content"]

    def features(self, body):
        return {
            "schema": body.get("output_config", {}).get("format", {}).get("schema"),
            "tools": tuple(tool.get("name") for tool in body.get("tools", ())),
        }

    def misshapen(self, body):
        where, form = "output_config.format", body.get("output_config", {}).get("format")
        if form and (
            objection := wrong_keys(where, form, ("type", "schema"))
            or not_strict(where, form["schema"], all_required=False)
        ):
            return objection
        return first(
            wrong_keys("tools", tool, ("name", "input_schema"), ("description", "strict", "type"))
            for tool in body.get("tools", ())
            if tool.get("type", "custom") == "custom"
        )

    def error(self, status, message, **more):
        error = {"type": _TYPES.get(status, "api_error"), "message": message, **more}
        return Raw({"type": "error", "error": error}, status)

    def bad_key(self, key):
        return self.error(401, "invalid x-api-key")

    def no_model(self, model):
        return self.error(404, f"model: {model}")

    def quota(self):
        return self.error(400, "Your credit balance is too low to access the Anthropic API.")

    def overflow(self, window, prompt_tokens, limit):
        if prompt_tokens >= window:
            return self.error(400, f"prompt is too long: {prompt_tokens} tokens > {window} maximum")
        sums = f"{prompt_tokens} + {limit} > {window}"
        return self.error(400, f"input length and `max_tokens` exceed context limit: {sums}")

    def too_many_tokens(self, most, limit):
        return self.error(400, f"max_tokens: {limit} > {most}, which is the maximum allowed")

    def objection(self, ask):
        body, version = ask.body, self.version(ask)
        thinking = body.get("thinking", {"type": "disabled"})
        if not version:
            return "anthropic-version: header is required"
        if unknown := body.keys() - self.fields:
            return f"{min(unknown)}: Extra inputs are not permitted"
        if "max_tokens" not in body:
            return "max_tokens: Field required"
        if any(message["role"] == "system" for message in body["messages"]):
            return 'messages: Unexpected role "system".'
        if thinking.get("budget_tokens", 0) >= body["max_tokens"]:
            return "`max_tokens` must be greater than `thinking.budget_tokens`."
        if "temperature" in body and not (
            version == self.old_version
            and re.search(_TAKES_TEMPERATURE, ask.model)
            and thinking["type"] == "disabled"
        ):
            return "`temperature` is not supported for this model or API version."
        return self.misshapen(body)

    def reply(self, ask, action, said):
        text, reasoning = said.text, said.reasoning
        body = {"id": said.id, "type": "message", "role": "assistant", "model": said.model}
        if isinstance(action, NoChoices):
            return body
        content = [{"type": "thinking", "thinking": reasoning}] if reasoning else []
        if not isinstance(action, NullContent | Refusal) and (text or not said.calls):
            content.append({"type": "text", "text": text})
        for n, (name, given) in enumerate(said.calls):
            # `_events` sends the text in pieces. A whole message can hold only an object.
            given = given if ask.body.get("stream") else _object(given)
            content.append({"type": "tool_use", "id": f"toolu_{n}", "name": name, "input": given})
        if isinstance(action, Refusal):
            body["stop_details"] = {"type": "refusal", "category": "cryptanalysis"}
        return body | {
            "content": content,
            "stop_reason": _STOPS.get(type(action), "tool_use" if said.calls else "end_turn"),
            "usage": {"input_tokens": said.input_tokens, "output_tokens": said.output_tokens},
        }

    def events(self, ask, body):
        for event in self._events(body):
            yield event["type"], event

    def _events(self, body):
        usage, end = body.get("usage", {}), ("stop_reason", "stop_details")
        start = {"content": [], "usage": usage | {"output_tokens": 1}} | dict.fromkeys(end)
        yield {"type": "message_start", "message": body | start}
        yield {"type": "ping"}
        for index, block in enumerate(body.get("content", ())):
            kind = block["type"]
            if kind == "tool_use":
                empty, whole = block | {"input": {}}, block["input"]
                kind, key = "input_json", "partial_json"
            else:
                empty, whole, key = {"type": kind, kind: ""}, block[kind], kind
            yield {"type": "content_block_start", "index": index, "content_block": empty}
            for piece in pieces(whole):
                delta = {"type": f"{kind}_delta", key: piece}
                yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        yield {
            "type": "message_delta",
            "delta": {key: body.get(key) for key in end},
            "usage": {"input_tokens": None, "output_tokens": usage.get("output_tokens")},
        }
        yield {"type": "message_stop"}

    def model(self, model, retires):
        return {
            "id": model,
            "type": "model",
            "lifecycle": "deprecated" if retires else "active",
            "retires_at": retires and f"{retires}T00:00:00Z",
        }


def _object(arguments):
    try:
        found = json.loads(arguments)
    except ValueError:
        return {}
    return found if isinstance(found, dict) else {}
