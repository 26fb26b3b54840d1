"""The size of drop that a green run would have caught, in one sentence."""

from symgate.store.summary import Summary
from symgate.text import in_points


def sensitivity_line(summary: Summary) -> str | None:
    """Of the widest kind of test that it has. Of several, the least sensitive speaks for all."""
    scopes = {
        "overall": [test for test in summary.pooled if not test.task],
        "in one task": [test for test in summary.pooled if test.task],
        "in one tested case": summary.cases,
    }
    for where, tests in scopes.items():
        if drops := {test.scope: test.detectable_drop for test in tests if test.detectable_drop}:
            (first, *others), drop = drops, in_points(max(drops.values()))
            if first.task and not others:
                where = f"in {first.task if first.pooled else first}"
            return f"A drop of {drop} {where} would be caught at least 80% of the time."
    return None
