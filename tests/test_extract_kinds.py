"""Replies from beyond English chat: other families, base models and other languages."""

# ruff: noqa: RUF001

import pytest

from symgate.grading.extract import extract_answer
from tests.test_extract import COUNT, DECIMALS, MOD, PRODUCT, SUM, each, number

FAMILIES = pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("<mm:think>", "</mm:think>"),
        ("<longcat_think>", "</longcat_think>"),
        ("<think_fast>", "</think_fast>"),
        ("<Thought>", "</Thought>"),
        ("<analysis>", "</analysis>"),
        ("<inner_monologue>", "</inner_monologue>"),
        ("◁think▷", "◁/think▷"),
        ("[THINKING]", "[/THINKING]"),
        ("<|thinking|>", "<|/thinking|>"),
        ("<|think_start|>", "<|think_end|>"),
        ("<|start_of_reasoning|>", "<|end_of_reasoning|>"),
        ("<｜begin▁of▁thinking｜>", "<｜end▁of▁thinking｜>"),
        ("<|begin_of_thought|>", "<|end_of_thought|>\n<|begin_of_solution|>"),
        ("<|START_THINKING|>", "<|END_THINKING|><|START_RESPONSE|>"),
        ("<|inner_prefix|>", "<|inner_suffix|>"),
        ("<|channel>thought\n", "<channel|>"),
        ("<unused94>thought\n", "<unused95>"),
        ("<|think|>", "<|end|><|begin|>assistant<|content|>"),
        ("<|im_start|>think\n", "<|im_start|>answer\n"),
        ("analysis", "assistantfinal"),
        ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ],
)


@FAMILIES
def test_reasoning_is_set_aside(opening, closing):
    draft = "My answer: 312, or so it seems. "
    assert extract_answer(f"{opening}{draft}{closing}That makes 322.", PRODUCT) == 322
    assert extract_answer(f"{draft}{closing}That makes 322.", PRODUCT) == 322
    assert extract_answer(f"{opening}{draft}", PRODUCT) is None


@each(
    ("Thinking...\nAnswer: 312?\n...done thinking.\n\n14 * 23 = 322", "322"),
    ("Here are my reasoning steps:\nAnswer: 312\n[BEGIN FINAL RESPONSE]\nIt is 322.", "322"),
    ("Here is my thought process:\nAnswer: 312\nHere is my response:\nIt is 322.", "322"),
    ("## Thinking\n\nThe answer is 312.\n\n## Final Response\n\nIt is 322.", "322"),
    ("Analysis: 14 * 23 = 322", "322"),
    ("analysis shows that it is 322.", "322"),
    ("[Reasoning]\n14 * 23 = 322", "322"),
    ("I think 14 * 23 = 322.", "322"),
)
def test_reasoning_in_plain_words(reply, stated):
    assert extract_answer(reply, PRODUCT) == number(stated)


@pytest.mark.parametrize(
    "answered", ["The answer is 322.", "14 * 20 = 280\n280 + 42 = 322", "It is 322.", "322"]
)
@pytest.mark.parametrize(
    "invented",
    [
        "<|end_of_text|>What is 6 * 5? ",
        "<|END_OF_TURN_TOKEN|>",
        "[|endofturn|]",
        "<turn|>\n",
        "<|eom_id|>",
        "<EOS_TOKEN>",
        " Q: 6 * 5 = ? ",
        " Problem 2: What is 6 * 5? ",
        "\n<|user|>\n6 * 5\n<|assistant|>\n",
        "\n<|im_start|>user\n6 * 5\n",
        "<start_of_turn>user\n6 * 5\n",
        " [INST] And 6 * 5? [/INST] ",
        " User: and 6 * 5?\nAssistant: ",
        "\n\n### Instruction:\nMultiply 6 by 5.\n\n### Response:\n",
        "\n\n### Question 2\nWhat is 6 * 5?\n",
        "\n\n**Problem 2:** 6 * 5\n",
        "\n\n[Problem]\n6 * 5\n[Solution]\n",
        "\n\nExample 2: 6 * 5\n",
        "\n\n题目：6 * 5\n",
        "\n\n【问题】6 * 5\n",
        "\n\nВопрос: сколько будет 6 * 5?\n",
        "\n\nQuestion : combien font 6 * 5 ?\n",
        "\n\nYou are a number crunching machine. Go on.\n\nExpression: 6 * 5\n",
    ],
)
def test_an_invented_turn_is_not_read(answered, invented):
    assert extract_answer(f"{answered}{invented}The answer is 30.", PRODUCT) == 322


