"""What one Allure result says: its place in the tree, its identity, status and message."""

import hashlib
import json
import re
from typing import Any

from symgate.gate.ending import OtherTest, Reason
from symgate.gate.verdict import Status
from symgate.report.words import chomsky_class, rate_words, score_words
from symgate.store.run import StoredRun
from symgate.store.summary import Result, SignResult, Summary
from symgate.text import percent, printable

Json = dict[str, Any]

RUN_LABEL, TEST_LABEL = "symgate_run", "symgate_test"
"""These labels pick out a run's results, in a folder that may hold other runs'."""
_STATUSES = {"xfailed": "skipped", "error": "broken"}
_TREES = (("parentSuite", "epic"), ("suite", "feature"))


def describe_gate_test(
    result: Json, run: StoredRun, test: Result, besides: OtherTest | None
) -> None:
    """`besides` is what went wrong in the test apart from its verdict, such as a teardown."""
    name, summary = test.scope.test_name, run.summary
    is_set = test.task in run.plan.datasets
    if test.task is None:
        path = ["All tasks", "suite"]
    elif is_set:
        path = ["Data sets", test.task]
    else:
        path = [chomsky_class(run, test.task) or "Other tasks", test.task]
    _place(result, run, name, path)
    _identify(result, run, name)
    result["parameters"] = parameters = [_model(run)]
    if test.level is not None:
        parameters.append({"name": "group" if is_set else "level", "value": str(test.level)})
    if test.pass_rate is not None:
        parameters.append({"name": "pass rate", "value": _rate(test), "excluded": True})
    if test.compared.is_scored:
        before = (
            "" if test.baseline_score is None else f" (baseline {percent(test.baseline_score)})"
        )
        score = score_words(test.compared) + before
        parameters.append({"name": "mean score", "value": score, "excluded": True})
    message, cause = test.note, str(test.explained_by or test.cause or "")
    if test.status is Status.ERROR:
        cause = _reason(test, summary)
        if summary.message and (test.partial or test.of_rows) and not test.errors:
            message += f"\n{summary.message}"
    _conclude(result, test.status, message, cause, besides)


def describe_sign(
    result: Json, run: StoredRun, sign: SignResult, besides: OtherTest | None
) -> None:
    name = sign.sign.test_name
    _place(result, run, name, ["All tasks", "signs of change"])
    _identify(result, run, name)
    result["parameters"] = [_model(run), {"name": "sign", "value": str(sign.sign)}]
    cause = "changed" if any(change.sign is sign.sign for change in run.summary.changes) else ""
    if sign.status is Status.ERROR:
        cause = run.summary.reason or Reason.CRASH
    _conclude(result, sign.status, sign.note, cause, besides)


def _conclude(
    result: Json, status: Status, note: str, cause: str, besides: OtherTest | None
) -> None:
    if besides is not None and status is not Status.FAILED:
        _tell(result, besides)
        return
    result["status"] = _STATUSES.get(status, status)
    result["statusDetails"] = {"message": printable(note)}
    if cause:
        result["statusDetails"]["trace"] = _trace(cause)


def describe_other_test(result: Json, run: StoredRun, name: str) -> None:
    _place(result, run, name, ["Other tests", re.split(r"\[|::", name)[0]])
    theirs = [entry for entry in result.get("parameters", []) if entry.get("name") != "model"]
    result["parameters"] = [_model(run), *theirs]
    if "testCaseId" not in result:
        _identify(result, run, name)
    # Two files may hold tests of one name, and the summary does not tell those apart.
    namesakes = [test for test in run.summary.other_tests if test.name == name]
    if len(namesakes) == 1 or (namesakes and "status" not in result):
        _tell(result, namesakes[0])


def _tell(result: Json, test: OtherTest) -> None:
    result["status"] = _STATUSES.get(test.status, test.status)
    details = result.setdefault("statusDetails", {})
    if test.note:
        details["message"] = re.sub(r"^(AssertionError|Failed): |\nassert False$", "", test.note)
    if test.reason:
        details["trace"] = _trace(test.reason)
    elif test.status == "error" and "trace" not in details:  # No process saw it end.
        details["trace"] = _trace(Reason.CRASH)


def _trace(cause: str) -> str:
    """categories.json matches this. A message would not do, as replies can reach it."""
    return f"Cause: {cause}"


def _reason(test: Result, summary: Summary) -> Reason:
    """The summary gives one reason for the whole run, and this test's may be another."""
    if not (test.partial or test.of_rows):
        return Reason.CRASH
    reason = summary.reason or Reason.CRASH
    return Reason.OUTAGE if test.errors and reason is Reason.CRASH else reason


def _model(run: StoredRun) -> Json:
    return {"name": "model", "value": printable(run.summary.title)}


def _rate(test: Result) -> str:
    bars = {"baseline": test.baseline_rate, "threshold": test.threshold}
    beside = ", ".join(f"{name} {percent(bar)}" for name, bar in bars.items() if bar is not None)
    if test.paired:
        rows = test.paired.rows or test.paired.problems
        beside = f"in the {rows} compared: {rate_words(test.paired)}, {beside}"
    return rate_words(test) + (f" ({beside})" if beside else "")


def _place(result: Json, run: StoredRun, name: str, path: list[str]) -> None:
    ours = {RUN_LABEL: run.record.id, TEST_LABEL: name}
    ours |= {label: step for labels, step in zip(_TREES, path, strict=True) for label in labels}
    theirs = [label for label in result.get("labels", []) if label["name"] not in ours]
    result["labels"] = [*theirs, *({"name": k, "value": v} for k, v in ours.items())]
    result["titlePath"] = path


def _identify(result: Json, run: StoredRun, name: str) -> None:
    """A test has one identity wherever the suite's files lie, and whoever wrote the result."""

    def digest(*parts: str) -> str:
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]

    result["fullName"] = name
    result["testCaseId"], result["historyId"] = digest(name), digest(name, run.summary.title)
