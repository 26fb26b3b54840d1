"""One small reply for each kind of fault that the grader could make."""

from decimal import Decimal

import pytest

from symgate.grading.extract import extract_answer

SUM = "Sequence: 32, 45, 68"
MOD = "Expression: ((6 * 7) + 5) mod 10"
DECIMALS = "Expression: 1.07 - 3.14 * 2.58"
PRODUCT = "Expression: 14 * 23"
COUNT = "Character: k\nString: akKbkxkzzq"


def each(*rows):
    return pytest.mark.parametrize(("reply", "stated"), rows)


def number(text):
    return None if text is None else Decimal(text)


@each(
    ("It is 1,234,567.", "1234567"),
    ("It is 12,34,567.", "1234567"),
    ("It is 1,2345,678.", "12345678"),
    ("It is 1.234.567.", "1234567"),
    ("It is 1.234,5.", "1234.5"),
    ("It is 1 234 567.", "1234567"),
    ("It is 1\u202f234\u00a0567.", "1234567"),
    ("It is 1'234'567.", "1234567"),
    ("It is 1_234_567.", "1234567"),
    (r"It is $1\,234\,567$.", "1234567"),
    (r"It is \(1{,}234{,}567\).", "1234567"),
    (r"It is \(1,\!234\).", "1234"),
    (r"It is \(0.123\,456\,78\).", "0.12345678"),
    ("It is 0.123 456 78.", "0.12345678"),
    ("It is 0,25.", "0.25"),
    ("It is \u22128.", "-8"),
    ("It is \u20138.", "-8"),
    ("It is -$8.", "-8"),
    ("\\boxed{- 8}", "-8"),
    ("2 - 10 = -(8)", "-8"),
    ("Answer:\n- 8", "8"),
    ("Try a TI-84.", None),
    ("There are 7 letters.", "7"),
    ("It is -.5.", "-0.5"),
    ("It is negative 8.", "-8"),
    ("It is minus 8.", "-8"),
    (r"\[ 2 - 10 = - 8 \]", "-8"),
    ("Total - 8", "8"),
    ("- 8 apples", "8"),
    ("It is \uff14\uff12.", "42"),
    ("It is \u0664\u0662.", "42"),
    ("答案是42。", "42"),
    ("It is 1.25e3.", "1250"),
    ("It is 1.25E-3.", "0.00125"),
    (r"It is $1.25 \times 10^{3}$.", "1250"),
    ("It is 1.25 \u00d7 10⁻³.", "0.00125"),
    ("It is 1.25 million.", "1250000"),
    (r"It is $-\frac{5}{4}$.", "-1.25"),
    ("The result is 1/3.", None),
    ("The result is 1/0.", None),
    ("The result is 2 1/2.", "2.5"),
    ("The result is 2^5.", None),
    ("The result is 2**5.", None),
    ("The result is 2⁵.", None),
    (r"\boxed{2\sqrt{3}}", None),
    ("The result is 1e99999999999999999999.", None),
    ("The result is forty-two.", "42"),
    ("It is three hundred and five.", "305"),
    ("It is three million.", "3000000"),
    ("It is two thousand, three hundred and five.", None),
    ("It is minus three point one four.", None),
    ("Seven.", "7"),
    ("It is one of the harder ones, so take them one by one.", None),
    ("It is *42*.", "42"),
    ("It is __42__.", "42"),
    ("It is `42`.", "42"),
    (r"It is $\mathbf{42}$.", "42"),
    ("| Total | 42 |\n|---|---|", "42"),
)
def test_notation(reply, stated):
    assert extract_answer(reply) == number(stated)