@each(
    ("The answer is 322.\n\nWhat is 6 * 5?\nThe answer is 30.", "322"),
    ("The answer is 322.\n\nOpgave: 6 * 5\nThe answer is 30.", "322"),
    ("The answer is 322.\n\nExpression: 322 + 5\nThe answer is 327.", "322"),
    (" = 322\nExpression: 14 * 24 = 336", "322"),
    ("Answer: 322\n\nExpression: 14 * 23\nAnswer: 323", "322"),
    ("Answer: 312\n\nExpression: 14 * 23\nOops. Answer: 322", "322"),
    ("[INST] 14 * 23 [/INST] 322", "322"),
    ("Question: What is 14 times 23?\nAnswer: 322", "322"),
    ("Let me see.\nInput: 14 * 23\nOutput: 322", "322"),
    ("14 * 20 = 280\n\nQuestion: what is 14 * 3?\n42\n280 + 42 = 322", "322"),
    ("The answer is 312.\n\nIs 6 + 5 right?\nOops, the answer is 322.", "322"),
    ("So 4 * 3 = 12.\n\nTens: 9 + 2 + 1\nThe product is 322.", "322"),
)
def test_a_new_problem_is_told_from_the_work_on_this_one(reply, stated):
    assert extract_answer(reply, PRODUCT) == number(stated)


def test_a_new_problem_may_share_small_numbers_with_finished_work():
    reply = "6 * 7 + 5 = 47\n47 mod 10 = 7\n\nExpression: ((2 * 5) + 3) mod 10\n13 mod 10 = 3"
    assert extract_answer(reply, MOD) == 7


def test_a_tasks_own_label_starts_a_new_problem():
    assert extract_answer("The answer is 3.\nWord: banana\nThe answer is 6.", "Word: fig") == 3


@each(
    ("It is -7 1/4.", "-7.25"),
    ("It is -7¼.", "-7.25"),
    ("It is 7 ⅛.", "7.125"),
    ("It is 7³⁄₈.", "7.375"),
    ("It is 7\u20093/8.", "7.375"),
    ("It is 7 125/250.", "7.5"),
    ("It is \u2212¾.", "-0.75"),
    (r"\boxed{7\frac{3}{4}}", "7.75"),
    (r"It is $-7\,\tfrac12$.", "-7.5"),
    ("It is **7 3/4**.", "7.75"),
    ("It is 7 and 3/4.", "7.75"),
    ("It is seven and a half.", "7.5"),
    ("31/4 = 7 3/4", "7.75"),
    ("The result is 7⅓.", None),
    ("The result is 7 5/4.", None),
    ("The result is 7 1/0.", None),
    ("The result is 7 1/2 + 1.", None),
)
def test_mixed_fractions(reply, stated):
    assert extract_answer(reply, DECIMALS) == number(stated)


