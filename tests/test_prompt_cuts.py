"""A silent cut of a prompt is found from token counts, and an honest server is never accused."""

import random
import re
from collections import Counter
from pathlib import Path

import pytest

from model_fixtures import Prompt
from model_fixtures._providers._prompt_cuts import PromptCuts
from symgate.tasks.catalogue import TASKS
from symgate.tasks.task import PromptStyle, problems, prompt_for

TOKENISERS = {
    "digits": lambda text: len(re.findall(r"\d| ?[a-z]{1,4}| ?[A-Z]|[^\w\s]|\s", text)),
    "threes": lambda text: len(re.findall(r"\d{1,3}| ?[A-Za-z]{1,3}| ?[^\w\s]+|\s", text)),
    "numbers": lambda text: len(re.findall(r" ?\d+| ?[A-Za-z]{1,8}| ?[^\w\s]+", text)),
    "bytes": len,
    "words": lambda text: len(text.split()),
    "quarter": lambda text: len(text) // 4,
    "sixth": lambda text: len(text) // 6,
}
every_tokeniser = pytest.mark.parametrize("count", TOKENISERS.values(), ids=TOKENISERS)


def prompts(name, levels, samples=4):
    task = TASKS[name]
    return [
        (level, prompt_for(task, problem.question, PromptStyle.PAPER))
        for level in levels
        for problem in problems(task, level, 0, samples)
    ]


@pytest.fixture(scope="module")
def suite():
    return [
        prompt
        for name, task in TASKS.items()
        for _, prompt in prompts(name, sorted({*task.levels, *task.profile_levels["extended"]}), 10)
    ]


def accused(asked, count):
    cuts = PromptCuts()
    return [prompt for prompt in asked if cuts.was_cut(prompt, count(prompt))]


@every_tokeniser
@pytest.mark.parametrize("template", [0, 13, 42, 90])
def test_an_honest_count_is_no_cut_in_any_order(suite, count, template):
    counts = {prompt: count(prompt.joined) + template for prompt in suite}
    for asked in (suite, suite[::-1], random.Random(template).sample(suite, len(suite))):
        assert accused(asked, lambda prompt: counts[prompt]) == []


@every_tokeniser
def test_a_system_prompt_that_is_cached_and_not_counted_is_no_cut(suite, count):
    dice, preamble = random.Random(0), "Follow the house rules. " * 400
    asked = [Prompt(prompt.user, preamble + prompt.system) for prompt in suite]

    def system_left_out(prompt):
        return count(prompt.user if dice.random() < 0.8 else prompt.joined)

    assert accused(asked, system_left_out) == []


@every_tokeniser
def test_prose_and_code_are_no_cut(count):
    root = Path(__file__).parent.parent
    files = [*sorted(root.glob("docs/*.md")), *sorted(root.glob("symgate/gate/*.py"))]
    asked = [Prompt(file.read_text()[:size]) for file in files for size in range(200, 6000, 193)]
    real = count in list(TOKENISERS.values())[:4]
    # An estimate by length counts fewer tokens than any tokeniser, which a short prompt shows.
    warm_up = [] if real else [Prompt("1, " * 100)]
    assert accused(warm_up + asked, lambda prompt: count(prompt.joined) + 9) == []


@pytest.mark.parametrize("tokeniser", ["digits", "threes", "quarter"])
@pytest.mark.parametrize(
    ("window", "kept"), [(256, 256), (2048, 2048), (4096, 2050), (4096, 4095), (3000, 1502)]
)
def test_in_a_run_every_level_well_over_the_window_is_found(tokeniser, window, kept):
    count, cuts = TOKENISERS[tokeniser], PromptCuts()
    for level, prompt in prompts("sum_of_sequence", (5, 20, 50, 100, 200, 500, 1000, 2000, 5000)):
        whole = count(prompt.joined) + 13
        found = cuts.was_cut(prompt, whole if whole <= window else kept)
        assert found == (whole > window) or window < whole < 1.5 * window, level


def found_by_level(name, levels, kept):
    cuts = PromptCuts()
    return Counter(level for level, prompt in prompts(name, levels) if cuts.was_cut(prompt, kept))


def test_a_cut_to_a_usual_size_is_found_in_the_first_reply():
    assert found_by_level("sum_of_sequence", [150], 256) == {150: 4}
    assert found_by_level("sum_of_sequence", [5000, 2000], 2050) == {5000: 4, 2000: 4}


def test_a_count_that_no_tokeniser_could_give_is_a_cut_at_any_size():
    assert found_by_level("sum_of_sequence", [2000], 777) == {2000: 4}
    assert found_by_level("multiplication", [2, 16, 60], 1000) == {}


def test_a_usual_size_means_nothing_on_a_server_that_has_taken_far_more():
    cuts, dense = PromptCuts(), Prompt("4, " * 100)
    assert PromptCuts().was_cut(dense, 129)
    assert not cuts.was_cut(Prompt("word " * 900, "Another task."), 1000)
    assert not cuts.was_cut(dense, 129)
