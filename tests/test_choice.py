"""One small reply for each kind of fault that the grader `choice` could make."""

# ruff: noqa: RUF001

import pytest

from symgate.grading.graders import grade_with

PLANET = "Which planet is largest?\nA) Mars\nB) Jupiter\nC) Venus\nD) Mercury"
FORCE = "What force acts?\n" + "\n".join(
    f"{letter}. {size} N" for size, letter in enumerate("ABCDEFGHIJ", start=21)
)
CABIN = "Which item is barred?\n(A). A book\n(B). A knife\n(C). Phones\n(D). Coats"


def each(*rows):
    return pytest.mark.parametrize(("reply", "letter"), rows)


def chosen(reply, question):
    stated = grade_with("choice", reply, question, ["A"]).stated
    return stated and stated[0]


@each(
    ("The answer is A. Actually, it's B.", "B"),
    ("Answer: C\nOops, I meant B.", "B"),
    ("Answer: A\nNo, B.", "B"),
    ("Answer: A\nHmm, no. B is the largest.", None),
    ("A\n\nSorry, that should be (B).", "B"),
    ("I'd pick D. On second thought, it is Jupiter.", "B"),
    ("The answer is A. Wait, let me reconsider. Jupiter is larger, so B.", "B"),
    ("The answer is A. I made a mistake; it must be option B.", "B"),
    ("Answer: A\nEdit: B", "B"),
    ("Answer: A\nScratch that, B.", "B"),
    ("Initially my answer was C, but now I think B is right.", "B"),
    ("Answer: A\nActually, the largest one is B.", "B"),
    ("Answer: B\nIt is gas, or mostly so. (A) is wrong.", "B"),
    ("Answer: B\nActually, it outweighs all of Mars, Venus, Mercury.", "B"),
    ("Answer: B\nWait, that is wrong.", None),
    ("Answer: B\nActually, B is incorrect.", None),
    ("Answer: B\nWait, it could be C.", None),
    ("Answer: B\nActually, it is C or D.", None),
    ("Answer: B\nWait, let me check: Mars is small. Yes.", "B"),
    ("Answer: B\nIt is actually a gas giant. The smallest is D.", "B"),
    ("Answer: B\nSome say A, but that is wrong.", "B"),
    ("Answer: B\n\nA) Mars: this is incorrect.\nC) Venus: this is incorrect.", "B"),
    ("Answer: B\n\nA common mistake is to choose A.", "B"),
)
def test_corrections(reply, letter):
    assert chosen(reply, PLANET) == letter


@each(
    ("The answer is (B), or perhaps (C).", None),
    ("The answer is B and C.", None),
    ("Answer: B, C", None),
    ("Answer: B/C", None),
    ("The answer is B, though it could be C.", None),
    ("The answer is B, but C is also possible.", None),
    ("The answer is B. Or maybe C.", None),
    ("The answer is either B or C.", None),
    ("答案是B或C", None),
    ("Antwort: B oder C", None),
    ("The answer is B, but C is close.", "B"),
    ("The answer is (B), and (C) is far smaller.", "B"),
    ("The answer is most likely B.", "B"),
    ("The answer is B which is the giant.", "B"),
    ("Answer: A is too small. B is right.", "B"),
    ("Mars, for one, is small. So it is B.", "B"),
    ("Answer: B, C and D", None),
    ("\\boxed{B, C}", None),
    ("\\boxed{\\textbf{B}}", "B"),
    ("<answer>B</answer>", "B"),
    ("The answer is clearly B, the gas giant.", "B"),
    ("I don't think the answer is B.", None),
    ("If the answer is B, the question is easy.", None),
    ("Answer: B is incorrect. C is correct.", "C"),
    ("B is the largest.", "B"),
    ("I think B fits best.", "B"),
    ("(B) is close. The answer is none of the options.", None),
    ("Answer: B\n\nFinal answer: N/A", None),
    ("It could be (B). However, none of the given choices is right.", None),
    ("(B) is close.\n\\boxed{\\text{None}}", None),
    ("(B) is close.\nAnswer: I don't know.", None),
    ("B. None of the others is as large.", "B"),
    ("None of the options is exact. The nearest is (B).", "B"),
)
def test_hedges_and_rejections(reply, letter):
    assert chosen(reply, PLANET) == letter


