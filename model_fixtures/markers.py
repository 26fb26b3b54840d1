"""The markers with which models set apart their reasoning, end their turn and invent the next.

The grader, the local client and the stop sequences for servers all read them here.
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

# Each tag is given without its left bracket: a pattern that starts with one is quick to search for.
# Families spell one tag in many ways: <think>, [THINK], <seed:think>, <|START_THINKING|>.
_BAR = r"[|\uff5c]"
_RIGHT = rf"{_BAR}?[>\]▷]"
_OF = "[_▁ ]?(?:of[_▁ ]?)?"
_THINKING = r"(?:think(?:ing)?|thoughts?|reason(?:ing)?|analysis|scratchpad|monologue)"
_NAME = rf"(?:[a-z]{{1,12}}[:_])?{_THINKING}(?:_[a-z]{{1,12}})?"
_CLOSINGS = (
    rf"{_BAR}?(?:/{_NAME}|end{_OF}{_THINKING}|{_THINKING}_end){_RIGHT}",
    r"\|channel\|>final(?: ?<\|constrain\|>\w+)? ?(?:<\|message\|>)?",  # gpt-oss
    r"channel\|>|unused95>",  # Gemma
    r"\|inner_suffix\|>",  # Apertus
    r"\|end\|><\|begin\|>assistant<\|content\|>",  # Solar
    r"\|im_start\|>answer\b",  # s1
    r"BEGIN FINAL RESPONSE\]",  # Apriel
)
_OPENINGS = (
    # Not `[Reasoning]`, which is a heading, and is never closed.
    rf"{_BAR}?{_NAME}{_BAR}?[>▷]|(?-i:THINK(?:ING)?\])",
    rf"{_BAR}?(?:start|begin|beginning){_OF}{_THINKING}{_RIGHT}",
    r"\|channel\|>analysis(?:<\|message\|>)?",
    r"\|channel>thought|unused94>thought",
    r"\|inner_prefix\|>",
    r"\|im_start\|>think\b",
)
REASONING_TAG = re.compile(rf"[<\[◁](?i:(?P<closing>{'|'.join(_CLOSINGS)})|{'|'.join(_OPENINGS)})")
"""A match opens reasoning, unless its group `closing` has matched."""

# From a server that drops special tokens, gpt-oss's channels are bare words.
_OPENING_WORD = re.compile(r"(?:assistant)?analysis(?=[A-Z\d])")
_CLOSING_WORDS = (
    "assistantfinal",
    "Here is my response:",  # Granite
    "## Final Response\n",  # HuatuoGPT
    "...done thinking.",  # Ollama's terminal
)

_END_OF_TURN = re.compile(
    rf"[<\[](?i:/s>|turn\|>|e~\[|END FINAL RESPONSE\]|\|(?:end|return)\|>|{_BAR}?(?:(?:seed:)?eos"
    rf"|eo[tm](?:_id)?|end{_OF}(?:text|turn|sentence|response)(?:_token)?|(?:im|role)_end){_RIGHT})"
)
_USERS_TURN = re.compile(
    rf"[<\[](?i:INST\]|{_BAR}user(?:_token)?{_RIGHT}"
    r"|(?:\|(?:im_start|start|start_header_id)\||start_of_turn|\|turn)>user\b)"
)

_SPEAKERS = ("Human", "User", "HUMAN", "USER", "用户")
_PROBLEM_LABELS = (
    "Question|QUESTION|Q|Problem|Exercise|Example(?= #?\\d)|Input|Instruction|Expression|Sequence"
    "|问题|問題|题目|題目|问|質問|문제|질문|Вопрос|Задача|Frage|Aufgabe|Pregunta|Pergunta|Problema"
    "|Problème|Domanda"
)
_SYSTEM_PROMPT = "You are a number crunching"
_LABEL = re.compile(r"^([^\W\d][\w ]{0,29}):", re.MULTILINE)
_COLON = r"\** ?[:\uff1a]"
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_STEP_NUMBER = re.compile(r"^\W*(?:step \d+|\d+[.)] )", re.IGNORECASE | re.MULTILINE)
_STATED = re.compile(
    r"(?:\W*(?:the )?(?:final )?(?:answer|result)(?: is)?\W*|\W*)\d[\d,.]*\W*", re.IGNORECASE
)
_PROBLEM_LENGTH = 80
"""So much of a problem tells whether it is a new one."""
_MAX_HEADINGS = 50


class Heading(NamedTuple):
    """A heading such as `Question:` stands over a problem that is new, restated or half worked."""

    start: int
    problem: str
    """This is the first line under the label."""
    end: int


def split_reasoning(reply: str) -> tuple[str, str]:
    """Return the text, and apart from it the reasoning, whether or not that ended."""
    if word := _OPENING_WORD.match(reply):
        reply = f"<think>{reply[word.end() :]}"
    for words in _CLOSING_WORDS:
        reply = reply.replace(words, "</think>")
    text: list[str] = []
    reasoning: list[str] = []
    start, current = 0, text
    for marker in REASONING_TAG.finditer(reply):
        current.append(reply[start : marker.start()])
        if marker["closing"] and current is text:
            # The chat template opened the block, so all so far was reasoning.
            reasoning += text
            text.clear()
        start = marker.end()
        current = text if marker["closing"] else reasoning
    current.append(reply[start:])
    if not start:
        return reply, ""
    return "\n".join(text).strip(), "\n".join(reasoning).strip()


def own_turn(text: str) -> str:
    """Return the text before a token that ends the model's turn, or starts the user's next."""
    text = _END_OF_TURN.split(text, maxsplit=1)[0]
    # A user's turn at the very start only restates the question.
    following = _USERS_TURN.search(text, len(text) - len(text.lstrip()) + 1)
    return text[: following.start()] if following else text


def headings(text: str, user_prompt: str) -> Iterator[Heading]:
    """Yield each place where the text seems to pose a problem."""
    if not re.search(r"[\n:\uff1a]", text):
        return
    label = rf"(?:{_PROBLEM_LABELS}|{'|'.join(_SPEAKERS)})(?: ?#?\d+)?"
    forms = [rf"{label}{_COLON}", rf"[\[【]{label}[\]】]", rf"(?<=[#*] |\*\*){label}\**(?=\n)"]
    if own := _LABEL.findall(user_prompt, 0, 1000)[:2]:
        # Working often uses one of a question's labels, but seldom two in their order.
        forms.append(rf"{own[0]}{_COLON}" + "".join(rf".{{0,200}}\n+{o}:" for o in own[1:]))
    in_line = [rf"{s}(?:(?<=[.!。\d]{s})|(?<=[.!。\d] {s})){_COLON}" for s in _SPEAKERS]
    on_new_line = rf"\n[#* ]{{0,6}}(?:{'|'.join(forms)}|{_SYSTEM_PROMPT})"
    for found in re.finditer(rf"(?:{on_new_line}|{'|'.join(in_line)})[*\s]*(.*)", text):
        yield Heading(found.start(), found[1], found.end())


def before_invented_problem(text: str, user_prompt: str) -> str:
    """Return a base model's reply so far, up to where it has answered and poses a new problem."""
    text = own_turn(text)
    given = set(_NUMBER.findall(user_prompt))
    restated = False
    for heading in islice(headings(text, user_prompt), _MAX_HEADINGS):
        if heading.end == len(text) and len(heading.problem) < _PROBLEM_LENGTH:
            break  # The rest of its line is still to come.
        before = text[: heading.start]
        problem = heading.problem.partition("=")[0][:_PROBLEM_LENGTH].strip()
        numbers = set(_NUMBER.findall(problem))
        restates = problem in user_prompt or (numbers and numbers <= given)
        if restates and not restated and not ends_on_answer(before):
            restated = True  # Only once: a model that loops poses its own problem again and again.
            continue
        worked = _worked_numbers(before, user_prompt)
        # A problem that takes up the last number is the next step of this one.
        if worked and worked[-1] not in numbers - given:
            return before
    return text


def ends_on_answer(text: str) -> bool:
    """Return whether the last line is no more than `Answer: 42`, or `42`."""
    line = text.rstrip().rpartition("\n")[2]
    return len(line) < 200 and _STATED.fullmatch(line) is not None


def stop_sequences(user_prompt: str) -> list[str]:
    """Return at most four texts with which a base model begins to invent another problem.

    Each starts with a line break, so a reply may still open by restating the question.
    """
    label = _LABEL.match(user_prompt)
    own = [f"\n{label[0]}"] if label else []
    return [*own, f"\n{_SYSTEM_PROMPT}", "\nHuman:", "\n\nQuestion:"]


def _worked_numbers(text: str, user_prompt: str) -> list[str]:
    """Return the numbers in the text, less those that pose a problem or count the steps."""
    text = f"\n{text}"
    for heading in list(islice(headings(text, user_prompt), _MAX_HEADINGS))[::-1]:
        text = f"{text[: heading.start]}\n{heading.problem.partition('=')[2]}{text[heading.end :]}"
    return _NUMBER.findall(_STEP_NUMBER.sub("", text.replace(user_prompt, "")))
