"""The signs of change, through whole runs."""

import json
from zlib import crc32

import pytest

import symgate
from model_fixtures import Prompt, Reply
from symgate.gate.readings import reading_of
from symgate.gate.signs import Sign
from tests.faults import junit, printed_resume
from tests.loopback import CutOff, Say, Status, Wrong

pytestmark = pytest.mark.slow

SUITE = ("--model=gpt-4o", "--levels=4,6", "--samples=40", "--junitxml=junit.xml")
TWO = (*SUITE, "-m", "multiplication or sum_of_sequence")
LENGTH = "test_unchanged[reply_length]"


def lasting(tokens, **more):
    return lambda ask: Say(output_tokens=tokens, **more)


@pytest.fixture
def recorded(project, server):
    server.hook, server.fingerprint = lasting(123), "fp_old"
    project.pytest(*TWO, "--model-option=logprobs=true")
    project.symgate("baseline", "accept")
    server.log.clear()
    return project.path / "ci" / "baselines" / "gpt-4o.json"


def signs(ran):
    return {sign["sign"]: sign["status"] for sign in ran.summary["signs"]}


def allure_of(ran, name):
    files = (ran.folder / "allure-results").glob("*-result.json")
    (found,) = [r for file in files if (r := json.loads(file.read_text()))["name"] == name]
    return found["status"], found["statusDetails"].get("trace")


def test_a_healthy_night_asks_nothing_more_and_what_is_not_measured_never_passes(
    project, server, recorded
):
    server.fingerprint, accepted = "fp_new", {"reply_wording": "xfailed"}
    ran = project.pytest(*TWO)
    assert (ran.code, ran.summary["changes"], len(server.log)) == (0, [], 160)
    expected = dict.fromkeys(Sign, "passed") | accepted
    assert signs(ran) == expected | {"token_probabilities": "xfailed"}
    assert "server fingerprint fp_new (was fp_old)" in ran.output
    ran = project.pytest(*TWO, "--model-option=logprobs=true")
    assert signs(ran) == expected
    few = project.pytest(*SUITE, "-k", "multiplication and 4", "--samples=5", "--threshold=1")
    assert signs(few)["reply_length"] == "xfailed"


@pytest.mark.parametrize("workers", ["0", "2"])
def test_a_change_is_said_everywhere_and_leaves_the_exit_code_alone(
    project, server, recorded, workers
):
    server.hook = lasting(91)
    ran, said = (
        project.pytest(*TWO, "-n", workers),
        "the model has changed: replies are 26% shorter",
    )
    (change,) = ran.summary["changes"]
    assert change | {"note": ""} == {"sign": "reply_length", "note": "", "before": 123, "after": 91}
    assert "from 123 to 91 tokens" in change["note"]
    assert "reasoning effort" in change["note"]
    assert (ran.code, junit(project)[LENGTH], allure_of(ran, LENGTH)[0]) == (
        0,
        "skipped",
        "skipped",
    )
    project.symgate("report")
    for text in (
        ran.output,
        project.symgate("report", "--format=markdown").output,
        project.symgate("compare", "gpt-4o", "latest").output,
        project.pytest("--replay").output,
    ):
        assert f"PASS, but {said}" in text
        assert change["note"] in text
    assert said in (page := (ran.folder / "report.html").read_text())
    assert change["note"] in page


def test_on_change_fail_makes_it_a_failure_of_its_own_kind(project, server, recorded):
    server.hook = lasting(200)
    ran = project.pytest(*TWO, "--on-change=fail")
    assert (ran.code, set(ran.statuses.values()), junit(project)[LENGTH]) == (
        1,
        {"passed"},
        "failure",
    )
    assert "FAIL: the model has changed: replies are 63% longer." in ran.output
    assert allure_of(ran, LENGTH) == ("failed", "Cause: changed")
    assert project.symgate("compare", "gpt-4o", "latest").code == 1
    assert project.symgate("compare", "gpt-4o", "latest", "--on-change=warn").code == 0
    assert (
        project.pytest("--replay").code
        == project.pytest(*TWO, "--on-change=fail", "--lf").code
        == 1
    )
    assert (
        symgate.run(model="gpt-4o", select="unchanged", levels=[4], on_change="fail").verdict
        == "fail"
    )


def test_a_small_but_certain_change_of_length_is_none(project, server, recorded):
    server.hook = lasting(113)
    assert signs(project.pytest(*TWO))["reply_length"] == "passed"


