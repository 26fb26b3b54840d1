"""What a run was: the same list on the page and in Allure's environment."""

import json

from pydantic import JsonValue

from symgate.gate.ending import OtherTest
from symgate.report._curves import size_words
from symgate.report.words import start_time
from symgate.store.run import StoredRun
from symgate.text import counted, one_line

_WORST_FIRST = ("failed", "error", "xfailed", "passed", "skipped")


def facts(run: StoredRun) -> dict[str, str]:
    summary, record, baseline, rules = run.summary, run.record, run.plan.baseline, run.plan.settings
    origin = "Merged from" if record.merged else "Replies from"
    only_data_sets = summary.cases and not run.curves
    found = {
        "Run": record.id,
        "Started": start_time(run),
        origin: summary.imported_from or ", ".join(record.copied_from),
        "Model": summary.title,
        "Model id": "" if summary.imported_from else summary.model_id,
        "Served as": ", ".join(summary.served_models),
        "Parameters": size_words(record.parameters) if record.parameters else "",
        "Tuned from": record.training.base if record.training else "",
        "Settings": _pairs(summary.settings | ({"prompt": None} if only_data_sets else {})),
        "System prompt from": summary.system_file,
        "Sent": _pairs(summary.sent),
        "Problems": _problems(run),
        "Baseline": f"{summary.baseline}, from {baseline.model.title}" if baseline else "none",
        "Changed": "; ".join(summary.differences),
        "Gate": f"alpha {rules.alpha:g}, tolerance {rules.tolerance:g}" if baseline else "",
        "Early stopping": "on" if summary.early_stop else "",
    }
    return {name: one_line(value, 600) for name, value in found.items() if value}


def other_tests(run: StoredRun) -> list[OtherTest]:
    return sorted(run.summary.other_tests, key=lambda test: _WORST_FIRST.index(test.status))


def _problems(run: StoredRun) -> str:
    plan, summary = run.plan, run.summary
    if not summary.cases or plan.is_search:
        which = "a small sample" if plan.signs_only else "chosen as the run went"
    elif run.curves:
        which = f"{summary.profile} profile, {counted(summary.samples, 'sample')}"
    elif plan.most_rows:
        which = f"{counted(plan.most_rows, 'row')} a group"
    else:
        return "every row"
    return f"{which}, seed {summary.seed}"


def _pairs(values: dict[str, JsonValue]) -> str:
    return ", ".join(
        f"{key}={value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for key, value in values.items()
        if value is not None
    )
