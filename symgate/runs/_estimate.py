"""What asking will take, before anything is asked."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean

from model_fixtures._prices import Price
from symgate.gate._baseline import Baseline
from symgate.runs._budget import most_input_tokens
from symgate.tasks._suite import Suite
from symgate.tasks._task import Case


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

    def typical(self, counts: Mapping[Case, float]) -> Estimate:
        """From the baseline's token counts where it has them, and else by rule of thumb."""
        recorded = self.baseline.by_case if self.baseline else {}
        tokens = {}
        for case in counts:
            old = recorded.get(case)
            if old and old.input_tokens is not None and old.output_tokens is not None:
                tokens[case] = old.input_tokens, min(old.output_tokens, self.max_tokens)
            else:
                # Digits tokenize at about two characters each, and working retells them.
                question = fmean(len(found.question) for found in self.suite.problems(case)) / 2
                tokens[case] = round(60 + question), min(round(200 + 5 * question), self.max_tokens)
        return self._total(counts, tokens)

    def worst(self, counts: Mapping[Case, float]) -> Estimate:
        """Every reply runs to the token limit."""
        tokens = {
            case: (
                max(
                    most_input_tokens(self.suite.prompt(case.task, problem.question))
                    for problem in self.suite.problems(case)
                ),
                self.max_tokens,
            )
            for case in counts
        }
        return self._total(counts, tokens)

    def _total(
        self, counts: Mapping[Case, float], tokens: Mapping[Case, tuple[int, int]]
    ) -> Estimate:
        cost = None
        if (price := self.price) is not None:
            cost = sum(count * price.cost(*tokens[case]) for case, count in counts.items())
        return Estimate(
            sum(counts.values()),
            sum(count * tokens[case][0] for case, count in counts.items()),
            sum(count * tokens[case][1] for case, count in counts.items()),
            cost,
        )
