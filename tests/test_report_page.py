"""The page that `symgate report` writes, from real runs."""

import re

import pytest

from symgate.report.misses import first_wrong_digit
from symgate.store.run import StoredRun
from symgate.store.training import Training
from tests.loopback import CutOff, Say, Status, Wrong
from tests.reports import (
    HOSTED,
    HOSTILE,
    SMALL,
    automaton,
    chromium,
    edit_summary,
    page_of,
    regressed,
    scrolls_sideways,
    visit,
)


def is_long(ask):
    return len(ask.user) > len("Expression: 12 * 34")


def test_a_red_night_says_what_fell_by_how_much_and_why(project, server):
    run = regressed(project, server, lambda ask: Wrong() if is_long(ask) else None)
    page = page_of(project, run)

    assert page.text.startswith("✕ FAIL 2 tests regressed against baseline prod.")
    assert "Overall pass rate 100% → 50%" in page.text
    assert "Was it the model? Yes. It gave wrong answers." in page.text
    assert "20 lost problems in the failed tests: 20 wrong." in page.text
    assert re.search(r"multiplication\[8\] regressed 100% 0% .* 20 lost, 0 gained", page.text)
    assert page.html.count("<mark>") == 20
    assert [len(page.drawn(kind)) for kind in ("dot", "failed", "baseline", "band")] == [2, 1, 1, 1]
    assert re.search(r"multiplication 40 \d+ \d+ \$0\.\d+ ", page.text)
    assert "simulated" not in page.text

    server.hook = lambda ask: CutOff() if is_long(ask) else None
    page = page_of(project, project.pytest(*HOSTED, "--baseline", "prod", "--max-tokens=99"))
    assert "Was it the model? Perhaps not. Its replies were cut off." in page.text
    assert "20 correct, 20 truncated" in page.text
    assert "<mark>" not in page.html


def test_an_outage_blames_no_model_and_marks_partial_rates(project, server):
    server.hook = lambda ask: Status(400, "no such thing") if ask.number > 30 else None
    run = project.pytest(*HOSTED, "--concurrency", "1")
    page = page_of(project, run)

    assert page.text.startswith("? NO VERDICT (outage) This says nothing about the model.")
    assert "30 of 40 problems got a usable reply." in page.text
    assert f"pytest --resume=reports/runs/{run.folder.name}" in page.text
    assert re.search("What the provider said For 10 problems: .*no such thing", page.text)
    assert "~100% of 10" in page.text
    assert len(page.drawn("partial")) == 1
    assert "Overall pass rate" not in page.text


def test_a_killed_run_shows_what_had_arrived(project):
    run = project.pytest(*automaton(), *SMALL)
    nothing = {"asked": 0, "correct": 0, "pass_rate": None, "interval": None, "status": "error"}
    cases = [case | nothing for case in run.summary["cases"]]
    edit_summary(run, finished=None, verdict="error", reason="crash", message="Gone.", cases=cases)
    page = page_of(project, run)

    assert page.text.startswith("? NO VERDICT (crash)")
    assert "The run did not finish. Gone. 40 of 40 problems got a usable reply." in page.text
    assert "unfinished" in project.symgate("runs").output


def test_runs_with_other_levels_and_tasks_share_charts_and_differ_in_more_than_colour(project):
    small = project.pytest(*automaton(0, "parameters=7e9"), *SMALL, "--levels", "4,12")
    both = "multiplication or symbolic_counting"
    other = project.pytest(*automaton(0, "parameters=135e6"), *SMALL, "-m", both)
    page = page_of(project, small, other)

    assert page.html.count('class="chart"') == 2
    assert len({line["stroke-dasharray"] for line in page.drawn("line")}) == 2
    assert len({dot["d"] for dot in page.drawn("dot")}) == 2
    assert len(page.drawn("bound")) == 2
    assert len(page.drawn("threshold")) == 2
    name = f"automaton (simulated), {small.folder.name}"
    assert f"7B parameters ({name}) could memorise up to 8 digits." in page.text
    assert re.search(
        r"135M parameters could .* characters, off the chart to the right\.", page.text
    )


def test_a_tuned_model_is_set_against_the_one_it_came_from(project):
    untuned = project.pytest(*automaton(0.02), *SMALL)
    tuned = project.pytest(*automaton(), *SMALL, "--label", "tuned")
    with StoredRun.open(tuned.folder, writes=True) as run:
        training = Training(base="automaton", trained={"multiplication": [4]})
        run.record = run.record.replace(training=training)
        run.save()
    page = page_of(project, untuned, tuned)

    for kind, level in (("trained", 4), ("unseen", 8)):
        before = round(100 * untuned.case("multiplication", level)["pass_rate"])
        assert f"multiplication {kind}: {level} {before}% 100% +{100 - before}" in page.text
    assert len(page.drawn("trained")) == 1
    assert "Name a run of that model too" in page_of(project, tuned).text
    markdown = project.symgate("report", untuned.folder, tuned.folder, "--format=markdown").output
    assert f"| multiplication | unseen: 8 | {before}% | 100% |" in markdown


