"""Whether replies that count no prompt tokens are a model's, or a proxy's notices of an error.

One such reply cannot show which. So they are held, and then all kept or all asked again.
"""

import re

from model_fixtures import Prompt, Reply, Stop

_LONGEST_NOTICE = 400
_LONGEST_LABEL_BYTES = 20
_PROMPTS_TO_ACCUSE = 3
# These words never single out a reply. They matter only while all replies are worded alike.
_LIKE_AN_ERROR = re.compile(
    r"error|exception|unavailable|overloaded|busy|gateway|upstream|request|rate limit|quota"
    r"|time[d ]*out|try again|retry|<html",
    re.IGNORECASE,
)


class UncountedReplies:
    def __init__(self, *, expects_counts: bool = False, are_trusted: bool = True) -> None:
        """Counts are expected where the baseline or an earlier reply of the run has them."""
        self._expects_counts, self._are_trusted = expects_counts, are_trusted
        self._prompts: set[Prompt] = set()
        self._texts: set[str] = set()
        self._is_plausible = False
        """The replies are not just one notice, so a server that never counts is believed."""

    def doubts(self, prompt: Prompt, reply: Reply) -> bool:
        """Learn from a reply, and return whether it must be held."""
        if reply.input_tokens:
            self._expects_counts = True
            return False
        text, is_cut = reply.text.strip(), reply.stop is Stop.TOKEN_LIMIT
        if reply.output_tokens or reply.reasoning or reply.tool_calls or (text and is_cut):
            self._are_trusted = True
        # A server that reports a filter, a bad call or a full window has read the prompt.
        if self.are_a_models or reply.detail or reply.stop in (Stop.REFUSED, Stop.CONTEXT_WINDOW):
            return False
        self._prompts.add(prompt)
        if _LIKE_AN_ERROR.search(text):
            self._texts.add(wording_of(text))
        elif text:
            self._texts.add(text)
            self._is_plausible |= len(text.encode(errors="replace")) <= _LONGEST_LABEL_BYTES
        self._is_plausible |= is_cut or len(self._texts) > 1
        return not self.are_a_models

    @property
    def are_a_models(self) -> bool:
        return self._are_trusted or (self._is_plausible and not self._expects_counts)

    @property
    def are_kept(self) -> bool:
        """This decides once no more evidence can be waited for."""
        is_sentence = any(not _LIKE_AN_ERROR.search(text) for text in self._texts)
        is_too_early = is_sentence and len(self._prompts) < _PROMPTS_TO_ACCUSE
        return self.are_a_models or (is_too_early and not self._expects_counts)

    @property
    def complaint(self) -> str:
        if not self._expects_counts:
            return (
                "The server counts no tokens and says the same to every prompt, so probably no "
                "model ran."
            )
        return (
            "The server used to count tokens, so no model ran where it counted none. If it has "
            "only stopped counting, record the baseline again with `symgate baseline record`."
        )


def wording_of(text: str) -> str:
    """Leave out the numbers and ids in which the copies of one message differ."""
    return " ".join(re.sub(r"[0-9A-Za-z_-]*\d[0-9A-Za-z_-]*", "", text[:_LONGEST_NOTICE]).split())
