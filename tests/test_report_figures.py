"""`symgate report --format svg`, and where breaking points and capacity bounds are shown."""

from xml.etree import ElementTree

import pytest

from tests.reports import HOSTILE, SMALL, automaton, page_of

SVG = "{http://www.w3.org/2000/svg}"
TWO_TASKS = ("-m", "multiplication or symbolic_counting", "--samples", "10")
FALLING = ("-m", "multiplication", "--levels", "2,8,32", "--samples", "20", "--threshold=none")


def test_each_task_gets_a_figure_with_a_true_line_for_each_model(project):
    runs = [
        project.pytest(*automaton(slip), *TWO_TASKS, "--label", label)
        for slip, label in ((0.002, "careful"), (0.02, HOSTILE[:70]))
    ]
    ran = project.symgate("report", *(run.folder for run in runs), "--format=svg", "-o", "figures")
    files = sorted((project.path / "figures").iterdir())

    assert ran.code == 0
    assert [file.name for file in files] == ["multiplication.svg", "symbolic_counting.svg"]
    for file in files:
        root = ElementTree.parse(file).getroot()
        words = " ".join(text.text for text in root.iter(f"{SVG}text"))
        assert words.count("(simulated)") == 2
        assert "10 problems a level" in words
        assert "threshold" not in words
        assert not [tag for tag in ("style", "script") if root.find(f".//{SVG}{tag}") is not None]
        for run, line in zip(runs, root.iter(f"{SVG}polyline"), strict=True):
            heights = [float(point.split(",")[1]) for point in line.get("points").split()]
            rates = [c["pass_rate"] for c in run.summary["cases"] if c["task"] == file.stem]
            assert [(196 - y) / 176 for y in heights] == pytest.approx(rates, abs=0.001)
    refused = project.symgate("report", "--format=svg", "-o", "one.svg")
    assert refused.code == 4
    assert "Give -o a folder" in refused.output


def test_figures_go_to_the_run_or_to_one_named_file_and_need_replies(project):
    run = project.pytest(*automaton(), *SMALL)
    project.symgate("report", "--format=svg")
    project.symgate("report", "--format=svg", "-o", "one.svg")
    figure = (run.folder / "figures" / "multiplication.svg").read_text()
    assert figure == (project.path / "one.svg").read_text()

    project.pytest(*automaton(), *SMALL, "--max-requests=0")
    assert project.symgate("report", "--format=svg").code == 4


def test_breaking_points_and_bounds_are_in_measurements_and_not_in_gate_reports(project):
    def shown(*runs):
        page = page_of(project, *runs)
        markdown = project.symgate("report", *(run.folder for run in runs), "--format=markdown")
        assert ("Breaking point" in page.text) == ("Breaking point" in markdown.output)
        return "Breaking point" in page.text, len(page.drawn("crossing")), len(page.drawn("bound"))

    project.configure("[models.automaton]\nparameters = 7e9")
    measured = project.pytest(*automaton(0.02), *FALLING)
    project.symgate("baseline", "accept")
    gated = project.pytest(*automaton(0.02), *FALLING)
    asked = project.pytest(*automaton(0.02, "parameters=7e9"), *FALLING)
    unbroken = project.pytest(*automaton(), *FALLING, "--levels=2,4", "--baseline=none")

    assert shown(measured) == (True, 1, 1)
    assert shown(gated) == shown(unbroken) == (False, 0, 0)
    assert shown(asked) == (False, 0, 1)
    assert shown(measured, unbroken) == (True, 0, 1)
    assert gated.summary["breaking_points"] == measured.summary["breaking_points"]
    assert "<title>" in (attached := next(gated.folder.glob("allure-results/*.svg")).read_text())
    assert "breaking point" not in attached