@pytest.mark.parametrize("flag", ["-n0", "-n2", "-x"])
def test_a_change_turns_early_stopping_off_and_so_finds_a_late_loss(
    project, server, recorded, flag
):
    quiet = project.pytest(*TWO, "--early-stop", flag)
    early = {ask.user for ask in server.log}
    assert (quiet.code, len(early) < 160) == (0, True)
    server.hook = lambda ask: Say(None if ask.user in early else "0", output_tokens=25)
    ran = project.pytest(*TWO, "--early-stop", flag)
    assert ran.code == 1
    assert "failure" in junit(project).values()
    assert "early stopping was turned off" in ran.output
    markdown = project.symgate("report", "--format=markdown").output
    assert "It gave wrong answers. It has changed since the baseline: replies are 80%" in markdown


def test_replies_that_begin_to_run_into_the_same_limit_are_put_down_to_the_model(
    project, server, recorded
):
    server.hook = lambda ask: CutOff()
    assert project.pytest(*TWO).code == 1
    markdown = project.symgate("report", "--format=markdown").output
    assert "Probably. Its replies were cut off. It has changed since the baseline" in markdown


def test_a_cap_between_the_two_stages_is_no_verdict_until_it_is_resumed(project, server, recorded):
    project.pytest(*TWO, "--early-stop")
    enough, server.hook = len(server.log), lasting(25)
    server.log.clear()
    capped = project.pytest(*TWO, "--early-stop", f"--max-requests={enough}")
    assert (capped.code, capped.summary["reason"]) == (75, "cap")
    done = project.pytest(*printed_resume(capped))
    assert (done.code, len(server.log), len(done.summary["changes"])) == (0, 160, 1)


def test_another_model_is_a_comparison_and_no_finding(project, server, recorded):
    server.hook = lasting(25)
    ran = project.pytest(
        *TWO, "--model=gpt-4.1", "--baseline=gpt-4o", "--on-change=fail", "--early-stop"
    )
    assert (ran.code, ran.summary["changes"], set(signs(ran).values())) == (0, [], {"xfailed"})
    assert "Unlike in the baseline, replies are 80% shorter" in ran.output
    assert len(server.log) < 160


def test_an_outage_is_neither_a_change_nor_its_absence(project, server, recorded):
    server.hook = lambda ask: (
        Status(400) if crc32(ask.user.encode()) % 4 == 0 else Say(output_tokens=123)
    )
    for flags in (TWO, (*SUITE, "-m", "unchanged")):
        ran = project.pytest(*flags)
        assert (ran.code, ran.summary["reason"], set(signs(ran).values())) == (
            75,
            "outage",
            {"error"},
        )


@pytest.mark.parametrize(
    ("flags", "count"),
    [
        (["tests_symbolic/test_multiplication.py"], 6),
        (["-k", "multiplication and not stray"], 5),
        (["-m", "multiplication", f"--deselect=tests_symbolic/test_unchanged.py::{LENGTH}"], 5),
        (["-m", "multiplication and not unchanged"], 0),
        ([f"tests_symbolic/test_unchanged.py::{LENGTH}"], 1),
    ],
)
def test_they_go_with_any_selection_that_does_not_rule_them_out(project, recorded, flags, count):
    ran = project.pytest(*SUITE, *flags)
    tests = [name for name in junit(project) if "unchanged" in name]
    assert (ran.code, len(tests), len(ran.summary["signs"])) == (0, count, count)


def test_alone_they_ask_a_small_sample_that_is_no_baseline(project, server, recorded):
    flags = (*SUITE, "-m", "unchanged", "--model-option=logprobs=true")
    ran = project.pytest(*flags)
    assert (ran.code, len(server.log), [*signs(ran).values()].count("passed")) == (0, 40, 5)
    assert "PASS: no sign of change since baseline gpt-4o, in the 5 of 6 that" in ran.output
    assert "40 requests" in project.symgate("plan", *flags).output
    assert (
        project.symgate("baseline", "accept").code == project.symgate("merge", "latest").code == 4
    )

    server.hook = lasting(123, probabilities=[("The ", 0.1)])
    capped = project.pytest(*flags, "--max-requests=3")
    done = project.pytest(*printed_resume(capped))
    assert (capped.code, done.code, len(server.log)) == (75, 0, 80)
    assert "PASS, but the model has changed: token probabilities have moved." in done.output
    assert project.symgate("report").code == 0
    assert "and there is none" in project.pytest(*flags, "--baseline=none").output


