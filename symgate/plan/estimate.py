"""What asking will take, before anything is asked."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple, Self

from model_fixtures import Prompt
from model_fixtures.connect import supports_batch
from model_fixtures.errors import SetupError
from model_fixtures.prices import Price, price_of
from model_fixtures.spec import ModelSpec
from symgate.plan.own_data import judges_of
from symgate.plan.plan import Plan
from symgate.plan.settings import Settings
from symgate.tasks.posed import plain
from symgate.tasks.suite import Suite
from symgate.tasks.task import Case

_CHAT_OVERHEAD = 64
_JUDGES_TASK, _JUDGES_ANSWER = 180, 50
"""These are the tokens of what symgate tells a judge, and of its typical answer."""


def most_input_tokens(prompt: Prompt) -> int:
    """No tokenizer makes more than a token a byte."""
    # A provider explains a schema or tools to the model in some hundred tokens of its own.
    extra = len(f"{prompt.schema}{prompt.tools}".encode()) + 1000 if prompt.features else 0
    return len(prompt.joined.encode()) + _CHAT_OVERHEAD * (1 + len(prompt.history)) + extra


def _check_flags(settings: Settings, spec: ModelSpec, judges: Iterable[ModelSpec]) -> None:
    """Raise SetupError if they need what a model lacks."""
    if settings.batch and not supports_batch(spec):
        raise SetupError(
            f"--batch needs OpenAI's or Anthropic's batch API, which {spec.name} lacks. "
            "Leave the flag out."
        )
    if settings.max_cost is None:
        return
    or_flags = ", or add --model-option input_price=USD and output_price=USD"
    _check_price(spec, spec.name, or_flags)
    for judge in judges:
        _check_price(judge, f"the judge {judge.name}")


def _check_price(spec: ModelSpec, name: str, or_else: str = "") -> None:
    if price_of(spec) is None:
        raise SetupError(
            f"--max-cost needs a price, and none is known for {name}. Set input_price and "
            "output_price, in dollars for a million tokens, under [models.NAME] in "
            f"symgate.toml{or_else}. Or use --max-requests."
        )


class _Requests(NamedTuple):
    """So many requests each have these tokens in and out."""

    requests: float
    read: int
    written: int
    price: Price | None


@dataclass(frozen=True)
class Estimate:
    requests: float
    input_tokens: float
    output_tokens: float
    cost_usd: float | None


@dataclass(frozen=True)
class Estimator:
    suite: Suite
    plan: Plan
    max_tokens: int
    price: Price | None
    judges: Mapping[str, ModelSpec]
    kept: Mapping[Case, int]
    """So many of the baseline's replies are graded anew."""

    @classmethod
    def of(cls, plan: Plan, suite: Suite, spec: ModelSpec | None) -> Self:
        max_tokens = int(str(plan.model.settings["max_tokens"]))
        price = price_of(spec, plan.settings.batch) if spec else None
        judges = judges_of(plan.settings, plan.selected)
        if spec:
            _check_flags(plan.settings, spec, judges.values())
        replies = Counter(
            (name, key) for name, key, n in plan.kept_replies if n < plan.repeats.get(name, 1)
        )
        kept = {c: sum(replies[c.task, item.key] for item in own) for c, own in plan.items.items()}
        return cls(suite, plan, max_tokens, price, judges, kept)

    def typical(self, counts: Mapping[Case, float]) -> Estimate:
        rows = [_Requests(n, *self._tokens(case), self.price) for case, n in counts.items()]
        for case, count, judge in self._judged(counts):
            read = _JUDGES_TASK + self._rubric(case) // 4 + sum(self._tokens(case))
            rows.append(_Requests(count, read, _JUDGES_ANSWER, price_of(judge)))
        return self._total(rows, Price.cost)

    def worst(self, counts: Mapping[Case, float]) -> Estimate:
        """Every reply runs to the token limit."""

        def longest(case: Case) -> int:
            return max(most_input_tokens(problem.prompt) for problem in self.suite.problems(case))

        rows = [_Requests(n, longest(c), self.max_tokens, self.price) for c, n in counts.items()]
        for case, count, judge in self._judged(counts):
            read = 4 * _JUDGES_TASK + self._rubric(case) + longest(case) + self.max_tokens
            rows.append(_Requests(count, read, judge.max_tokens, price_of(judge)))
        return self._total(rows, Price.highest_cost)

    def _judged(self, counts: Mapping[Case, float]) -> Iterator[tuple[Case, float, ModelSpec]]:
        """A reply that equals the baseline's is judged once for both, so this is the most."""
        judges = self.judges
        for case in (case for case in self.plan.sizes if case.task in judges):
            yield case, counts.get(case, 0) + self.kept.get(case, 0), judges[case.task]

    def _rubric(self, case: Case) -> int:
        return max(len(f"{p.rubric}{p.answer}".encode()) for p in self.suite.problems(case))

    def _tokens(self, case: Case) -> tuple[int, int]:
        """Take the baseline's token counts where it has them, and else a rule of thumb."""
        old = self.plan.baseline.by_case.get(case) if self.plan.baseline else None
        if old and old.input_tokens is not None and old.output_tokens is not None:
            return old.input_tokens, min(old.output_tokens, self.max_tokens)
        # Digits tokenize at about two characters each and prose at four. Working retells them.
        problems, task = self.suite.problems(case), self.plan.tasks[case.task]
        answer = fmean(len(plain(problem.answer)) for problem in problems)
        if task.rows:
            read = 10 + fmean(len(problem.prompt.joined) for problem in problems) / 4
            reply = 50 + answer / 4
        else:
            question = fmean(len(problem.prompt.user) for problem in problems) / 2
            read = max(60, len(task.system_prompt) / 4) + question
            reply = 20 + answer / 2 if task.tests_serving else 200 + 5 * question
        return round(read), min(round(reply), self.max_tokens)

    def _total(
        self, rows: Sequence[_Requests], usd: Callable[[Price, int, int], float]
    ) -> Estimate:
        """The cost is that of the models which have a price."""
        costs = [row.requests * usd(row.price, row.read, row.written) for row in rows if row.price]
        return Estimate(
            sum(row.requests for row in rows),
            sum(row.requests * row.read for row in rows),
            sum(row.requests * row.written for row in rows),
            sum(costs) if costs or self.price else None,
        )
