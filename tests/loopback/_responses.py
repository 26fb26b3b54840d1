"""The rules and shapes of OpenAI's Responses API."""

import re

from tests.loopback._openai import Compatible, OpenAI, pieces
from tests.loopback._script import CutOff, NoChoices, NullContent, Refusal, UnknownStop, tokens
from tests.loopback._shapes import first, not_strict, wrong_keys

_FIELDS = {
    *("model", "input", "instructions", "max_output_tokens", "temperature", "top_p", "store"),
    *("stream", "reasoning", "service_tier", "text", "include", "truncation"),
    *("tools", "tool_choice", "parallel_tool_calls"),
}
_INCOMPLETE = {CutOff: "max_output_tokens", UnknownStop: "steered"}


class Responses(OpenAI):
    def prompt(self, body):
        given = body["input"]
        user = given if isinstance(given, str) else given[-1]["content"]
        return body.get("instructions", ""), user

    def features(self, body):
        return {
            "schema": body.get("text", {}).get("format", {}).get("schema"),
            "tools": tuple(tool["name"] for tool in body.get("tools", ()) if "name" in tool),
            "logprobs": "message.output_text.logprobs" in body.get("include", ()),
        }

    def misshapen(self, body):
        form = body.get("text", {}).get("format", {})
        if form.get("type") == "json_schema" and (
            objection := wrong_keys("text.format", form, ("type", "name", "schema"), ["strict"])
            or (form.get("strict") and not_strict("text.format", form["schema"]))
        ):
            return objection
        return first(
            wrong_keys("tools", tool, ("type", "name", "parameters"), ("description", "strict"))
            for tool in body.get("tools", ())
            if tool.get("type", "function") == "function"
        )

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
        if objection := self.misshapen(body):
            return objection
        if not re.match(r"o\d|gpt-[5-9]", ask.model):
            return effort and "Unsupported parameter: 'reasoning.effort'."
        if "temperature" in body and effort != "none":
            return "Unsupported parameter: 'temperature' is not supported with this model."
        if ask.logprobs and effort != "none":
            return "logprobs are not supported with reasoning models."
        return None

    def reply(self, ask, action, said):
        text, reasoning = said.text, said.reasoning
        body = {"id": said.id, "object": "response", "model": said.model, "error": None}
        if isinstance(action, NoChoices):
            return body | {"status": "completed"}
        summary = [{"type": "summary_text", "text": reasoning}]
        output = [{"type": "reasoning", "summary": summary}] if reasoning else []
        part = {"type": "output_text", "text": text, "annotations": []}
        part["logprobs"] = said.logprobs or []
        if isinstance(action, Refusal):
            part = {"type": "refusal", "refusal": text}
        if not isinstance(action, NullContent) and (text or not said.calls):
            output.append({"type": "message", "role": "assistant", "content": [part]})
        output += [
            {"type": "function_call", "call_id": f"call_{n}", "name": name, "arguments": given}
            for n, (name, given) in enumerate(said.calls)
        ]
        reason = _INCOMPLETE.get(type(action))
        return body | {
            "status": "incomplete" if reason else "completed",
            "incomplete_details": reason and {"reason": reason},
            "output": output,
            "usage": {
                "input_tokens": said.input_tokens,
                "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
                "output_tokens": said.output_tokens,
                "output_tokens_details": {"reasoning_tokens": tokens(reasoning)},
                "total_tokens": said.input_tokens + said.output_tokens,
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
            for piece in pieces(item.get("arguments")):
                yield {"type": "response.function_call_arguments.delta", "delta": piece}
            yield {"type": "response.output_item.done", "item": item}
        yield {"type": f"response.{body['status']}", "response": body}


class CompatibleResponses(Compatible, Responses):
    pass
