"""What asking will take, before anything is asked."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import Self

from model_fixtures import Prompt
from model_fixtures.connect import supports_batch
from model_fixtures.errors import SetupError
from model_fixtures.prices import Price, price_of
from model_fixtures.spec import ModelSpec
from symgate.plan.plan import Plan
from symgate.plan.settings import Settings
from symgate.tasks.posed import plain
from symgate.tasks.suite import Suite
from symgate.tasks.task import Case

_CHAT_OVERHEAD = 64


def most_input_tokens(prompt: Prompt) -> int:
    """No tokenizer makes more than a token a byte."""
    # A provider explains a schema or tools to the model in some hundred tokens of its own.
    extra = len(f"{prompt.schema}{prompt.tools}".encode()) + 1000 if prompt.features else 0
    return len(prompt.joined.encode()) + _CHAT_OVERHEAD * (1 + len(prompt.history)) + extra


def _checked_price(settings: Settings, spec: ModelSpec) -> Price | None:
    """Raise SetupError if the flags need what the model lacks."""
    if settings.batch and not supports_batch(spec):
        raise SetupError(
            f"--batch needs OpenAI's or Anthropic's batch API, which {spec.name} lacks. "
            "Leave the flag out."
        )
    price = price_of(spec, settings.batch)
    if price is None and settings.max_cost is not None:
        raise SetupError(
            f"--max-cost needs a price, and none is known for {spec.name}. Add --model-option "
            "input_price=USD and output_price=USD (a million tokens), or use --max-requests."
        )
    return price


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

    @classmethod
    def of(cls, plan: Plan, suite: Suite, spec: ModelSpec | None) -> Self:
        max_tokens = int(str(plan.model.settings["max_tokens"]))
        price = _checked_price(plan.settings, spec) if spec else None
        return cls(suite, plan, max_tokens, price)

    def typical(self, counts: Mapping[Case, float]) -> Estimate:
        return self._total([(n, *self._tokens(case)) for case, n in counts.items()], Price.cost)

    def worst(self, counts: Mapping[Case, float]) -> Estimate:
        """Every reply runs to the token limit."""

        def longest(case: Case) -> int:
            return max(most_input_tokens(problem.prompt) for problem in self.suite.problems(case))

        rows = [(n, longest(case), self.max_tokens) for case, n in counts.items()]
        return self._total(rows, Price.highest_cost)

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
        self, rows: list[tuple[float, int, int]], usd: Callable[[Price, int, int], float]
    ) -> Estimate:
        """Each row is a number of requests, and the tokens in and out of each."""
        return Estimate(
            sum(count for count, _, _ in rows),
            sum(count * read for count, read, _ in rows),
            sum(count * written for count, _, written in rows),
            sum(count * usd(self.price, *each) for count, *each in rows) if self.price else None,
        )
