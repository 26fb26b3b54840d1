"""How a ticket's kind is read."""


def same_kind(reply: str, answer: str) -> bool:
    return reply.strip(". ").lower() == answer
