"""`symgate report --allure`, with the real generator."""

import base64
import json
import re
import shutil

import pytest

from model_fixtures.errors import SetupError
from symgate import files
from symgate.report import allure_site
from tests.loopback import Say
from tests.reports import (
    HOSTED,
    HOSTILE,
    SMALL,
    automaton,
    chromium,
    edit_summary,
    scrolls_sideways,
    visit,
)


@pytest.fixture
def generator(project):
    try:
        allure_site.find_generator(project.path)
    except SetupError:
        pytest.fail("This test needs Allure's generator: npm ci --prefix reports", pytrace=False)


def embedded(page):
    pairs = re.findall(r'd\("([^"]+\.json)","([^"]*)"\)', page.read_text("utf-8"))
    return {name: json.loads(base64.b64decode(data)) for name, data in pairs}


@pytest.mark.pages
def test_trends_count_a_run_once_and_the_page_is_inert(project, server, generator):
    first = project.pytest(*HOSTED, "--alluredir=elsewhere")
    assert project.symgate("report", "--allure").output.endswith("allure.html\n")
    assert (
        embedded(first.folder / "allure.html")["widgets/summary.json"]["statistic"]["passed"] == 2
    )

    server.hook = lambda ask: Say(f"{HOSTILE}\nThe answer is 1.")
    second = project.pytest(*HOSTED)
    project.symgate("report", "--allure", "-o", "site")
    data = embedded(project.path / "site" / "index.html")
    assert [point["data"]["failed"] for point in data["widgets/history-trend.json"]] == [2, 0]
    tests = [test for name, test in data.items() if name.startswith("data/test-cases/")]
    assert [test["newFailed"] for test in tests] == [True, True]
    assert [item["name"] for item in data["widgets/categories.json"]["items"]] == [
        "Under threshold"
    ]

    (second.folder / "allure-results" / "environment.properties").unlink()
    cases = [case | {"note": HOSTILE} for case in second.summary["cases"]]
    edit_summary(second, model=HOSTILE[:90] + " é😀", cases=cases)
    page = project.path / "site" / "index.html"
    assert project.symgate("report", "--allure", "-o", page).code == 0
    data = embedded(page)
    assert len(data["widgets/history-trend.json"]) == 2
    lines = (project.path / "reports/runs/allure-history.jsonl").read_text().splitlines()
    assert [json.loads(line)["uuid"] for line in lines] == [first.folder.name, second.folder.name]
    environment = {entry["name"]: entry["values"] for entry in data["widgets/environment.json"]}
    assert environment["Model"] == [HOSTILE[:90] + " é😀"]
    assert "googletagmanager" not in page.read_text("utf-8")

    uid = next(test["uid"] for name, test in data.items() if name.startswith("data/test-cases/"))
    with chromium() as browser, visit(browser, page) as tab:
        tab.get_by_text("Context-sensitive").first.wait_for()
        tab.evaluate(f"location.hash = 'testresult/{uid}'")
        for name in ("Curve", "20 missed problems"):
            tab.get_by_text(name, exact=True).click()
        misses = tab.get_by_text("===== Problem 0").first
        assert "<script>window.hit=1</script>" in misses.inner_text()
        tab.wait_for_function("[...document.images].some(image => image.naturalWidth == 540)")
        tab.set_viewport_size({"width": 375, "height": 800})
        assert not scrolls_sideways(tab)


def test_a_missing_or_wrong_generator_and_a_damaged_history_are_explained(project, monkeypatch):
    project.pytest(*automaton(), *SMALL)
    bundled, programs = project.pytester.mkdir("bundled"), project.pytester.mkdir("programs")
    for name in ("package.json", "allurerc.json"):
        shutil.copy(files.bundled("reports") / name, bundled)
    monkeypatch.setattr(allure_site, "bundled", lambda name: bundled)
    monkeypatch.setenv("PATH", str(programs))

    ran = project.symgate("report", "--allure")
    assert ran.code == 4
    assert re.search(r"npm install --global allure@3\.\d+\.\d+", ran.output)

    (programs / "allure").write_text("#!/bin/sh\necho Could not parse arguments; exit 1\n")
    (programs / "allure").chmod(0o755)
    ran = project.symgate("report", "--allure")
    assert re.search("Could not parse arguments.*needs Allure 3", ran.output)
    assert not (project.path / "reports/runs/allure-history.jsonl").exists()

    (project.path / "notes.txt").write_text("mine")
    ran = project.symgate("report", "--allure", "--history=notes.txt")
    assert "not an Allure history" in ran.output
    assert (project.path / "notes.txt").read_text() == "mine"


def test_the_lock_file_pins_the_generator_and_names_no_private_registry():
    folder = files.bundled("reports")
    pinned = json.loads((folder / "package.json").read_text())["devDependencies"]["allure"]
    packages = json.loads((folder / "package-lock.json").read_text())["packages"]
    assert packages["node_modules/allure"]["version"] == pinned
    public = "https://registry.npmjs.org/"
    assert all(package.get("resolved", public).startswith(public) for package in packages.values())
