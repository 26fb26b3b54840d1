"""Completes a run's Allure results from its summary and store.

allure-pytest writes a result as each test ends, before the task's other cases are known, and none
for a test that no process finished. Completing twice changes nothing.
"""

import hashlib
import json
import re
import shutil
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

from symgate._text import percent, printable
from symgate.gate._verdict import Status
from symgate.report._allure_attachments import missed_problems
from symgate.report._allure_files import RESULTS_NAME, RUN_LABEL, TEST_LABEL, configuration_folder
from symgate.report._facts import facts
from symgate.report._headline import headline, usage_line
from symgate.report._stored import StoredRun, open_run, rate_words
from symgate.report._templates import curve_files
from symgate.runs._summary import OtherTest, Reason, Result, Summary

_OURS = "symgate-"
_HEADER = "# Written by symgate\n"
_STATUSES = {"xfailed": "skipped", "error": "broken"}
_TREES = (("parentSuite", "epic"), ("suite", "feature"))
_Json = dict[str, Any]


def complete_results(folder: Path, run: StoredRun) -> None:
    """Raises OSError where the folder cannot be written."""
    folder.mkdir(parents=True, exist_ok=True)
    found, summary = _own_results(folder, run), run.summary
    for result in (result for results in found.values() for result in results.values()):
        for attachment in _take_our_attachments(result):
            (folder / Path(attachment["source"]).name).unlink(missing_ok=True)
    curves = curve_files(run)
    for test in (*summary.cases, *summary.pooled):
        name = test.scope.test_name
        *earlier, (file, result) = (found.pop(name, None) or _blank(folder, run, name)).items()
        for stale, _ in earlier:  # From before a resume.
            stale.unlink()
        _describe(result, run, test)
        if not test.scope.pooled and (missed := missed_problems(run, test)):
            _attach(folder, result, *missed, "text/plain", "txt")
        if test.task in curves:
            _attach(folder, result, "Curve", curves[test.task], "image/svg+xml", "svg")
        _write(file, json.dumps(result))
    others = {test.name: test for test in summary.other_tests}
    for name in {**others, **found}:
        for file, result in (found.get(name) or _blank(folder, run, name)).items():
            _describe_other(result, run, name, others.get(name))
            _write(file, json.dumps(result))
    _describe_run(folder, run)


def complete_merged(folder: Path, summary: Summary) -> None:
    """Adds the pooled tests, which no shard could run."""
    # The verdict stands without them, and `symgate report --allure` makes what is missing.
    with suppress(OSError), open_run(folder, summary) as run:
        complete_results(folder / RESULTS_NAME, run)


def _own_results(folder: Path, run: StoredRun) -> dict[str, dict[Path, _Json]]:
    """By test, oldest first."""
    ids = [run.info.id, *(run.info.copied_from if run.info.command == "merge" else ())]
    own = []
    for file in folder.glob("*-result.json"):
        with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
            data = file.read_bytes()
            if any(run_id.encode() in data for run_id in ids):
                result = json.loads(data)
                labels = {label["name"]: label.get("value") for label in result["labels"]}
                if labels[RUN_LABEL] in ids:
                    own.append((result["start"], labels[TEST_LABEL], file, result))
    found: dict[str, dict[Path, _Json]] = {}
    for _, name, file, result in sorted(own, key=lambda entry: entry[0]):
        found.setdefault(name, {})[file] = result
    return found


def _blank(folder: Path, run: StoredRun, name: str) -> dict[Path, _Json]:
    when = round((run.summary.finished or run.summary.started).timestamp() * 1000)
    result = {"uuid": str(uuid.uuid4()), "name": name, "start": when, "stop": when}
    return {folder / f"{result['uuid']}-result.json": result}


def _describe(result: _Json, run: StoredRun, test: Result) -> None:
    name, summary = test.scope.test_name, run.summary
    group = (run.chomsky_class(test.task) or "Other tasks") if test.task else "All tasks"
    _place(result, run, name, [group, test.task or "suite"])
    # The same wherever the suite's files lie, and whoever wrote the result.
    _identify(result, run, name)
    measured = {
        "pass rate": None if test.pass_rate is None else rate_words(test),
        "baseline": None if test.baseline_rate is None else percent(test.baseline_rate),
        "threshold": percent(test.threshold) if test.threshold else None,
    }
    result["parameters"] = [
        {"name": "model", "value": printable(summary.title)},
        *([] if test.level is None else [{"name": "level", "value": str(test.level)}]),
        *({"name": k, "value": v, "excluded": True} for k, v in measured.items() if v),
    ]
    if test.holds and result.get("status") in ("failed", "broken") and not _told(result):
        return  # The gate holds, and something else in the test failed: that is its message.
    message, cause = test.note, test.explained_by or test.cause
    if test.status is Status.ERROR:
        reason = summary.reason or Reason.CRASH
        if summary.message and summary.message not in message and not test.errors:
            message += f"\n{summary.message}"
        details = {
            "trace": f"Cause: {Reason.OUTAGE if reason is Reason.CRASH and test.errors else reason}"
        }
    else:
        details = {"trace": f"Cause: {cause}"} if cause else {}
    result["status"] = _STATUSES.get(test.status, test.status)
    result["statusDetails"] = {"message": printable(message), **details}


