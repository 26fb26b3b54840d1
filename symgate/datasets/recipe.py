"""How a record becomes a problem: what is asked, what is expected, and how it is graded."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from model_fixtures import Prompt
from symgate.datasets._conversation import Turns, as_text, conversation
from symgate.datasets.records import ROLES, Record, Source
from symgate.datasets.template import Template
from symgate.grading.graders import GRADERS, OwnGrader
from symgate.grading.judge import Judge
from symgate.grading.outcome import Answer
from symgate.tasks.item import Item, digest
from symgate.tasks.posed import PosedProblem, piece_of
from symgate.text import one_line, storable

_OF_VALUES = ("json", "json_fields", "tool_call")
"""To these graders and to a team's own, a list is one value. To the others it lists answers."""


@dataclass(frozen=True)
class RowRecipe:
    frame: Prompt = field(default_factory=lambda: Prompt(""))
    """Every prompt has the system prompt, the tools and the schema of this one."""
    grader: str | OwnGrader | Judge = "text"
    template: Template | None = None
    answer_template: Template | None = None
    rubric: Template | None = None
    extract: str | None = None
    pass_at: float = 1.0
    function_takes: Collection[str] = ()
    """The model is a function, and has parameters of these names."""

    @property
    def templates(self) -> list[Template]:
        return [each for each in (self.template, self.answer_template, self.rubric) if each]

    @property
    def needed(self) -> list[str]:
        """List the roles and the columns that the file must have."""
        needed = [] if self.template else ["question"]
        if self._needs_answer and not self.answer_template:
            needed.append("answer")
        # A rubric's `question` and `answer` are the rendered ones, which need no column.
        for template in self.templates:
            given = ("row", "question", "answer") if template is self.rubric else ("row",)
            needed += [name for name in template.variables if name not in given]
        return list(dict.fromkeys(needed))

    def uses(self, column: str, source: Source) -> bool:
        role = source.role(column)
        if self._takes_whole_row or column in self.function_takes or column.lower() == "messages":
            return True
        if any(t.uses(column) or role in t.variables for t in self.templates):
            return True
        replaced = {"question": self.template, "answer": self.answer_template}
        return role is not None and not replaced.get(role)

    def posed(self, record: Record, source: Source) -> PosedProblem:
        """Raise ValueError with the cause and the fix. The item's key is that of its question."""
        cells, values = record.cells, record.values
        variables = {"row": cells, **{r: values[r] for r in ROLES if r in values}, **cells}
        own_system, history, given = self._conversation(values)
        question = (
            self.template.render({"question": given, **variables}) if self.template else given
        )
        if not question:
            raise ValueError("the question is empty. Fill it in, or remove the row.")
        system = "\n\n".join(filter(None, [self.frame.system, own_system]))
        prompt = replace(self.frame, user=question, system=system, history=history)
        if self.function_takes:
            prompt = replace(prompt, row=self._for_function(cells))
        cell = (
            self.answer_template.render(variables) if self.answer_template else values.get("answer")
        )
        answer, accepted = self._answers(cell, f"{system}\n{question}")

        # A template is a setting, so the item goes by the cells and not by what is made of them.
        asked, further = [own_system, history, given], source.further_cells(cells)
        content = digest([asked, answer], 4)
        if self.template or self.rubric or self._takes_whole_row or prompt.row:
            content += digest(further, 4)
        item = Item(digest(asked if given else further, 10), content, piece_of(prompt))
        posed = PosedProblem(item, prompt, answer, accepted, self.grader, record.place)
        if self.rubric:
            rubric = self.rubric.render({**variables, "question": question, "answer": answer})
            posed = replace(posed, rubric=rubric)
        whole_row = cells if self._grader_takes_row else None
        return replace(posed, cells=whole_row, pass_at=self.pass_at, extract=self.extract)

    @property
    def _needs_answer(self) -> bool:
        grader = self.grader
        return grader.takes_answer if isinstance(grader, OwnGrader) else isinstance(grader, str)

    @property
    def _grader_takes_row(self) -> bool:
        return isinstance(self.grader, OwnGrader) and "row" in self.grader.wants

    @property
    def _takes_whole_row(self) -> bool:
        return self._grader_takes_row or "row" in self.function_takes

    def _conversation(self, values: Mapping[str, object]) -> tuple[str, Turns, str]:
        if self.template and not values.get("messages"):  # A list is then data, and no dialogue.
            return "", (), as_text(values.get("question"))
        return conversation(values.get("messages"), values.get("question"))

    def _for_function(self, cells: Mapping[str, object]) -> dict[str, object] | None:
        """Rows that give a function the same values share its reply."""
        names = set(self.function_takes) - {"question", "system"}
        taken = {name: cell for name, cell in cells.items() if "row" in names or name in names}
        return json.loads(storable(json.dumps(taken, ensure_ascii=False))) or None

    def _answers(self, given: object, context: str) -> tuple[str, list[Answer]]:
        """Return the answer as it is shown, and those that are accepted."""
        grader = self.grader
        is_value = not isinstance(grader, str) or grader in _OF_VALUES
        cells = given if isinstance(given, list) and not is_value else [given]
        answer = " | ".join(map(as_text, cells))
        listed: list[Answer] = [answer]
        if isinstance(grader, str):
            parts = cells if isinstance(given, list) else GRADERS[grader].split(answer)
            listed = [_checked(part, grader, context) for part in map(as_text, parts) if part]
        if self._needs_answer and not (answer and listed):
            raise ValueError("the answer is empty. Fill it in, or remove the row.")
        return answer, listed


def _checked(answer: str, grader: str, question: str) -> Answer:
    try:
        return GRADERS[grader].checked(answer, question)
    except ValueError as error:
        raise ValueError(f"the answer `{one_line(answer, 80)}` {error}") from None
