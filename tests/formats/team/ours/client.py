"""A simulated model that reads binary numbers, and gets those above `up_to` wrong."""

from model_fixtures import Prompt, Reply


class Reader:
    def __init__(self, up_to: int = 10**9) -> None:
        self._up_to = up_to

    def ask(self, prompt: Prompt) -> Reply:
        number = int(prompt.user.removeprefix("Binary: "), 2)
        return Reply(f"The answer is {number + (number > self._up_to)}.", served_model="reader")
