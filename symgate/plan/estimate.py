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
from symgate.gate.baseline import Baseline
from symgate.plan.plan import Plan
from symgate.plan.settings import Settings
from symgate.tasks.dataset import DataSet
from symgate.tasks.suite import Suite, plain
from symgate.tasks.task import Case, ServingTask

_CHAT_OVERHEAD = 64


def most_input_tokens(prompt: Prompt) -> int:
    """No tokenizer makes more than a token a byte."""
    # A provider explains a schema or tools to the model in some hundred tokens of its own.
    extra = len(f"{prompt.schema}{prompt.tools}".encode()) + 1000 if prompt.features else 0
    return len(prompt.joined.encode()) + _CHAT_OVERHEAD * (1 + len(prompt.history)) + extra


def _checked_price(settings: Settings, spec: ModelSpec) -> Price | None:
    """The model's price; a SetupError if the flags need what the model lacks."""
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
    baseline: Baseline | None
    max_tokens: int
    price: Price | None

    @classmethod
    def of(cls, plan: Plan, suite: Suite, spec: ModelSpec | None) -> Self:
        max_tokens = int(str(plan.model.settings["max_tokens"]))
        price = _checked_price(plan.settings, spec) if spec else None
        return cls(suite, plan.paired_baseline, max_tokens, price)

    def typical(self, counts: Mapping[Case, float]) -> Estimate:
        """From the baseline's token counts where it has them, and else by rule of thumb."""
        recorded = self.baseline.by_case if self.baseline else {}

        def tokens(case: Case) -> tuple[int, int]:
            old = recorded.get(case)
            if old and old.input_tokens is not None and old.output_tokens is not None:
                return old.input_tokens, min(old.output_tokens, self.max_tokens)
            # Digits tokenize at about two characters each and prose at four. Working retells them.
            problems, source = self.suite.problems(case), self.suite.source(case)
            answer = fmean(len(plain(found.answer)) for found in problems)
            if isinstance(source, DataSet):
                prompts = (self.suite.prompt(case, n).joined for n in range(len(problems)))
                read, reply = 10 + fmean(map(len, prompts)) / 4, 50 + answer / 4
            else:
                question = fmean(len(found.question) for found in problems) / 2
                read = max(60, len(source.system or "") / 4) + question
                asks_no_working = isinstance(source, ServingTask)
                reply = 20 + answer / 2 if asks_no_working else 200 + 5 * question
            return round(read), min(round(reply), self.max_tokens)

        return self._total([(n, *tokens(case)) for case, n in counts.items()], Price.cost)

    def worst(self, counts: Mapping[Case, float]) -> Estimate:
        """Every reply runs to the token limit."""

        def longest(case: Case) -> int:
            numbers = range(len(self.suite.problems(case)))
            return max(most_input_tokens(self.suite.prompt(case, number)) for number in numbers)

        rows = [(n, longest(case), self.max_tokens) for case, n in counts.items()]
        return self._total(rows, Price.most)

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
