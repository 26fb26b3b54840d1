"""Turn a prompt into the tokens that a model expects, and its tokens into text."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from jinja2 import TemplateError

from model_fixtures._features import chat_messages, chat_tools
from model_fixtures.errors import SetupError
from model_fixtures.local._calls import Calls, parse_calls, parse_with_template
from model_fixtures.markers import REASONING_TAG, before_invented_problem, split_reasoning
from model_fixtures.messages import Prompt, Tool
from model_fixtures.options import LocalOptions

# Some templates print today's date, which would make every day's prompts new ones.
_TODAY = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")
_DAY = datetime(2026, 1, 1)
_PROBE = Prompt("user-probe", "system-probe")
_PROBE_ARGUMENTS = {
    "type": "object",
    "properties": {"word": {"type": "string", "description": "Any word."}},
    "required": ["word"],
}
_PROBE_TOOL = Tool("tool_probe", "Does nothing.", _PROBE_ARGUMENTS)
_TOOL_PROBE = replace(_PROBE, tools=(_PROBE_TOOL,))


class Decoded(NamedTuple):
    text: str
    thinking: str
    moved_on: bool
    """A base model went on past its answer, and the text leaves that part out."""


class ChatFormat:
    def __init__(self, tokenizer: Any, options: LocalOptions) -> None:
        self._tokenizer = tokenizer
        self._variables = {} if options.thinking is None else {"enable_thinking": options.thinking}
        special = {t.content for t in tokenizer.added_tokens_decoder.values() if t.special}
        longest_first = sorted(special | set(tokenizer.all_special_tokens), key=len, reverse=True)
        self._special = re.compile("|".join(map(re.escape, longest_first)))

        self.templated = options.chat_template and bool(tokenizer.chat_template)
        template = tokenizer.get_chat_template() if self.templated else ""
        self._template = _undated(template)
        self.system_role = self.templated and self._keeps_system_message(_PROBE)
        if options.thinking is not None and "enable_thinking" not in template:
            raise SetupError(
                "This model has no chat template that switches thinking on or off. "
                "Leave out the option `thinking`."
            )
        ending = self._checked_probe().rstrip()
        markers = REASONING_TAG.finditer(ending)
        last = next((marker for marker in markers if marker.end() == len(ending)), None)
        self._opened = last[0] if last and not last["closing"] else ""
        self.reasons = bool(self._opened if last else REASONING_TAG.search(template))

    def encode(self, prompt: Prompt) -> list[int]:
        # A template writes the special tokens itself.
        encoded = self._tokenizer(
            self._render(prompt), add_special_tokens=not self.templated, verbose=False
        )
        return list(encoded["input_ids"])

    def decode(self, tokens: Sequence[int], user_prompt: str = "") -> Decoded:
        # The markers may be special tokens, so those are taken out only after the split.
        text, thinking = split_reasoning(self._opened + self._written(tokens))
        own = text if self.templated else before_invented_problem(text, user_prompt)
        return Decoded(self._plain(own), self._plain(thinking).strip(), own != text)

    def calls_in(self, reply: Sequence[int], prompt: Prompt, before: Sequence[int]) -> Calls | None:
        """`before` are the prompt's tokens. A call in the model's reasoning does not count."""
        if getattr(self._tokenizer, "response_template", None):
            return parse_with_template(self._tokenizer, prompt, before, reply)
        text, _ = split_reasoning(self._opened + self._written(reply))
        return parse_calls(text, self._plain)

    def token_text(self, token: int) -> str:
        """Some tokenizers drop the space before a text's first token, so this one comes second."""
        start = self._written(self._dummy_start)
        both = self._written([*self._dummy_start, token])
        return both[len(start) :] if both.startswith(start) else self._written([token])

    def why_no_tools(self) -> str | None:
        if not self.templated:
            return "A local model gets tools through a chat template, and none is in use."
        try:
            shown = self._render(_TOOL_PROBE)
        except Exception as error:
            return f"The model's chat template fails when it is given tools ({error})."
        if _PROBE_TOOL.name not in shown or _PROBE.user not in shown:
            return "The model's chat template ignores tools."
        if not self._reads_a_call_after(shown):
            return (
                "The model's chat template writes tool calls in a form that symgate cannot read. "
                "Give its tokenizer a response_template, or run it behind a server."
            )
        return None

    @cached_property
    def _dummy_start(self) -> list[int]:
        return list(self._tokenizer("a", add_special_tokens=False)["input_ids"])

    @cached_property
    def _tool_template(self) -> str:
        """A tokenizer may have a template of its own for tools."""
        return _undated(self._tokenizer.get_chat_template(tools=chat_tools(_TOOL_PROBE)))

    @cached_property
    def _system_role_with_tools(self) -> bool:
        return self._keeps_system_message(_TOOL_PROBE)

    def _written(self, tokens: Sequence[int]) -> str:
        return str(self._tokenizer.decode(tokens, clean_up_tokenization_spaces=False))

    def _plain(self, text: str) -> str:
        return self._special.sub("", text)

    def _render(self, prompt: Prompt) -> str:
        if not self.templated:
            return prompt.joined
        return self._apply(self._messages(prompt), prompt)

    def _messages(self, prompt: Prompt) -> list[dict[str, Any]]:
        has_role = self._system_role_with_tools if prompt.tools else self.system_role
        return chat_messages(prompt, system_role=has_role)

    def _apply(self, messages: list[dict[str, Any]], prompt: Prompt) -> str:
        return str(
            self._tokenizer.apply_chat_template(
                messages,
                tools=chat_tools(prompt) or None,
                chat_template=self._tool_template if prompt.tools else self._template,
                tokenize=False,
                add_generation_prompt=messages[-1]["role"] == "user",
                **self._variables,
            )
        )

    def _keeps_system_message(self, probe: Prompt) -> bool:
        """Some templates refuse a system message, and some leave it out without a word."""
        try:
            return probe.system in self._apply(chat_messages(probe, system_role=True), probe)
        except (TemplateError, TypeError):
            return False

    def _reads_a_call_after(self, shown: str) -> bool:
        """A template shows how its model writes a call. Misread, each would count as a miss."""
        if getattr(self._tokenizer, "response_template", None):
            return True
        function = {"name": _PROBE_TOOL.name, "arguments": {"word": "one"}}
        call = {"id": "123456789", "type": "function", "function": function}
        answer = {"role": "assistant", "content": "", "tool_calls": [call]}
        try:
            whole = self._apply([*self._messages(_TOOL_PROBE), answer], _TOOL_PROBE)
        except Exception:
            return True
        written = (
            whole[len(shown) :] if whole.startswith(shown) else whole.partition(_PROBE.user)[2]
        )
        return _PROBE_TOOL.name not in written or bool(parse_calls(written, self._plain))

    def _checked_probe(self) -> str:
        fix = "Mend the template, or go without it: --model-option chat_template=false."
        try:
            text = self._render(_PROBE)
        except (TemplateError, TypeError) as error:
            raise SetupError(f"The model's chat template fails ({error}). {fix}") from error
        if _PROBE.user not in text:
            raise SetupError(f"The model's chat template leaves out the user's message. {fix}")
        return text


def _undated(template: str) -> str:
    return _TODAY.sub(lambda call: repr(_DAY.strftime(call[2])), template)
