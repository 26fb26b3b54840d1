"""What a green run could have missed, in words."""

from symgate.store.summary import Summary
from symgate.text import span


def sensitivity_line(summary: Summary) -> str | None:
    scopes = {
        "in one case": summary.cases,
        "across a task": [test for test in summary.pooled if test.task],
        "across the suite": [test for test in summary.pooled if not test.task],
    }
    sizes = [
        f"{drops} points {where}"
        for where, tests in scopes.items()
        if (drops := span([test.detectable_drop for test in tests if test.detectable_drop]))
    ]
    line = f"It could have missed a drop under {', '.join(sizes)}"
    return f"{line} (it sees larger ones at least 80% of the time)." if sizes else None
