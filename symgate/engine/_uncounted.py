"""Whether replies that count no prompt tokens are a model's, or a proxy's notices of an error.

One such reply cannot show which. So they are held, and then all kept or all asked again: a model's
replies vary with the prompt, and a notice does not.
"""

import re

from model_fixtures import Reply, Stop

_LONGEST_NOTICE = 400
_LONGEST_LABEL_BYTES = 20
_CALCULATION = re.compile(r"\A[\W\d]+\Z|\banswer\W*(is\b|:|\d)|\d\W* = |\\boxed", re.IGNORECASE)
_MORE_THAN_A_PROXY_SAYS = 8
_PROMPTS_TO_ACCUSE = 3


class UncountedReplies:
    def __init__(self, *, expects_counts: bool = False, are_trusted: bool = True) -> None:
        """Counts are expected where the baseline or an earlier reply of the run has them."""
        self._expects_counts, self._are_trusted = expects_counts, are_trusted
        self._counted_wordings: set[str] = set()
        self._texts: dict[str, str] = {}
        self._wordings: set[str] = set()
        self._answers: set[str] = set()
        """These texts are labels, calculations, or worded as a counted reply was."""

    def doubts(self, key: str, reply: Reply) -> bool:
        """Learn from a reply, and return whether it must be held."""
        text = reply.text.strip()
        if reply.input_tokens:
            self._expects_counts = True
            if len(text) <= _LONGEST_NOTICE:
                self._counted_wordings.add(wording_of(text))
            return False
        if reply.reasoning or reply.tool_calls or (text and reply.stop is not Stop.DONE):
            self._are_trusted = True
        if self.are_a_models or not text:
            return False
        self._texts[key], wording = text, wording_of(text)
        self._wordings.add(wording)
        if wording in self._counted_wordings or _CALCULATION.search(text):
            self._answers.add(text)
        elif len(text.encode(errors="replace")) <= _LONGEST_LABEL_BYTES:
            self._answers.add(wording)
        return not self.are_a_models

    @property
    def are_a_models(self) -> bool:
        if self._are_trusted:
            return True
        if self._expects_counts:
            return len(self._answers) > 1 or len(self._wordings) >= _MORE_THAN_A_PROXY_SAYS
        return bool(self._answers) or len(set(self._texts.values())) > 1

    @property
    def are_kept(self) -> bool:
        """This decides once no more evidence can be waited for."""
        is_accused = self._expects_counts or len(self._texts) >= _PROMPTS_TO_ACCUSE
        return self.are_a_models or not is_accused

    @property
    def complaint(self) -> str:
        if not self._expects_counts:
            return "The server counts no tokens and says the same to every prompt, so no model ran."
        return (
            "The server used to count tokens, so no model ran where it counted none. If it has "
            "only stopped counting, record the baseline again."
        )


def wording_of(text: str) -> str:
    """Leave out the numbers and ids in which the copies of one message differ."""
    return " ".join(re.sub(r"[0-9A-Za-z_-]*\d[0-9A-Za-z_-]*", "", text[:_LONGEST_NOTICE]).split())
