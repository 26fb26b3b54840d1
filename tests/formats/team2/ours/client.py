"""A simulated model that sorts tickets, and gives up on those from `up_to` on."""

from model_fixtures import Prompt, Reply

KINDS = ("refund", "cancel", "bug")


class Sorter:
    def __init__(self, up_to: int = 10**9) -> None:
        self._up_to = up_to

    def ask(self, prompt: Prompt) -> Reply:
        number = int(prompt.user.removeprefix("Ticket number ").rstrip("?"))
        kind = KINDS[number % 3] if number < self._up_to else "no idea"
        return Reply(kind, served_model="sorter")
