"""What a run was: the same list on the page and in Allure's environment."""

import json

from pydantic import JsonValue

from symgate._text import counted, one_line
from symgate.report._curves import size_words
from symgate.report._stored import StoredRun
from symgate.runs._summary import OtherTest

_WORST_FIRST = ("failed", "error", "xfailed", "passed", "skipped")


def facts(run: StoredRun) -> dict[str, str]:
    summary, info, baseline = run.summary, run.info, run.info.baseline
    origin = "Merged from" if info.command == "merge" else "Replies from"
    asked = f"{summary.profile} profile, {counted(summary.samples, 'sample')}"
    if not summary.cases or run.searches:
        asked = "as the search chose them" if run.searches else "as the tests chose them"
    found = {
        "Run": info.id,
        "Started": run.started,
        origin: ", ".join(info.copied_from),
        "Model": summary.title,
        "Model id": summary.model_id,
        "Served as": ", ".join(summary.served_models),
        "Parameters": size_words(info.parameters) if info.parameters else "",
        "Tuned from": info.training.base if info.training else "",
        "Settings": _pairs(summary.settings),
        "Sent": _pairs(summary.sent),
        "Problems": f"{asked}, seed {summary.seed}",
        "Baseline": f"{summary.baseline}, from {baseline.model.title}" if baseline else "none",
        "Changed": "; ".join(summary.differences),
        "Gate": f"alpha {info.alpha:g}, tolerance {info.tolerance:g}" if baseline else "",
        "Early stopping": "on" if summary.early_stop else "",
    }
    return {name: one_line(value, 600) for name, value in found.items() if value}


def other_tests(run: StoredRun) -> list[OtherTest]:
    return sorted(run.summary.other_tests, key=lambda test: _WORST_FIRST.index(test.status))


def _pairs(values: dict[str, JsonValue]) -> str:
    return ", ".join(
        f"{key}={value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for key, value in values.items()
        if value is not None
    )
