"""A toy application: it answers with the line of its articles that is most like the question."""

import re
from pathlib import Path

ARTICLES = Path(__file__).with_name("articles")
SHORTEST_WORD = 4


def stems(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"\w+", text.lower()) if len(word) >= SHORTEST_WORD}


def answer(question: str) -> str:
    files = sorted(ARTICLES.glob("*.txt"))
    lines = [line for file in files for line in file.read_text("utf-8").splitlines()]
    return max(lines, key=lambda line: len(stems(line) & stems(question)))