def test_shards_are_judged_together(project, server, recorded):
    server.hook = lasting(25)
    shards = [
        project.pytest(*SUITE, "-m", task).folder for task in ("multiplication", "sum_of_sequence")
    ]
    merged = project.symgate("merge", "--partial", *shards, "--junitxml=junit.xml")
    assert "over 160 replies" in merged.summary["changes"][0]["note"]
    assert (junit(project)[LENGTH], allure_of(merged, LENGTH)[0]) == ("skipped", "skipped")


def test_a_baseline_of_format_1_gates_with_no_signs_and_says_how_to_get_them(
    project, server, recorded
):
    old = json.loads(recorded.read_text())
    cases = [{k: v for k, v in case.items() if k != "readings"} for case in old["cases"]]
    recorded.write_text(json.dumps(old | {"format": 1, "cases": cases}))
    server.hook = lambda ask: Wrong()
    ran = project.pytest(*TWO)
    assert (ran.code, ran.summary["signs"], LENGTH in junit(project)) == (1, [], False)
    assert ran.output.count("To get them, record it again") == 1
    alone = project.pytest(*SUITE, "-m", "unchanged")
    assert (alone.code, "To get them, record it again" in alone.output) == (4, True)


def test_a_baseline_keeps_no_text_and_a_damaged_reading_is_refused(project, recorded):
    kept = json.loads(recorded.read_text())
    assert sum(len(case["readings"]["token_probabilities"]) for case in kept["cases"]) == 40
    assert "answ" not in recorded.read_text()
    kept["cases"][0]["readings"]["output_tokens"] = "123 123"
    recorded.write_text(json.dumps(kept))
    assert "not as many token counts as problems" in project.pytest(*TWO).output


@pytest.mark.parametrize(
    ("prompt", "text", "stray"),
    [
        ("2 + 2", "It is สี่ 4", True),
        ("2 + 2", "答案 4", True),
        ("2 + 2", "Ответ 4", True),
        ("Сколько 2 + 2", "Ответ 4", False),
        ("2 + 2", "Voilà: Σ = 4 ✓ in \u2124, \U0001d465 ≈ 4 µm, 4º 🎉", False),
    ],
)
def test_which_letters_are_stray(prompt, text, stray):
    assert reading_of(Prompt(prompt), Reply(text)).has_stray_script == stray


def test_a_tokeniser_that_moves_counts_both_ways_is_a_change(project, server, recorded):
    def retokenised(ask):
        shift = 7 if ask.number % 2 else -7
        return Say(output_tokens=123, input_tokens=ask.input_tokens + shift)

    server.hook = retokenised
    assert [change["sign"] for change in project.pytest(*TWO).summary["changes"]] == [
        "prompt_tokens"
    ]


def test_a_new_name_that_was_accepted_for_one_task_is_still_new_in_another(
    project, server, recorded
):
    server.served_model = "gpt-4o-next"
    project.pytest(*SUITE, "-m", "multiplication")
    project.symgate("baseline", "accept")
    found = [
        signs(project.pytest(*SUITE, "-m", task)) for task in ("multiplication", "sum_of_sequence")
    ]
    assert [each["served_model"] for each in found] == ["passed", "xfailed"]


def test_a_selection_of_own_tests_does_not_take_them_in_by_chance(project):
    (project.path / "tests_symbolic/test_ours.py").write_text(
        "def test_prompt(model): model.ask('1')"
    )
    ran = project.pytest("--model=automaton", "-k", "prompt")
    assert (ran.code, ran.summary["signs"], ran.summary["usage"]["requests"]) == (0, [], 1)


@pytest.mark.parametrize(("temperature", "size"), [(0, 0.1), (1, None)])
def test_replies_that_part_at_once_do_not_count_as_alike(project, server, temperature, size):
    flags = (*SUITE, "--model-option=logprobs=true", f"--model-option=temperature={temperature}")
    server.hook = lambda ask: Say(probabilities=[("To", 0.4)])
    project.pytest(*flags, "-m", "multiplication")
    project.symgate("baseline", "accept")
    server.hook = lambda ask: Say(probabilities=[("The", 0.3)])
    found = project.pytest(*flags, "-m", "unchanged").summary["signs"][4]
    assert (found["status"], found["after"], found["moved"]) == ("xfailed", size, size is not None)
