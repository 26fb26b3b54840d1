"""OpenAI's rules and shapes, and where Gemini's endpoint and a vLLM-like server differ."""

import re

from tests.loopback._script import (
    CutOff,
    NoChoices,
    NullContent,
    Raw,
    Refusal,
    UnknownStop,
    tokens,
)

_FIELDS = {
    *("model", "messages", "prompt", "max_tokens", "max_completion_tokens", "temperature"),
    *("top_p", "stop", "seed", "stream", "stream_options", "reasoning_effort", "service_tier"),
}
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
        if unknown := body.keys() - _FIELDS:
            return f"Unrecognized request argument supplied: {min(unknown)}"
        if "stream_options" in body and not body.get("stream"):
            return "The 'stream_options' parameter is only allowed when 'stream' is enabled."
        if not re.match(r"o\d|gpt-[5-9]", ask.model):
            return effort and "Unrecognized request argument supplied: reasoning_effort"
        if "max_tokens" in body:
            return "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
        if effort and effort not in _EFFORTS:
            return f"Unsupported value: 'reasoning_effort' does not support {effort!r}."
        if body.get("temperature", 1) != 1 and effort != "none" and "-chat" not in ask.model:
            return "Unsupported value: 'temperature'. Only the default (1) value is supported."
        return None

    def reply(self, ask, action, text, reasoning, model, response_id):
        stops = ask.body.get("stop") or []
        for stop in [stops] if isinstance(stops, str) else stops:
            text = text.partition(stop)[0]
        message = {"role": "assistant", "content": text}
        choice = {"index": 0, "finish_reason": _FINISH.get(type(action), "stop")}
        if isinstance(action, NullContent | Refusal):
            message["content"] = None
        if isinstance(action, Refusal):
            self.refuse(choice, message, text)
        if reasoning and self.name == "compatible":
            message["reasoning"] = reasoning
        choice |= {"text": message["content"]} if "prompt" in ask.body else {"message": message}
        output = ask.limit if isinstance(action, CutOff) and ask.limit else tokens(text + reasoning)
        return {
            "id": response_id,
            "object": "text_completion" if "prompt" in ask.body else "chat.completion",
            "created": 1,
            "model": model,
            "choices": [] if isinstance(action, NoChoices) else [choice],
            "usage": {
                "prompt_tokens": ask.input_tokens,
                "completion_tokens": tokens(text)
                if reasoning and self.name == "gemini"
                else output,
                "total_tokens": ask.input_tokens + output,
            },
        }

    def refuse(self, choice, message, text):
        message["refusal"] = text

    def events(self, ask, body):
        head = {key: body[key] for key in ("id", "model", "created")}
        for choice in body["choices"]:
            for key, whole in choice.get("message", {"text": choice.get("text")}).items():
                for piece in pieces(whole) if key != "role" else [whole]:
                    part = {"text": piece} if key == "text" else {"delta": {key: piece}}
                    yield None, head | {"choices": [{"index": 0, "finish_reason": None} | part]}
            end = {"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}
            yield None, head | {"choices": [end]}
        if ask.body.get("stream_options", {}).get("include_usage"):
            yield None, head | {"choices": [], "usage": body["usage"]}
        yield None, "[DONE]"

    def model(self, model, retires):
        return {"id": model, "object": "model", "created": 1, "shutdown_date": retires}


class Compatible(OpenAI):
    name = "compatible"
    family = r"."

    def objection(self, ask):
        return None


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
        if unknown := ask.body.keys() - (_FIELDS - {"seed", "prompt"}):
            return f'Invalid JSON payload received. Unknown name "{min(unknown)}".'
        return None

    def refuse(self, choice, message, text):
        choice["finish_reason"] = "content_filter: PROHIBITED_CONTENT"


def pieces(text):
    return [text[at : at + 7] for at in range(0, len(text or ""), 7)]
