"""The caps under which a resume is likely to finish a run."""

from math import ceil

from symgate.gate.ending import Reason
from symgate.plan.plan import Plan
from symgate.store.summary import Summary

_TO_SPARE = 1.5
_A_WAVE = 16
_MOST_FITTED_LEVELS = 4


def raised_caps(
    plan: Plan,
    summary: Summary,
    estimate: tuple[float, float] | None,
    then: Plan | None,
    reruns: int,
    *,
    asks_all: bool,
) -> dict[str, float]:
    """Raise a cap once it has stopped the run, or where what is left surely does not fit in it.

    `estimate` is the typical cost of the whole plan, and the most that a request costs.
    `then` is the run that follows a search under the same caps, and a recording ends by
    asking `reruns` problems again.
    """
    used, left = summary.usage, _requests_left(plan, summary, then)
    stopped = summary.reason is Reason.CAP
    if left:
        left += reruns
    if stopped and not left:
        left = max(used.requests, _A_WAVE)  # What other tests will ask is unknown.
    if not (stopped or (asks_all and left)):
        return {}
    caps: dict[str, float] = {}
    most, cap = plan.settings.max_requests, plan.settings.max_cost
    if most is not None and (stopped or most < used.requests + left):
        caps["--max-requests"] = max(most, used.requests + ceil(_TO_SPARE * left))
    if cap is not None:
        spent = (used.cost_usd or 0) + used.unconfirmed_usd
        whole, worst = estimate or (0, cap)
        likely = max(whole - spent, spent / max(1, used.requests) * left)
        if stopped or cap < spent + likely + (worst if estimate else 0):
            cents = ceil((spent + _TO_SPARE * likely + 2 * worst) * 100)
            caps["--max-cost"] = max(cap, cents / 100)
    return caps


def _requests_left(plan: Plan, summary: Summary, then: Plan | None) -> int:
    searched = (plan.flags.budget or 0) * len(plan.test_names) if plan.is_search else 0
    sampled = sum(plan.sizes.values()) if plan.signs_only else 0
    left = max(summary.overall.problems, searched, sampled) - summary.overall.replied
    if left and any(task.is_judged for task in plan.selected.values()):
        left = 2 * left + len(plan.kept_replies)
    if then is not None:
        fitted = then.searchable
        left += len(fitted) * _MOST_FITTED_LEVELS * then.samples
        left += sum(size for case, size in then.sizes.items() if case.task not in fitted)
    return left
