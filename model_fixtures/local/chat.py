"""From a prompt to the tokens that a model expects, and from its tokens to text."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from jinja2 import TemplateError

from model_fixtures.errors import SetupError
from model_fixtures.markers import REASONING_TAG, before_invented_problem, split_reasoning
from model_fixtures.messages import Prompt
from model_fixtures.options import LocalOptions

# Some templates print today's date, which would make every day's prompts new ones.
_TODAY = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")
_DAY = datetime(2026, 1, 1)
_PROBE = Prompt("user-probe", "system-probe")


class Decoded(NamedTuple):
    text: str
    thinking: str
    moved_on: bool
    """Whether a base model went past its answer. The text leaves that part out."""


class ChatFormat:
    def __init__(self, tokenizer: Any, options: LocalOptions) -> None:
        self._tokenizer = tokenizer
        self._variables = {} if options.thinking is None else {"enable_thinking": options.thinking}
        special = {t.content for t in tokenizer.added_tokens_decoder.values() if t.special}
        longest_first = sorted(special | set(tokenizer.all_special_tokens), key=len, reverse=True)
        self._special = re.compile("|".join(map(re.escape, longest_first)))

        self.templated = options.chat_template and bool(tokenizer.chat_template)
        template = tokenizer.get_chat_template() if self.templated else ""
        self._template = _TODAY.sub(lambda call: repr(_DAY.strftime(call[2])), template)
        self.system_role = self.templated and self._keeps_system_message()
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
        written = self._tokenizer.decode(tokens, clean_up_tokenization_spaces=False)
        text, thinking = split_reasoning(self._opened + written)
        own = text if self.templated else before_invented_problem(text, user_prompt)
        return Decoded(
            self._special.sub("", own), self._special.sub("", thinking).strip(), own != text
        )

    def _render(self, prompt: Prompt) -> str:
        if not self.templated:
            return prompt.joined
        if self.system_role and prompt.system:
            return self._apply(system=prompt.system, user=prompt.user)
        return self._apply(user=prompt.joined)

    def _apply(self, **contents: str) -> str:
        messages = [{"role": role, "content": content} for role, content in contents.items()]
        return str(
            self._tokenizer.apply_chat_template(
                messages,
                chat_template=self._template,
                tokenize=False,
                add_generation_prompt=True,
                **self._variables,
            )
        )

    def _keeps_system_message(self) -> bool:
        """Some templates refuse a system message, and some leave it out without a word."""
        try:
            return _PROBE.system in self._apply(system=_PROBE.system, user=_PROBE.user)
        except (TemplateError, TypeError):
            return False

    def _checked_probe(self) -> str:
        fix = "Mend the template, or go without it: --model-option chat_template=false."
        try:
            text = self._render(_PROBE)
        except (TemplateError, TypeError) as error:
            raise SetupError(f"The model's chat template fails ({error}). {fix}") from error
        if _PROBE.user not in text:
            raise SetupError(f"The model's chat template leaves out the user's message. {fix}")
        return text
