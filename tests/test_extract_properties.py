"""What holds for the grader on any reply."""

import decimal
from decimal import Decimal

from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from symgate.grading.extract import extract_answer

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=200,
    suppress_health_check=[HealthCheck.too_slow],
)

FRAGMENTS = (
    *("0", "7", "12", "345", "\u0664", "²", "½", ",", ".", "-", "+", "*", "**", "/", "^", "e", "_"),
    *(" ", "\n", "=", ":", "(", ")", "{", "}", "$", "\\", "'", "\x00", "\ud800", "İ", "≈"),
    *("\\boxed{", "\\frac{", "<answer>", "</answer>", "<think>", "</think>", "#### ", "```"),
    *("answer is ", " or ", " mod 10", " times", "twenty ", "hundred ", " point ", " million"),
    *("check ", "wait ", "so ", "\nExpression: ", "Character: k\n", " * 10^"),
    *("⅗", " 1/2", "³\u2044₈", "和是", "です", " ergibt ", "not ", "\n\nQ: ", "?\n", "User: "),
)
FORMS = (
    "{}",
    "The sum is {}.",
    "**{}**",
    "Therefore, the result is **{}**.",
    "\\[\n\\boxed{{{}}}\n\\]",
    "<answer>{}</answer>",
    "Final answer: ${}$",
    "41 + 17 = {}",
)

noise = st.lists(st.sampled_from(FRAGMENTS), max_size=30).map("".join)
any_text = noise | st.text(st.characters(exclude_categories=()))
values = st.builds(
    lambda units, places: Decimal(f"{units}e-{places}"),
    st.integers(-(10**70), 10**70) | st.integers(-2000, 2000),
    st.just(0) | st.integers(0, 60),
)
steps = st.lists(st.tuples(st.integers(0, 999), st.integers(0, 999)), max_size=5).map(
    lambda pairs: "".join(f"{a} + {b} = {a + b}\n" for a, b in pairs)
)


@seeded
@given(values, st.sampled_from(FORMS), st.sampled_from(["", ",", " ", "{,}", "\\,"]), steps)
def test_a_stated_value_is_read_back_exactly(value, form, separator, working):
    written = f"{value:,f}".replace(",", separator)
    assert extract_answer(working + form.format(written)) == value


@seeded
@given(any_text, any_text)
@example("9" * 1_000_000, "")
@example("It is " + "9" * 5000 + "/3", "mod " + "9" * 5000)
@example("It is 1e" + "9" * 5000, "")
def test_any_text_gives_a_finite_number_or_none(reply, question):
    found = extract_answer(reply, question)
    assert found is None or found.is_finite()


@seeded
@given(noise, values)
def test_reasoning_does_not_change_the_answer(reasoning, value):
    assert extract_answer(f"<think>{reasoning}</think>The sum is {value:f}.") == value


@seeded
@given(st.lists(values, min_size=2, max_size=2, unique=True), st.sampled_from(FORMS))
def test_a_hedge_is_no_answer(pair, form):
    assert extract_answer(form.format("{:f} or {:f}".format(*pair))) is None


@seeded
@given(noise | values.map("It is {:f}".format))
def test_the_decimal_context_is_neither_used_nor_changed(reply):
    expected = extract_answer(reply, "mod 10")
    every_signal = list(decimal.getcontext().traps)
    with decimal.localcontext(decimal.Context(prec=1, Emax=1, traps=every_signal)) as context:
        assert extract_answer(reply, "mod 10") == expected
        assert not any(context.flags.values())
