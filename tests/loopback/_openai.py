"""OpenAI's rules and shapes, and where Gemini's endpoint and a vLLM-like server differ."""

import re

from tests.loopback._script import CutOff, NoChoices, NullContent, Raw, Refusal, UnknownStop, tokens
from tests.loopback._shapes import first, not_strict, wrong_keys

_FIELDS = {
    *("model", "messages", "prompt", "max_tokens", "max_completion_tokens", "temperature"),
    *("top_p", "stop", "seed", "stream", "stream_options", "reasoning_effort", "service_tier"),
    *("logprobs", "top_logprobs"),
}
_CHAT_FIELDS = {"response_format", "tools", "tool_choice", "parallel_tool_calls"}
_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
_FINISH = {CutOff: "length", UnknownStop: "insufficient_system_resource"}


class OpenAI:
    name = "openai"
    family = r"(ft:)?gpt-\d|o\d"

    def prompt(self, body):
        if "prompt" in body:
            return "", body["prompt"]
        said = {message["role"]: message["content"] for message in body["messages"]}
        return said.get("system", ""), said["user"]

    def features(self, body):
        return {
            "schema": body.get("response_format", {}).get("json_schema", {}).get("schema"),
            "tools": tuple(tool.get("function", {}).get("name") for tool in body.get("tools", ())),
            "logprobs": bool(body.get("logprobs")),
        }

    def misshapen(self, body):
        if "logprobs" in body and isinstance(body["logprobs"], bool) == ("prompt" in body):
            return "Invalid type for 'logprobs'."
        return _misshapen_format(body.get("response_format", {})) or first(
            wrong_keys("tools", tool, ("type", "function"))
            or wrong_keys(
                "tools", tool["function"], ["name"], ("description", "parameters", "strict")
            )
            for tool in body.get("tools", ())
        )

    def error(self, status, message, code=None, kind=None):
        kind = kind or ("server_error" if status >= 500 else "invalid_request_error")
        code = code or ("rate_limit_exceeded" if status == 429 else None)
        return Raw({"error": {"message": message, "type": kind, "code": code}}, status)

    def bad_key(self, key):
        return self.error(401, f"Incorrect API key provided: {key}.", "invalid_api_key")

    def no_model(self, model):
        return self.error(404, f"The model `{model}` does not exist.", "model_not_found")

    def quota(self):
        message = "You exceeded your current quota."
        return self.error(429, message, "credit_balance_exhausted", "insufficient_quota")

    def overflow(self, window, prompt_tokens, limit):
        message = f"This model's maximum context length is {window} tokens. However, " + (
            f"your messages resulted in {prompt_tokens} tokens."
            if prompt_tokens >= window
            else f"you requested {prompt_tokens + limit} tokens ({prompt_tokens} in the "
            f"messages, {limit} in the completion)."
        )
        return self.error(400, message, "context_length_exceeded")

    def too_many_tokens(self, most, limit):
        message = f"max_tokens is too large: {limit}. This model supports at most {most} tokens."
        return self.error(400, message)

    def objection(self, ask):
        body, effort = ask.body, ask.body.get("reasoning_effort")
        if unknown := body.keys() - _FIELDS - (set() if "prompt" in body else _CHAT_FIELDS):
            return f"Unrecognized request argument supplied: {min(unknown)}"
        if objection := self.misshapen(body):
            return objection
        if "stream_options" in body and not body.get("stream"):
            return "The 'stream_options' parameter is only allowed when 'stream' is enabled."
        if not re.match(r"o\d|gpt-[5-9]", ask.model):
            return effort and "Unrecognized request argument supplied: reasoning_effort"
        if "max_tokens" in body:
            return "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
        if effort and effort not in _EFFORTS:
            return f"Unsupported value: 'reasoning_effort' does not support {effort!r}."
        reasons = effort != "none" and "-chat" not in ask.model
        if body.get("temperature", 1) != 1 and reasons:
            return "Unsupported value: 'temperature'. Only the default (1) value is supported."
        if ask.logprobs and reasons:
            return "Unsupported parameter: 'logprobs' is not supported with this model."
        if ask.tools and reasons and re.match(r"gpt-(5\.[6-9]|[6-9])", ask.model):
            return (
                f"Function tools with reasoning_effort are not supported for {ask.model} in "
                "/v1/chat/completions. To use function tools, use /v1/responses or set "
                "reasoning_effort to 'none'."
            )
        return None

    def reply(self, ask, action, said):
        message = {"role": "assistant", "content": said.text}
        finish = _FINISH.get(type(action), "tool_calls" if said.calls else "stop")
        choice = {"index": 0, "finish_reason": finish}
        if isinstance(action, NullContent | Refusal) or (said.calls and not said.text):
            message["content"] = None
        if isinstance(action, Refusal):
            self.refuse(choice, message, said.text)
        if said.reasoning and self.name == "compatible":
            message["reasoning"] = said.reasoning
        if said.calls:
            message["tool_calls"] = [
                {
                    "id": f"call_{n}",
                    "type": "function",
                    "function": {"name": name, "arguments": text},
                }
                for n, (name, text) in enumerate(said.calls)
            ]
        choice |= {"text": message["content"]} if "prompt" in ask.body else {"message": message}
        if said.logprobs is not None:
            choice["logprobs"] = _logprobs(ask, said.logprobs)
        hidden = said.reasoning and self.name == "gemini"
        return {
            "id": said.id,
            "object": "text_completion" if "prompt" in ask.body else "chat.completion",
            "created": 1,
            "model": said.model,
            "system_fingerprint": said.fingerprint,
            "choices": [] if isinstance(action, NoChoices) else [choice],
            "usage": {
                "prompt_tokens": said.input_tokens,
                "completion_tokens": min(tokens(said.text), said.output_tokens)
                if hidden
                else said.output_tokens,
                "total_tokens": said.input_tokens + said.output_tokens,
            },
        }

    def refuse(self, choice, message, text):
        message["refusal"] = text

    def events(self, ask, body):
        head = {key: body[key] for key in ("id", "model", "created", "system_fingerprint")}
        for choice in body["choices"]:
            for part in self._parts(choice):
                yield None, head | {"choices": [{"index": 0, "finish_reason": None} | part]}
            end = {"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}
            yield None, head | {"choices": [end]}
        if ask.body.get("stream_options", {}).get("include_usage"):
            yield None, head | {"choices": [], "usage": body["usage"]}
        yield None, "[DONE]"

    def _parts(self, choice):
        for key, whole in choice.get("message", {"text": choice.get("text")}).items():
            if key == "tool_calls":
                yield from ({"delta": {key: [piece]}} for piece in self.call_pieces(whole))
                continue
            for piece in pieces(whole) if key != "role" else [whole]:
                yield {"text": piece} if key == "text" else {"delta": {key: piece}}
        logprobs = choice.get("logprobs", {})
        for values in zip(*logprobs.values(), strict=True):
            one_token = {key: [value] for key, value in zip(logprobs, values, strict=True)}
            yield {"delta": {}, "logprobs": one_token}

    def call_pieces(self, calls):
        for index, call in enumerate(calls):
            yield call | {"index": index, "function": call["function"] | {"arguments": ""}}
            for piece in pieces(call["function"]["arguments"]):
                yield {"index": index, "function": {"arguments": piece}}

    def model(self, model, retires):
        return {"id": model, "object": "model", "created": 1, "shutdown_date": retires}


class Compatible(OpenAI):
    name = "compatible"
    family = r"."

    def objection(self, ask):
        return self.misshapen(ask.body)


class Gemini(OpenAI):
    name = "gemini"
    family = r"gemini-\d"

    def error(self, status, message, code=None, kind=None, details=()):
        return Raw([{"error": {"code": status, "message": message, "details": details}}], status)

    def bad_key(self, key):
        return self.error(400, "API key not valid.", details=[{"reason": "API_KEY_INVALID"}])

    def no_model(self, model):
        return self.error(404, f"models/{model} is not found for API version v1beta.")

    def quota(self):
        violations = [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}]
        message = "You exceeded your current quota."
        return self.error(429, message, details=[{"violations": violations}])

    def overflow(self, window, prompt_tokens, limit):
        if prompt_tokens < window:
            return None
        return self.error(
            400,
            f"The input token count ({prompt_tokens}) exceeds the maximum number of tokens "
            f"allowed ({window}).",
        )

    def objection(self, ask):
        if (
            unknown := ask.body.keys()
            - (_FIELDS - {"seed", "prompt", "logprobs", "top_logprobs"})
            - _CHAT_FIELDS
        ):
            return f'Invalid JSON payload received. Unknown name "{min(unknown)}".'
        return self.misshapen(ask.body)

    def call_pieces(self, calls):
        """Each comes whole, with no index and an empty id."""
        return [call | {"id": ""} for call in calls]

    def refuse(self, choice, message, text):
        choice["finish_reason"] = "content_filter: PROHIBITED_CONTENT"


def _misshapen_format(form):
    if form.get("type", "text") in ("text", "json_object") and form.keys() <= {"type"}:
        return None
    where, inner = "response_format", form.get("json_schema", {})
    return (
        wrong_keys(where, form, ("type", "json_schema"))
        or wrong_keys(f"{where}.json_schema", inner, ("name", "schema"), ("strict", "description"))
        or (inner.get("strict") and not_strict(where, inner["schema"]))
    )


def _logprobs(ask, entries):
    if "prompt" not in ask.body:
        return {"content": entries}
    return {
        "tokens": [entry["token"] for entry in entries],
        "token_logprobs": [entry["logprob"] for entry in entries],
    }


def pieces(text):
    return [text[at : at + 7] for at in range(0, len(text or ""), 7)]
