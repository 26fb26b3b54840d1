"""One --max-cost and one --max-requests over several runs, which take turns."""

from symgate.plan.plan import Plan
from symgate.plan.settings import Settings
from symgate.store.run import StoredRun
from symgate.store.summary import UsageSummary


class SharedCaps:
    def __init__(self, settings: Settings) -> None:
        self._usd, self._requests = settings.max_cost, settings.max_requests
        self.runs: list[StoredRun] = []
        """These have ended."""

    def for_next(self, plan: Plan) -> Plan:
        """Cap the plan at all that is left."""
        return self._capped(plan, 0, 0, shares=1)

    def divide_rest(self) -> None:
        """Give each run that can be resumed a part of what is left, and no more.

        Each was started with all that was left at the time, some of which later runs have spent.
        """
        if self._usd is None and self._requests is None:
            return
        unfinished = [run for run in self.runs if run.summary.message or run.summary.early_stop]
        for run in unfinished:
            usage = run.summary.usage
            with StoredRun.open(run.folder, writes=True, thorough=False) as stored:
                stored.plan = self._capped(
                    stored.plan, _at_most(usage), usage.requests, shares=len(unfinished)
                )
                stored.save()

    def _capped(self, plan: Plan, own_usd: float, own_requests: int, shares: int) -> Plan:
        used, caps = [run.summary.usage for run in self.runs], dict[str, float]()
        if self._usd is not None:
            left = max(0.0, self._usd - sum(map(_at_most, used)))
            caps["max_cost"] = round(own_usd + left / shares, 9)
        if self._requests is not None:
            left = max(0, self._requests - sum(usage.requests for usage in used))
            caps["max_requests"] = own_requests + left // shares
        return plan.replace(
            settings=plan.settings.replace(**caps), flags=plan.flags.replace(**caps)
        )


def _at_most(usage: UsageSummary) -> float:
    return (usage.cost_usd or 0) + usage.unconfirmed_usd