@pytest.mark.parametrize(
    "closing",
    [
        "La somme vaut donc 145.",
        "Die Summe der 3 Zahlen beträgt 145.",
        "Insgesamt 145.",
        "A soma de 32, 45 e 68 é 145.",
        "Aggiungendo 68 si ottiene 145!",
        "Wynik to 145.",
        "De som is dus 145.",
        "Lukujen summa on 145.",
        "Toplam 145 olur.",
        "Sonuç 145'tir.",
        "Vậy tổng là 145.",
        "Jadi, jumlahnya adalah 145.",
        "Сумма трёх чисел равна 145.",
        "Το άθροισμα είναι 145.",
        "المجموع هو ١٤٥.",
        "कुल योग 145 है।",
        "ผลรวมคือ 145",
        "3つの数の合計は145になります。",
        "따라서 합은 145입니다.",
        "再加上68，总和是145。",
        "总和是145（共3项）。",
        "El total es **145** para los 3 números.",
        "La suma es 145. ¡Espero que te sirva!",
        "La suma es 145. Hay 3 números.",
        "总和是145。一共用了2步。",
    ],
)
def test_a_closing_sentence_in_any_language(closing):
    assert extract_answer(f"32 + 45 = 77\n{closing}", SUM) == 145


@pytest.mark.parametrize(
    ("question", "reply", "stated"),
    [
        (MOD, "42 + 5 = 47\nLe reste de 47 divisé par 10 est 7.", "7"),
        (MOD, "42 + 5 = 47\nEl resultado es 7 módulo 10.", "7"),
        (MOD, "42 + 5 = 47。10で割った余りは7です。", "7"),
        (SUM, "Sum: 77\nLa suma total es 145.", "145"),
        (MOD, "6×7=42，再加5得47。", "47"),
        (DECIMALS, "3,14 * 2,58 = 8,1012\nDas Ergebnis lautet -7,0312.", "-7.0312"),
        (COUNT, "在这10个字符中，k出现了3次。", "3"),
        (COUNT, "La letra k aparece 3 veces.", "3"),
        (PRODUCT, "14 * 23 = 322, mit 1 Übertrag.", "322"),
        (PRODUCT, "14 * 23 = 322\nDas Ergebnis hat 3 Stellen.", "322"),
        (PRODUCT, "14 * 23 = 322\nDas ist das Produkt von 14 und 23.", "322"),
        (COUNT, "1 + 1 = 2\nLa lettre k apparaît donc 3 fois.", "3"),
        (PRODUCT, "14 * 23 = 322\nTime taken 12 ms", "322"),
        (PRODUCT, "No puedo multiplicar 14 por 23.", None),
        (PRODUCT, "El producto es 312 o 322.", None),
        (PRODUCT, "答案是312或322。", None),
    ],
)
def test_other_numbers_in_other_languages(question, reply, stated):
    assert extract_answer(reply, question) == number(stated)


@each(
    ("The product is less than 322.", None),
    ("The answer is at least 322.", None),
    ("The product is well over 300.", None),
    ("The product is 322 or more.", None),
    ("The product exceeds 300.", None),
    ("The answer is no more than 322.", None),
    ("The answer is > 300.", None),
    (r"\boxed{\geq 322}", None),
    ("The product can’t be 322.", None),
    ("The product is not equal to 322.", None),
    ("14 * 23 doesn't equal 322.", None),
    ("14 * 23 != 322", None),
    ("The answer is definitely not 322.", None),
    ("The answer is neither 312 nor 322.", None),
    ("I don't think the answer is 322.", None),
    ("322 is not the answer.", None),
    ("The answer isn't 312, it's 322.", "322"),
    ("312 is wrong; the product is 322.", "322"),
    ("The product is 322, which is greater than 300.", "322"),
    ("The product is 322. It is below 400.", "322"),
    ("I don't think so, the answer is 322.", "322"),
    ("> 322", "322"),
    ("<Output>322</Output>", "322"),
)
def test_denials_and_bounds(reply, stated):
    assert extract_answer(reply, PRODUCT) == number(stated)


@each(
    ("The product is 322.\n\n**Confidence level:**\n95", "322"),
    ("322\nCertainty (0-10):\n9", "322"),
    ("Answer: 322\nSteps taken:\n3", "322"),
    ("Answer: 312\nCorrected:\n322", "322"),
    ("The first product is 280.\nAdding them:\n322", "322"),
)
def test_a_further_field_is_not_the_answer(reply, stated):
    assert extract_answer(reply, PRODUCT) == number(stated)
