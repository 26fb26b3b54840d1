"""The rules and shapes of OpenAI's Responses API."""

import re

from tests.loopback._openai import Compatible, OpenAI, pieces
from tests.loopback._script import CutOff, NoChoices, NullContent, Refusal, UnknownStop, tokens

_FIELDS = {
    *("model", "input", "instructions", "max_output_tokens", "temperature", "top_p", "store"),
    *("stream", "reasoning", "service_tier", "text", "include", "truncation"),
}
_INCOMPLETE = {CutOff: "max_output_tokens", UnknownStop: "steered"}


class Responses(OpenAI):
    def prompt(self, body):
        given = body["input"]
        user = given if isinstance(given, str) else given[-1]["content"]
        return body.get("instructions", ""), user

    def overflow(self, window, prompt_tokens, limit):
        if prompt_tokens < window:
            return None
        message = "Your input exceeds the context window of this model."
        return self.error(400, message, "context_length_exceeded")

    def too_many_tokens(self, most, limit):
        message = f"Invalid 'max_output_tokens'. Expected a value <= {most}, but got {limit}."
        return self.error(400, message, "integer_above_max_value")

    def objection(self, ask):
        body, effort = ask.body, ask.body.get("reasoning", {}).get("effort")
        if unknown := body.keys() - _FIELDS:
            return f"Unknown parameter: '{min(unknown)}'."
        if not re.match(r"o\d|gpt-[5-9]", ask.model):
            return effort and "Unsupported parameter: 'reasoning.effort'."
        if "temperature" in body and effort != "none":
            return "Unsupported parameter: 'temperature' is not supported with this model."
        return None

    def reply(self, ask, action, text, reasoning, model, response_id):
        body = {"id": response_id, "object": "response", "model": model, "error": None}
        if isinstance(action, NoChoices):
            return body | {"status": "completed"}
        summary = [{"type": "summary_text", "text": reasoning}]
        output = [{"type": "reasoning", "summary": summary}] if reasoning else []
        part = {"type": "output_text", "text": text, "annotations": []}
        if isinstance(action, Refusal):
            part = {"type": "refusal", "refusal": text}
        if not isinstance(action, NullContent):
            output.append({"type": "message", "role": "assistant", "content": [part]})
        reason = _INCOMPLETE.get(type(action))
        written = ask.limit if isinstance(action, CutOff) else tokens(text + reasoning)
        return body | {
            "status": "incomplete" if reason else "completed",
            "incomplete_details": reason and {"reason": reason},
            "output": output,
            "usage": {
                "input_tokens": ask.input_tokens,
                "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
                "output_tokens": written,
                "output_tokens_details": {"reasoning_tokens": tokens(reasoning)},
                "total_tokens": ask.input_tokens + written,
            },
        }

    def events(self, ask, body):
        for event in self._events(body):
            yield event["type"], event

    def _events(self, body):
        start = {"status": "in_progress", "output": [], "usage": None, "incomplete_details": None}
        yield {"type": "response.created", "response": body | start}
        if "output" not in body:
            return
        for item in body["output"]:
            for part in item.get("content", ()):
                for piece in pieces(part.get("text")):
                    yield {"type": "response.output_text.delta", "delta": piece}
            yield {"type": "response.output_item.done", "item": item}
        yield {"type": f"response.{body['status']}", "response": body}


class CompatibleResponses(Compatible, Responses):
    pass