@each(
    (r"So \boxed{322}, from 280 + 42 and 2 carries.", "322"),
    (r"\boxed{\text{Product} = 14 \times 23 = 322}", "322"),
    (r"\boxed{\textbf{322}}", "322"),
    ("\\boxed{322}\nIt goes in \\boxed{}.", "322"),
    ("\\boxed{280}, \\boxed{42}\n\\boxed{322}", "322"),
    ("<answer>\n14 * 23 = 322\n</answer>\nThat took 2 rounds.", "322"),
    ("**Final Answer** 322", "322"),
    ("<ANSWER>322", "322"),
    ('{"answer": 322, "confidence": 0.9}', "322"),
    ("14 * 20 = 280\n#### 322", "322"),
    ("**Final Answer:**\n\n$$\n322\n$$\n\nIt lies near 300.", "322"),
    ("The answer to 14 * 23 is 322. A dozen is 12.", "322"),
    ("Answer: First, 14 * 20 = 280. Then 280 + 42 = 322.", "322"),
    ("Answer: 14 * 20 = 280. Then 280 + 42 = 322.", "322"),
    ("Answer:\n14 * 20 = 280\n14 * 3 = 42\n280 + 42 = 322", "322"),
    ("Answer:\n1. 14 * 20 = 280\n2. Adding 42 gives 322", "322"),
    ("The answer is 14 * 23\n= 322", "322"),
    ("The answer is 312, I first thought.\n\n322", "322"),
    ("14 * 20 = 280\n```\n322\n```", "322"),
    ("The answer is 322. First, 14 * 20 = 280.", "322"),
    ("İİİİİİİİ Answer: 322", "322"),
)
def test_marked_answers(reply, stated):
    assert extract_answer(reply, PRODUCT) == number(stated)


@each(
    ("<think>It is 312.</think>It is 322.", "322"),
    ("The answer is 312.</think>It is 322.", "322"),
    ("<thinking>The answer is 322", None),
    ("<think>The answer is 322.</think>", None),
    ("It is 322.<think>The answer is 312.</think>", "322"),
    ("[THINK]The answer is 312.[/THINK]It is 322.", "322"),
    ("<|channel|>analysis<|message|>Answer: 312<|end|><|channel|>final<|message|>322", "322"),
    ("322<|endoftext|>The answer is 7.", "322"),
    ("```python\nresult = 0\nfor _ in range(23):\n    result += 14\n```", None),
    ("322\nExpression: 15 * 21\n315", "322"),
    ("14 * 23 = 322\n\nExpression: 15 * 21\n15 * 21 = 315", "322"),
    ("Let's see.\nThe answer is 322.\n\nQ: What is 2 + 2?\nA: The answer is 4.", "322"),
    ("Expression: 14 * 23\nAnswer: 322\n\nExpression: 15 * 21\nAnswer: 315", "322"),
    ("Take 20 first.\nThe result is 280.\nExpression: 280 + 42\nThe result is 322.", "322"),
)
def test_text_that_is_not_the_answer(reply, stated):
    assert extract_answer(reply, PRODUCT) == number(stated)


@each(
    ("The product is 322.\n\nCheck: 322 / 14 = 23.", "322"),
    ("14 * 23 = 322\n\nTo verify:\n322 / 14 = 23", "322"),
    ("14 * 23 = 322. Check: 300 + 22 - 2 = 320.", "322"),
    ("The product is 322.\nCheck by casting out nines:\nThe digit sum is 7.", "322"),
    ("The product is 322.\n\nBreakdown:\n14 * 20 = 280\n14 * 3 = 42", "322"),
    ("14 * 23 = 322\nCheck:\n15 * 20 = 300\nThis confirms it.", "322"),
    ("14 * 23 = 322. That took 1 carry.", "322"),
    ("The product is 322 (since 14 * 20 = 280 and 14 * 3 = 42).", "322"),
    ("The product is 322, because 14 * 20 = 280 and 14 * 3 = 42.", "322"),
    ("322\n\nExplanation: 14 * 20 = 280, 14 * 3 = 42", "322"),
    ("14 * 23 = 322\nConfidence: 95%", "322"),
    ("\\boxed{322}\nA common mistake gives 312.", "322"),
    ("The answer should be about 300.\n280 + 42 = 322", "322"),
    ("Partial answer: 280\n280 + 42 = 322", "322"),
    ("The product is 322, not 312.", "322"),
    ("14 * 23 = 322. It has 3 digits.", "322"),
    ("14 * 23 = 322. Let me know if you need 1 more!", "322"),
    ("322 is the product of 14 and 23.", "322"),
    ("An estimate is 300.\n14 * 20 = 280\n280 + 42 = 322", "322"),
    ("Estimate: 15 * 20 = 300. Exactly, 280 + 42 = 322.", "322"),
    ("14 * 20 = 280\nCheck: 280 / 14 = 20\n14 * 3 = 42\n280 + 42 = 322", "322"),
    ("The answer is 322. Wait, let me check: 322 / 14 = 23. Yes.", "322"),
    ("The answer is 312. Wait, 280 + 42 = 322.", "322"),
    ("\\boxed{312}\nOops, I lost a carry. The product is 322.", "322"),
    ("The product is 312. Let me check: 280 + 42 = 322. So the product is 322.", "322"),
    ("The product is 312. Checking shows a mistake: it should be 322.", "322"),
    ("The answer is 312, no wait, it's 322.", "322"),
)
def test_checks_and_corrections(reply, stated):
    assert extract_answer(reply, PRODUCT) == number(stated)


