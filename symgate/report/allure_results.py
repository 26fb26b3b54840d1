"""Completes a run's Allure results from its summary and store.

allure-pytest writes a result as each test ends, before the task's other cases are known, and none
for a test that no process finished. Completing twice changes nothing.
"""

import json
import re
import shutil
import sqlite3
import uuid
from contextlib import suppress
from pathlib import Path

from model_fixtures.errors import SetupError
from symgate.files import bundled, write_text
from symgate.report import allure_tests
from symgate.report._allure_attachments import missed_problems
from symgate.report._facts import facts
from symgate.report._templates import curve_files
from symgate.report.allure_tests import RUN_LABEL, TEST_LABEL, Json
from symgate.report.sentences import used
from symgate.report.words import headline
from symgate.store.folders import ALLURE_RESULTS
from symgate.store.run import StoredRun
from symgate.text import printable

_OURS = "symgate-"
_HEADER = "# Written by symgate\n"


def complete_own_results(finished: StoredRun) -> None:
    """Errors pass, since the verdict stands and `symgate report --allure` makes what is missing."""
    with suppress(OSError, SetupError, sqlite3.Error):
        complete_finished(finished.folder / ALLURE_RESULTS, finished)


def complete_finished(folder: Path, finished: StoredRun) -> None:
    """Its store is closed, so it is opened again. What the run has worked out is kept."""
    with StoredRun.open(finished.folder, thorough=False) as run:
        run.summary, run.assessment = finished.summary, finished.assessment
        complete_results(folder, run)


def complete_results(folder: Path, run: StoredRun) -> None:
    """Raise OSError or SetupError where the folder cannot be written."""
    folder.mkdir(parents=True, exist_ok=True)
    found, summary = _own_results(folder, run), run.summary
    for results in found.values():
        for result in results.values():
            _remove_our_attachments(folder, result)
    curves, others = curve_files(run), {test.name: test for test in summary.other_tests}
    for test in summary.tests:
        name = test.scope.test_name
        file, result = _keep_latest(found.pop(name, {}) or _blank(folder, run, name))
        allure_tests.describe_gate_test(result, run, test, others.pop(name, None))
        if test.task in curves:
            _attach(folder, result, "Curve", curves[test.task], "image/svg+xml", "svg")
        if not test.scope.pooled and (missed := missed_problems(run, test)):
            _attach(folder, result, *missed, "text/plain", "txt")
        write_text(file, json.dumps(result))
    for sign in summary.signs:
        name = sign.sign.test_name
        file, result = _keep_latest(found.pop(name, {}) or _blank(folder, run, name))
        allure_tests.describe_sign(result, run, sign, others.pop(name, None))
        write_text(file, json.dumps(result))
    for name in {**others, **found}:
        for file, result in (found.get(name) or _blank(folder, run, name)).items():
            allure_tests.describe_other_test(result, run, name)
            write_text(file, json.dumps(result))
    _describe_run(folder, run)


def _own_results(folder: Path, run: StoredRun) -> dict[str, dict[Path, Json]]:
    """Return the run's results by test, oldest first."""
    ids = [run.record.id, *(run.record.copied_from if run.record.merged else ())]
    own = []
    for file in folder.glob("*-result.json"):
        with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
            data = file.read_bytes()
            if any(run_id.encode() in data for run_id in ids):
                result = json.loads(data)
                labels = {label["name"]: label.get("value") for label in result["labels"]}
                if labels[RUN_LABEL] in ids:
                    own.append((result["start"], labels[TEST_LABEL], file, result))
    found: dict[str, dict[Path, Json]] = {}
    for _, name, file, result in sorted(own, key=lambda entry: entry[0]):
        found.setdefault(name, {})[file] = result
    return found


def _keep_latest(results: dict[Path, Json]) -> tuple[Path, Json]:
    """The others are from before a resume or from other shards, and are deleted."""
    *earlier, latest = results.items()
    for stale, _ in earlier:
        stale.unlink()
    return latest


def _blank(folder: Path, run: StoredRun, name: str) -> dict[Path, Json]:
    when = round((run.summary.finished or run.summary.started).timestamp() * 1000)
    result = {"uuid": str(uuid.uuid4()), "name": name, "start": when, "stop": when}
    return {folder / f"{result['uuid']}-result.json": result}


def _remove_our_attachments(folder: Path, result: Json) -> None:
    attachments = result.get("attachments", [])
    result["attachments"] = [a for a in attachments if not a["source"].startswith(_OURS)]
    for attachment in attachments:
        if attachment["source"].startswith(_OURS):
            (folder / Path(attachment["source"]).name).unlink(missing_ok=True)


def _attach(folder: Path, result: Json, name: str, body: str, kind: str, suffix: str) -> None:
    source = f"{_OURS}{uuid.uuid4()}-attachment.{suffix}"
    write_text(folder / source, body)
    result.setdefault("attachments", []).append({"name": name, "source": source, "type": kind})


def _describe_run(folder: Path, run: StoredRun) -> None:
    """A user's own categories and environment stay."""
    if not (categories := folder / "categories.json").exists():
        shutil.copyfile(bundled("reports") / categories.name, categories)
    file = folder / "environment.properties"
    if not file.exists() or file.read_bytes().startswith(_HEADER.encode()):
        values = {"Verdict": headline(run.summary), **facts(run), "Used": used(run.summary)}
        lines = (f"{_property(name)}={_property(value)}\n" for name, value in values.items())
        write_text(file, _HEADER + "".join(lines))


def _property(text: str) -> str:
    """Escape the text for Java's properties format, which spells what is not ASCII as JSON does."""
    escaped = re.sub(r"[\\ =:#!]", r"\\\g<0>", printable(text))
    return re.sub(r"[^ -~]", lambda found: json.dumps(found[0]).strip('"'), escaped)
