"""Another model that answered, or a baseline that was not used, is always said."""

import json

import pytest

from model_fixtures.served import is_same_model
from symgate.grading.outcome import GRADER_VERSION
from tests.loopback import Wrong
from tests.test_baselines import MODEL, ONE_TASK, gated
from tests.test_baselines import accepted as accepted

pytestmark = pytest.mark.slow

NANO = ("--model", "gpt-4.1-nano", *ONE_TASK)


@pytest.mark.parametrize(
    ("asked", "served", "same"),
    [
        ("gpt-4o", "gpt-4o-2024-08-06", True),
        ("gpt-3.5-turbo", "gpt-3.5-turbo-0125", True),
        ("claude-haiku-4-5", "anthropic/claude-haiku-4.5", True),
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", "claude-haiku-4-5-20251001", True),
        ("claude-haiku-4-5@20251001", "claude-haiku-4-5-20251001", True),
        ("claude-3-5-haiku-latest", "claude-3-5-haiku-20241022", True),
        ("gemini-2.5-flash", "models/gemini-2.5-flash", True),
        ("llama3.2", "llama3.2:latest", True),
        ("Org/Model-7B", f"Org/Model-7B@{'ab12' * 10}", True),
        ("gpt-4o-2024-11-20", "gpt-4o-2024-08-06", False),
        ("gpt-4.1", "gpt-4.1-nano", False),
        ("gpt-4o-mini", "gpt-4o-2024-08-06", False),
        ("claude-haiku-4-5", "claude-haiku-5-5", False),
        ("llama3.2:1b", "llama3.2:3b", False),
        ("qwen2.5-7b", "qwen2.5-72b", False),
        ("prod.v2", "test.v2", False),
    ],
)
def test_which_names_are_one_model(asked, served, same):
    assert is_same_model(asked, served) == is_same_model(served, asked) == same


@pytest.mark.parametrize("flags", [[], ["--early-stop"], ["--batch"], ["-n", "2"]], ids=str)
def test_a_fallback_on_the_baselines_model_is_no_verdict(project, server, accepted, flags):
    server.served_model = "gpt-4o-2024-08-06"
    ran = project.pytest(*NANO, "--baseline=prod", *flags)
    assert (ran.code, set(ran.statuses.values())) == (75, {"error"})
    assert "gpt-4.1-nano was asked for, but gpt-4o-2024-08-06 answered" in ran.summary["message"]
    option = ran.summary["message"].split()[-2:]
    told = project.pytest(f"--resume={ran.folder}", *option)
    assert (told.code, told.summary["warnings"]) == (0, [])
    assert project.pytest("--replay").code == 0


@pytest.mark.parametrize(
    ("old", "asked", "code"),
    [
        ("deepseek/deepseek-r1", "deepseek/deepseek-r1-0528", 75),
        ("meta-llama/Llama-3.1-8B", "acme/Llama-3.1-8B", 75),
        ("/ckpt/run1/final", "/ckpt/run2/final", 75),
        ("ours-0528", "ours", 0),
        ("ours", "gateway/ours", 0),
    ],
)
def test_a_similar_name_hides_no_fallback(project, server, old, asked, code):
    flags = (*ONE_TASK, f"--model-url={server.url()}")
    project.pytest(f"--model={old}", *flags)
    project.symgate("baseline", "accept", "--as", "prod")
    server.served_model = old
    assert project.pytest(f"--model={asked}", *flags, "--baseline=prod").code == code


def test_one_reply_from_the_baselines_model_is_enough(project, server, accepted):
    def hook(ask):
        server.served_model = "gpt-4o" if ask.number == server.log[0].number + 20 else None

    server.hook = hook
    assert project.pytest(*NANO, "--baseline=prod", "--concurrency=1").code == 75


def test_a_stored_run_that_the_baselines_model_answered_is_neither_green_nor_red(
    project, server, accepted
):
    server.served_model = "gpt-4o"
    for server.hook in (None, lambda ask: Wrong()):
        ran = project.pytest(*NANO, "--threshold=none")
        assert "but the server named it gpt-4o. If that is" in ran.summary["warnings"][0]
        assert project.symgate("compare", "prod", "latest").code == 75
        assert project.pytest("--replay", "--baseline=prod").code == 75


def test_another_name_for_the_served_model_gates_as_usual(project, server, accepted):
    server.served_model = "gpt-4o-2024-08-06"
    ran = project.pytest("--model=openai:gpt-4o-2024-08-06", *ONE_TASK, "--baseline=prod")
    assert (ran.code, ran.summary["warnings"]) == (0, [])


def test_an_older_snapshot_in_place_of_a_newer_one_is_a_fallback(project, server):
    server.served_model = "gpt-4o-2024-08-06"
    project.pytest(*MODEL, *ONE_TASK)
    project.symgate("baseline", "accept", "--as", "prod")
    assert project.pytest("--model=gpt-4o-2024-11-20", *ONE_TASK, "--baseline=prod").code == 75


def test_a_run_that_two_models_answered_is_accepted_only_on_request(project, server):
    server.hook = lambda ask: setattr(server, "served_model", f"build-{'ab'[ask.number % 2]}")
    project.pytest(*MODEL, *ONE_TASK)
    refused = project.symgate("baseline", "accept")
    assert (refused.code, "(build-a, build-b)" in refused.output) == (4, True)
    assert not (project.path / "ci").exists()
    assert project.symgate("baseline", "accept", refused.output.split()[-1].rstrip(".")).code == 0


def test_a_baseline_of_an_older_grader_gates_and_says_so(project, server, accepted):
    old = json.loads(accepted.read_text()) | {"grader_version": GRADER_VERSION - 1}
    accepted.write_text(json.dumps(old))
    green = gated(project)
    assert green.code == 0
    assert f"graded by version {GRADER_VERSION - 1} of the grader" in green.summary["warnings"][0]
    server.hook = lambda ask: Wrong()
    assert gated(project).code == 1


def test_a_baseline_beside_only_ones_own_tests_says_that_nothing_was_compared(project, accepted):
    (project.path / "test_mine.py").write_text("def test_mine(model): model.ask('Hello')")
    ran = project.pytest("test_mine.py", *MODEL, "--baseline=prod")
    assert "PASS: 1 test passed; nothing was compared with baseline prod." in ran.output
    assert "Nothing was compared" in project.symgate("report", "--format=markdown").output