@each(
    ("The answer is 322 or 312.", None),
    ("The answer is **322** or **312**.", None),
    ("The product is 322 (or maybe 312).", None),
    ("It could be 322, but it might be 312.", None),
    ("The answer is 322. Or maybe 312.", None),
    ("The product is between 300 and 322.", None),
    ("\\boxed{322}\\quad\\text{or}\\quad\\boxed{312}", None),
    ("The answer is 322. It could also be 312.", None),
    ("The answer is approximately 322 or 312.", None),
    ("The answer is 300 to 322.", None),
    ("The answer is 300-322.", None),
    (r"\boxed{312} or \boxed{322}", None),
    (r"\boxed{312, 322}", None),
    ("<answer>312 or 322</answer>", None),
    ("The answer is 322, or 322.0.", "322"),
    ("The answer is not 312.", None),
    ("14 * 20 = 280, so the product is 280 + 42.", None),
    ("Sorry, I can't multiply 14 by 23.", None),
    ("I can't tell whether it is 322.", None),
    ("We need the product of 14 and 23.", None),
    ("Step 1: read the problem.\nStep 2: multiply.", None),
    ("", None),
)
def test_hedges_and_refusals(reply, stated):
    assert extract_answer(reply, PRODUCT) == number(stated)


@each(
    ("The sum of the first two is 77. 77 + 68 = 145.", "145"),
    ("The sum of the first two is 77. Adding 68 brings it to 145.", "145"),
    ("The total so far is 77. With the last term it is 145.", "145"),
    ("There are 3 numbers. They add up to 145.", "145"),
    ("The sum of 32, 45 and 68 is 145.", "145"),
    ("We get 145 as the sum of all 3 terms.", "145"),
    ("32 + 45 = 77, 77 + 68 = 145", "145"),
    ("The sum is 145.\nTerms in the sum: 32, 45, 68", "145"),
    ("The sum is 145 = 32 + 45 + 68.", "145"),
    ("The sum is 145 and the average is 48.33.", "145"),
    ("The sum is:\n145 in all", "145"),
    ("\\begin{align}\nS &= 77 + 68 \\\\\n&= 145\n\\end{align}", "145"),
    ("Group 1\nSum: 77\nSequence: [68]\nThe total is 145.", "145"),
    ("77\nSequence: [68]\nThe total is 145.", "145"),
    ("Sequence: 32, 45, 68", None),
)
def test_sums(reply, stated):
    assert extract_answer(reply, SUM) == number(stated)


@each(
    ("47 mod 10 = 7", "7"),
    ("Taking 47 modulo 10, we are left with 7.", "7"),
    ("The result is 7. In some languages, -13 % 10 gives -3.", "7"),
    ("The expression is 47. Its last digit is 7.", "7"),
    ("42 + 5 = 47. Note that 47 mod 10 = 7.", "7"),
    ("47 % 10 = 7", "7"),
    ("47 ≡ 7 (mod 10)", "7"),
    (r"\[ 47 \equiv 7 \mod 10 \]", "7"),
    (r"\boxed{7 \pmod{10}}", "7"),
    ("The answer is 7 modulo 10.", "7"),
    ("The value modulo 10 is 7.", "7"),
    ("The expression is 47, which is 7 mod 10.", "7"),
    ("The expression is **47**, and 47 mod 10 is 7.", "7"),
    ("The answer is 47. Modulo 10, that leaves 7.", "7"),
    ("47 / 10 = 4 remainder 7", "7"),
    ("47 leaves a remainder of 7 when divided by 10.", "7"),
    ("The remainder when 47 is divided by 10 is 7.", "7"),
    ("47 mod 10 = 7, since 47 = 4 * 10 + 7.", "7"),
    ("The result is 7, a number from 0 to 9.", "7"),
    ("47 mod 10 = 7. This lies between 0 and 9.", "7"),
    ("The value is -3, or 7 mod 10.", "7"),
    ("The value is 47.", "47"),
    ("42 + 5 = 47. The value is 47 mod 10.", None),
)
def test_remainders(reply, stated):
    assert extract_answer(reply, MOD) == number(stated)