def test_a_search_leads_with_its_breaking_points_and_is_not_green(project):
    run = project.symgate("frontier", *automaton(0.01), "-m", "multiplication", "--budget", "40")
    page = page_of(project, run)

    level = run.summary["breaking_points"]["multiplication"]["level"]
    assert page.text.startswith("○ MEASURED")
    shown = re.search(r"multiplication breaks at ([\d.]+) digits", page.text)[1]
    assert float(shown) == pytest.approx(level, abs=0.5)
    assert len(page.drawn("dot")) == len(run.summary["cases"])
    assert not page.drawn("line")
    assert "✅" not in project.symgate("report", "--format=markdown").output


def test_a_run_of_own_tests_alone_shows_them_and_their_replies(project):
    own = project.pytester.makepyfile(
        test_own="""
        def test_product(model):
            assert "43" in model.ask("Expression: 6 * 7").text, "not the product"
        """
    )
    page = page_of(project, project.pytest(*automaton(), own))

    assert page.text.startswith("✕ FAIL 1 test failed outside the gate.")
    assert re.search("failed test_product .*not the product", page.text)
    assert "Expression: 6 * 7" in page.text.partition("that these tests asked for")[2]
    assert "other requests 1 " in page.text
    assert "Pass rate against difficulty" not in page.text


def test_a_huge_run_gives_a_bounded_page_summary_and_attachments(project, server):
    server.hook = lambda ask: Say("word " * 20_000 + "The answer is 1.")
    run = project.pytest(*HOSTED, "--samples", "30")
    own = {"name": "test_own", "status": "failed", "note": "x" * 4000}
    edit_summary(run, other_tests=[own] * 2000, cases=run.summary["cases"] * 100)

    page = page_of(project, run)
    assert len(page.html) < 1_200_000
    assert "And 1,880 more tests" in page.text
    assert "without the middle of its 100,016 characters" in page.text
    sizes = [file.stat().st_size for file in run.folder.glob("allure-results/*.txt")]
    assert len(sizes) == 2
    assert max(sizes) < 101_000
    copies = [run.folder, *(project.path / f"copy{number}" for number in range(12))]
    for copy in copies[1:]:
        copy.mkdir()
        for name in ("run.sqlite", "summary.json"):
            (copy / name).hardlink_to(run.folder / name)
    markdown = project.symgate("report", *copies[:6], "--format=markdown").output
    assert len(markdown.encode()) <= 60_000
    assert markdown.endswith("writes the whole page.\n")
    assert "can tell 12 runs apart, not 13" in project.symgate("report", *copies).output


@pytest.mark.pages
def test_in_a_browser_hostile_text_is_inert_and_a_phone_needs_no_sideways_scroll(project, server):
    def hook(ask):
        if ask.number % 20 == 0:
            return Status(400, HOSTILE)
        return Say(f"{HOSTILE} {'w' * 500}\nThe answer is {'9' * 80}.", reasoning=HOSTILE)

    run = regressed(project, server, hook)
    own = {"name": HOSTILE, "status": "failed", "note": HOSTILE}
    texts = dict.fromkeys(("model", "label", "baseline", "message"), HOSTILE)
    lists = {name: [HOSTILE] for name in ("warnings", "differences", "served_models")}
    edit_summary(run, **texts, **lists, other_tests=[own])
    alone = page_of(project, run)
    together = page_of(project, run, project.pytest(*automaton(), *SMALL), name="both.html")

    assert not re.search("[\x00\x1b\u202e]", alone.html)
    backgrounds = set()
    with chromium() as browser:
        for page, width, scheme in (
            (alone, 320, "dark"),
            (alone, 768, "light"),
            (together, 360, "light"),
        ):
            with visit(browser, page.file, width, color_scheme=scheme) as tab:
                tab.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
                assert "<script>window.hit=1</script>" in tab.inner_text("article pre >> nth=-1")
                assert tab.locator("script, a:not([href^='#'])").count() == 0
                assert tab.locator("svg.chart").is_visible()
                assert not scrolls_sideways(tab)
                backgrounds.add(tab.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2


@pytest.mark.parametrize(
    ("expected", "stated", "right", "wrong"),
    [
        ("43552914", "43551914", "4355[2]914", "4355[1]914"),
        ("1000", "999", "[1]000", "[ ]999"),
        ("12", "-12", "[ ]12", "[-]12"),
        ("1.5", "1.507", "1.50[0]", "1.50[7]"),
        ("3", "3.01", "3.0[0]", "3.0[1]"),
        ("1" * 99, "1" * 50 + "2" + "1" * 48, *(f"…{'1' * 13}[{d}]{'1' * 12}…" for d in "12")),
    ],
)
def test_the_first_wrong_digit_is_found_by_place_value(expected, stated, right, wrong):
    marked = first_wrong_digit(expected, stated)
    assert [f"{m.before}[{m.digit}]{m.after}" for m in marked] == [right, wrong]