def _told(result: _Json) -> bool:
    """Whether its status came from a summary."""
    return str(result.get("statusDetails", {}).get("trace")).startswith("Cause: ")


def _describe_other(result: _Json, run: StoredRun, name: str, test: OtherTest | None) -> None:
    _place(result, run, name, ["Other tests", re.split(r"\[|::", name)[0]])
    parameters = [p for p in result.get("parameters", []) if p.get("name") != "model"]
    result["parameters"] = [{"name": "model", "value": printable(run.summary.title)}, *parameters]
    if "testCaseId" not in result:
        _identify(result, run, name)
    if test is None:
        return
    result.setdefault("status", _STATUSES.get(test.status, test.status))
    # Two files may hold tests of one name, and the summary does not tell those apart.
    if sum(other.name == name for other in run.summary.other_tests) > 1:
        return
    result["status"] = _STATUSES.get(test.status, test.status)
    details = result.setdefault("statusDetails", {})
    if test.note:
        details["message"] = re.sub(r"^(AssertionError|Failed): |\nassert False$", "", test.note)
    if test.status == "error" and test.note.startswith("No verdict: "):
        details["trace"] = f"Cause: {run.summary.reason or Reason.OUTAGE}"


def _place(result: _Json, run: StoredRun, name: str, path: list[str]) -> None:
    ours = {RUN_LABEL: run.info.id, TEST_LABEL: name}
    ours |= {label: step for labels, step in zip(_TREES, path, strict=True) for label in labels}
    theirs = [label for label in result.get("labels", []) if label["name"] not in ours]
    result["labels"] = [*theirs, *({"name": k, "value": v} for k, v in ours.items())]
    result["titlePath"] = path


def _identify(result: _Json, run: StoredRun, name: str) -> None:
    def digest(*parts: str) -> str:
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]

    result["fullName"] = name
    result["testCaseId"], result["historyId"] = digest(name), digest(name, run.summary.title)


def _take_our_attachments(result: _Json) -> list[_Json]:
    attachments = result.get("attachments", [])
    result["attachments"] = [a for a in attachments if not a["source"].startswith(_OURS)]
    return [a for a in attachments if a["source"].startswith(_OURS)]


def _attach(folder: Path, result: _Json, name: str, body: str, kind: str, suffix: str) -> None:
    source = f"{_OURS}{uuid.uuid4()}-attachment.{suffix}"
    _write(folder / source, body)
    result.setdefault("attachments", []).append({"name": name, "source": source, "type": kind})


def _describe_run(folder: Path, run: StoredRun) -> None:
    """A user's own categories and environment stay."""
    if not (categories := folder / "categories.json").exists():
        shutil.copyfile(configuration_folder() / categories.name, categories)
    file = folder / "environment.properties"
    if not file.exists() or file.read_bytes().startswith(_HEADER.encode()):
        used = usage_line(run.summary).removeprefix("Used: ")
        values = {"Verdict": headline(run.summary), **facts(run), "Used": used}
        lines = (f"{_property(name)}={_property(value)}\n" for name, value in values.items())
        _write(file, _HEADER + "".join(lines))


def _property(text: str) -> str:
    """Java's properties format, in ASCII."""

    def escaped(found: re.Match[str]) -> str:
        units = found[0].encode("utf-16-be").hex(" ", 2).split()
        return "".join(f"\\u{unit}" for unit in units)

    return re.sub(r"[^ -~]", escaped, re.sub(r"[\\ =:#!]", r"\\\g<0>", printable(text)))


def _write(file: Path, text: str) -> None:
    """In one step, so that a full disk leaves the result that allure-pytest wrote."""
    draft = file.with_name(f"{file.name}.tmp")
    try:
        draft.write_text(text, encoding="utf-8", newline="")
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
