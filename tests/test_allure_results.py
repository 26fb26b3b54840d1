"""The results that a run leaves for Allure."""

import errno
import json
import re
from xml.etree import ElementTree

from allure_commons.logger import AllureFileLogger

from symgate.report import allure_results
from tests.loopback import CutOff, Say, Status
from tests.reports import HOSTED, HOSTILE, SMALL, automaton, regressed

SHORT, LONG = "test_multiplication[4]", "test_multiplication[8]"


def results(folder):
    found = [json.loads(file.read_text()) for file in folder.glob("*-result.json")]
    assert len({result["name"] for result in found}) == len(found)
    return {result["name"]: result for result in found}


def categories(folder):
    """By test, as Allure matches them."""
    rules = json.loads((folder / "categories.json").read_text())
    return {
        name: rule["name"]
        for name, result in results(folder).items()
        for rule in rules
        if result["status"] in rule["matchedStatuses"]
        and re.search(rule["traceRegex"], result["statusDetails"].get("trace", ""))
    }


def attached(folder, result):
    return {a["name"]: (folder / a["source"]).read_text("utf-8") for a in result["attachments"]}


def test_results_are_organised_explained_and_followed_from_night_to_night(project, server):
    reply = f"{HOSTILE}\n{'step ' * 500}\nThe answer is 1."
    run = regressed(project, server, lambda ask: CutOff() if len(ask.user) > 20 else Say(reply))
    folder = run.folder / "allure-results"
    before, now = results(project.runs[0] / "allure-results"), results(folder)

    result = now[SHORT]
    labels = {label["name"]: label["value"] for label in result["labels"]}
    assert (labels["parentSuite"], labels["suite"]) == ("Context-sensitive", "multiplication")
    assert result["parameters"] == [
        {"name": "model", "value": "claude-haiku-4-5"},
        {"name": "level", "value": "4"},
        {"name": "pass rate", "value": "0% (baseline 100%)", "excluded": True},
    ]
    assert result["statusDetails"]["message"] == run.case("multiplication", 4)["note"]
    assert result["historyId"] == before[SHORT]["historyId"] != now[LONG]["historyId"]
    assert categories(folder)[SHORT] == "Regression"
    assert categories(folder)[LONG] == "Truncation or refusal"

    files = attached(folder, result)
    assert files["20 missed problems"].count(f"{'step ' * 500}\nThe answer is 1.") == 20
    assert "\x1b" not in files["20 missed problems"]
    assert "baseline prod" in "".join(ElementTree.fromstring(files["Curve"]).itertext())
    assert list(attached(project.runs[0] / "allure-results", before[SHORT])) == ["Curve"]
    assert r"Baseline=prod,\ from\ claude" in (folder / "environment.properties").read_text()
    assert not any("Traceback" in f.read_text() or "assert " in f.read_text() for f in
                   folder.glob("*.json"))  # fmt: skip


def test_a_threshold_an_outage_and_a_cap_are_told_apart(project, server):
    server.hook = lambda ask: Status(400, "no") if len(ask.user) > 20 else Say("The answer is 1.")
    folder = project.pytest(*HOSTED).folder / "allure-results"
    assert categories(folder) == {SHORT: "Under threshold", LONG: "Provider trouble"}
    assert results(folder)[LONG]["statusDetails"]["message"].startswith("multiplication[8] has no")
    assert not any("NoVerdict" in file.read_text() for file in folder.glob("*.json"))

    folder = project.pytest(*automaton(), *SMALL, "--max-requests", "5").folder / "allure-results"
    assert categories(folder) == dict.fromkeys((SHORT, LONG), "Stopped by a cap")


def test_other_runs_in_the_users_folder_are_left_alone(project):
    folder = project.path / "shared"
    folder.mkdir()
    (folder / "environment.properties").write_text("Team=ours\n")
    (folder / "torn-result.json").write_text("{")
    project.pytest(*automaton(), *SMALL, "--alluredir=shared")
    before = {file: file.read_bytes() for file in folder.iterdir()}

    project.pytest(*automaton(), *SMALL, "--label", "b", "--alluredir=shared", "--max-requests=20")
    project.pytest("--resume", "--alluredir=shared", "--max-requests=99")

    assert {file: file.read_bytes() for file in before} == before
    assert before[folder / "environment.properties"] == b"Team=ours\n"
    (folder / "torn-result.json").unlink()
    found = [json.loads(file.read_text()) for file in folder.glob("*-result.json")]
    assert [result["status"] for result in found] == ["passed"] * 4
    assert len({result["historyId"] for result in found}) == 4
    assert len(list(folder.glob("*.svg"))) == 4


def test_own_tests_keep_their_results_without_the_noise(project):
    own = project.pytester.makepyfile(
        test_own="""
        import allure

        def test_product(model):
            allure.attach("mine", "note")
            assert False, "not the product"
        """
    )
    folder = project.pytest(*automaton(), own).folder / "allure-results"
    result = results(folder)["test_product"]
    assert (result["status"], result["statusDetails"]["message"]) == ("failed", "not the product")
    assert result["parameters"] == [{"name": "model", "value": "automaton (simulated)"}]
    assert attached(folder, result) == {"note": "mine"}


def test_a_crashed_worker_leaves_a_broken_result(project):
    with (project.path / "conftest.py").open("a") as conftest:
        conftest.write(
            "\n\ndef pytest_runtest_call(item):\n"
            f"    if item.name == {SHORT!r}:\n"
            "        __import__('os')._exit(1)\n"
        )
    folder = project.pytest(*automaton(), *SMALL, "-n", "1").folder / "allure-results"
    assert categories(folder) == {SHORT: "Crashed or interrupted"}
    assert "worker crashed" in results(folder)[SHORT]["statusDetails"]["message"]
    assert results(folder)[LONG]["status"] == "passed"


def test_a_merged_run_has_its_pooled_tests(project):
    suite = ("--levels", "4", "--samples", "10")
    project.pytest(*automaton(), *suite)
    project.symgate("baseline", "accept", "--as", "prod")
    shards = [
        project.pytest(*automaton(0.2), *suite, "--baseline", "prod", "-m", marker).folder
        for marker in ("multiplication", "not multiplication")
    ]
    merged = project.symgate("merge", *shards)

    folder = merged.folder / "allure-results"
    assert (len(results(folder)), len(merged.statuses), len(merged.summary["signs"])) == (17, 11, 6)
    assert categories(folder)["test_suite_pooled"] == "Regression"
    assert len(list(folder.glob("*.svg"))) == 10
    assert "test_suite_pooled" not in results(shards[0] / "allure-results")
    project.symgate("report")
    assert "merged from 2 shards" in (merged.folder / "report.html").read_text("utf-8")


def test_a_full_disk_changes_no_exit_code(project, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(AllureFileLogger, "_report_item", full)
    run = project.pytest(*automaton(), *SMALL)
    assert run.code == 0, run.output
    assert set(results(run.folder / "allure-results")) == {SHORT, LONG}

    monkeypatch.setattr(allure_results, "write_text", full)
    run = project.pytest(*automaton(0.2), *SMALL)
    assert run.code == 1, run.output
    assert "Allure's results are incomplete" in run.output

    run = project.pytest(*automaton(), *SMALL, "--alluredir=conftest.py/results")
    assert (run.code, "give another --alluredir" in run.output) == (4, True)