@each(
    ("Answer: (C)\nsince \\boxed{E = m c^2}", "C"),
    ("The answer is C.\n\\[\\boxed{\\frac{F}{A}}\\]", "C"),
    ("The answer is C, from \\boxed{F d}.", "C"),
    ("The answer is C, from \\boxed{F_{net} = 0}.", "C"),
    ("The answer is C.\n\\boxed{12 \\text{ J}}", "C"),
    ("So \\boxed{F = 23 N}", "C"),
    ("\\boxed{\\text{(C) } 23.0\\,\\mathrm{N}}", "C"),
    ("The answer is (C) 23.0 J/K.", "C"),
    ("The answer is C 2 A.", "C"),
    ("The answer is C = 23 N.", "C"),
    ("With F = 23 N, it is (C).", "C"),
    ("The current I is unknown.", None),
    ("The work comes to 40 J.", None),
    ("It is 20 °C.", None),
    ("Let F be the force. More data are needed.", None),
    ("F is the force, and the mass is missing.", None),
    ("E = mc^2", None),
    ("Consider point A.", None),
    ("We need the force (F) and lack the mass.", None),
    ("The answer depends on H.", None),
)
def test_variables_and_units(reply, letter):
    assert chosen(reply, FORCE) == letter


@each(
    ("Answer: B) A knife isn't allowed.", "B"),
    ("C. Phones are not permitted.", "C"),
    ("The answer is phones. Phones cannot be taken.", "C"),
    ("The answer is B. B is not allowed on board.", "B"),
    ("B. A knife", "B"),
    ("(B) A sharp blade.", "B"),
    ("The answer is (B) A blade.", "B"),
    ("A knife", "B"),
    ("B) A knife is not the answer.", None),
    ("Option B is not barred.", None),
    ("C) Phones are not barred.\nD) Coats are not barred.", None),
)
def test_remarks_on_the_chosen_option(reply, letter):
    assert chosen(reply, CABIN) == letter


@each(
    ("A和C太小，因此选B。", "B"),
    ("应该选择 B，而不是 C。", "B"),
    ("本题选（B）。A是火星。", "B"),
    ("正确选项是B，A和C都较小。", "B"),
    ("不应选A，应选B。", "B"),
    ("故选B，A、C、D都是类地行星。", "B"),
    ("答案是B和C都对。", None),
    ("不选B。", None),
    ("如果选B就错了。", None),
    ("La respuesta correcta es la B. La A es pequeña.", "B"),
    ("Die richtige Antwort lautet B, denn A ist klein.", "B"),
    ("Die Antwort ist B und nicht A.", "B"),
    ("Die Antwort ist nicht B.", None),
    ("La bonne réponse est B car A est petite.", "B"),
    ("Resposta: B\nA e C são menores.", "B"),
    ("Risposta: B. A è piccolo.", "B"),
    ("**Ответ:** B. Вариант A меньше.", "B"),
    ("答えはBです。Aは小さい。", "B"),
    ("정답: B. A는 작습니다.", "B"),
)
def test_other_languages(reply, letter):
    assert chosen(reply, PLANET) == letter


@each(
    ("B\n\nQ: Which is red?\nA) Mars\nB) Earth\nA: A", "B"),
    ("B) Jupiter\n\nQuestion:\nWhich is incorrect?\nA. x\nB. y\nAnswer: A", "B"),
    ("Answer: B Question: Which is red? A) Mars B) Earth Answer: A", "B"),
    ("Answer: B\nWhich is red?\n(A) Mars\n(B) Earth\nAnswer: A", "B"),
    ("Answer: B\n\nThe red planet is\nA. Mars\nB. Earth\nAnswer: A", "B"),
    ("答案：B\n\n问题：哪颗是红色的？\nA. 火星\nB. 地球\n答案：A", "B"),
    ("The answer is B.<|eot_token|>The answer is D.", "B"),
    (f"Question: {PLANET}\nAnswer: B", "B"),
    (f"Let me see.\n\n{PLANET}\n\nAnswer: B", "B"),
    ("Mars is small.\n\nQuestion: is any larger?\nYes. The answer is B.", "B"),
    ("Mars is small.\n\nSo which is it?\nA) Mars\nB) Jupiter\nAnswer: B", "B"),
    ("Answer: A\n\nBut is it?\nA) Mars is small.\nB) Jupiter is large.\nOops. Answer: B", "B"),
)
def test_an_invented_question_is_not_read(reply, letter):
    assert chosen(reply, PLANET) == letter