@each(
    ("1.07 - 8.1012 = -7.0312 ≈ -7.03", "-7.0312"),
    ("The result is -7.0312, or about -7.03.", "-7.0312"),
    ("The result is -7.0312 (-7.03 to 2 decimal places).", "-7.0312"),
    ("The result is -7.0312, or -7.03 when rounded.", "-7.0312"),
    ("The result is -7.0312, or -7.03 to two decimal places.", "-7.0312"),
    ("The result is -7.0312. Rounded to two places, the answer is -7.03.", "-7.0312"),
    ("The result is -7.0312.\nIf you need 2 decimal places, it is -7.03.", "-7.0312"),
    ("1.07 - 8.1012 = -7.0312\nThe final answer is -7.03.", "-7.03"),
    ("The result is approximately -7.03.", "-7.03"),
    ("The exact value is -7.0312.\nSo the result is about -7.03.", "-7.0312"),
    ("Rounded, it is -7.03.", "-7.03"),
    ("Without rounding, the result is -7.0312.", "-7.0312"),
    ("The result is -7,0312.", "-7.0312"),
)
def test_decimals(reply, stated):
    assert extract_answer(reply, DECIMALS) == number(stated)


@each(
    ("'k' appears 3 times, at positions 2, 5 and 7.", "3"),
    ("'k' appears 3 times in this 10-character string.", "3"),
    ("'k' appears 3 times. The string is 10 characters long.", "3"),
    ("Of the 10 characters, 3 are 'k'.", "3"),
    ("'k' appears 3 times:\n- position 2\n- position 5\n- position 7", "3"),
    ("There are 3 occurrences of 'k': the 2nd, 5th and 7th letters.", "3"),
    ("Count: 3\nPositions: 2, 5, 7", "3"),
    ("Count: 3\nString length: 10", "3"),
    ("'k' is at index 1, index 4 and index 6, for a total of 3.", "3"),
    ("7. k - match (count = 3)\n8. z - no match\n9. z\n10. q", "3"),
    ("'k' appears 3 times, while 'K' appears 1 time.", "3"),
    ("'k' appears 3 times. The uppercase 'K' appears once, and does not count.", "3"),
    ("There are 3 lowercase k's and 1 uppercase K.", "3"),
    ("'k' appears 3 times. If we ignore case, the answer is 4.", "3"),
    ("'k' appears 3 times. It does not appear again after that.", "3"),
    ("'k' appears three times.", "3"),
    ("'k' appears only once.", "1"),
    ("'k' appears twice within the string.", "2"),
    ("'k' never occurs.", "0"),
    ("The string doesn't contain 'k'.", "0"),
    ("There are no occurrences of 'k'.", "0"),
    ("Count of 'k': 3\nCount of 'K': 1", "3"),
    ("There is a single 'k'.", "1"),
    ("'k' appears two or three times.", None),
    ("It occurs 2 times early and 1 time late, for a total of 3.", "3"),
    ("Answer: none", "0"),
    ("Once we look at each character, we will know.", None),
    ("3\nCharacter: b\nString: abba\n2", "3"),
)
def test_counts(reply, stated):
    assert extract_answer(reply, COUNT) == number(stated)


def test_an_opening_answer_outranks_background():
    reply = "A spider has 8 legs. Most insects have 6."
    assert extract_answer(reply, "How many legs has a spider?") == 8


def test_a_long_number_keeps_every_digit():
    digits = "9876543210" * 50
    assert extract_answer(f"The product is {int(digits):,}.") == Decimal(digits)


@pytest.mark.parametrize("separator", [" + ", "+", ", "])
def test_a_long_row_of_terms_is_not_an_answer(separator):
    terms = separator.join(["47"] * 20_000)
    assert extract_answer(f"The sum of {terms} is 940000.") == 940000
    assert extract_answer(f"The sum is {terms}.") is None


def test_the_end_of_a_long_reply_is_read():
    assert extract_answer("1 + 1 = 2\n" * 10_000 + "The sum is 145.") == 145


def test_the_start_of_a_long_reply_is_not_read():
    assert extract_answer("The sum is 145." + " Done." * 10_000) is None


@pytest.mark.parametrize("group", ["123", ",123", " 123"])
def test_part_of_an_overlong_number_is_not_an_answer(group):
    assert extract_answer("It is 1" + group * 100_000) is None
