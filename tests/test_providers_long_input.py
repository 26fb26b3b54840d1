"""The search for cut prompts, on long tables and on prompts whose tools add tokens."""

import random
import string

import pytest

from model_fixtures import Prompt
from model_fixtures._providers._prompt_cuts import PromptCuts
from tests.loopback.prompts import SCHEMA, TOOLS, table
from tests.test_prompt_cuts import TOKENISERS, accused, every_tokeniser


def sequence(terms, seed=0, **features):
    dice = random.Random(seed)
    numbers = ", ".join(str(dice.randrange(10, 100)) for _ in range(terms))
    return Prompt(f"Sequence: {numbers}", "Be exact.", **features)


def letters(count, seed):
    chosen = random.Random(seed).choices(string.ascii_lowercase, k=count)
    return Prompt(
        f"Symbols: {' '.join(chosen)}", "Write the symbols in the reverse of their order."
    )


@every_tokeniser
@pytest.mark.parametrize("template", [0, 13, 90])
def test_an_honest_count_is_no_cut_in_any_order(count, template):
    asked = [table(rows, seed)[0] for rows in (100, 1000, 3000) for seed in range(8)]
    asked += [letters(size, seed) for size in (10, 100, 500) for seed in range(8)]
    for features in ({}, {"schema": SCHEMA}, {"tools": TOOLS}):
        asked += [sequence(terms, seed, **features) for terms in (5, 50, 500) for seed in range(8)]
    counts = {each: count(each.joined) + template + 400 * len(each.features) for each in asked}
    # So low an estimate looks like a cut at a window's size, until a short prompt has shown it.
    warm_up = [sequence(50)] if count is TOKENISERS["sixth"] else []
    for order in (asked, asked[::-1], random.Random(template).sample(asked, len(asked))):
        assert accused(warm_up + order, counts.get) == []


def test_the_tokens_of_tools_are_not_expected_of_a_prompt_without():
    counts = {sequence(5): 20, sequence(50, tools=TOOLS): 700, sequence(126): 256}
    assert accused(counts, counts.get) == []


@pytest.mark.parametrize("tokeniser", ["digits", "threes", "numbers", "quarter", "sixth"])
@pytest.mark.parametrize(("rows", "kept"), [(3000, 4096), (3000, 2050), (1000, 2050)])
@pytest.mark.parametrize("earlier", [[], [sequence(500)], [sequence(500), table(100)[0]]])
def test_a_cut_table_is_found_whatever_came_before(tokeniser, rows, kept, earlier):
    cuts = PromptCuts()
    for prompt in earlier:
        assert not cuts.was_cut(prompt, TOKENISERS[tokeniser](prompt.joined) + 13)
    assert all(cuts.was_cut(table(rows, seed)[0], kept) for seed in range(3))
