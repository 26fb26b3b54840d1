"""A row's values as text, and its messages as a conversation."""

import json

from symgate.text import storable

Turns = tuple[tuple[str, str], ...]
_SYSTEM_ROLES = ("system", "developer")


def conversation(messages: object, question: object) -> tuple[str, Turns, str]:
    """Return the row's own system prompt, the earlier turns, and the question."""
    if not messages and not isinstance(question, list):
        return "", (), as_text(question)
    if not isinstance(listed := messages or question, list):
        raise ValueError('`messages` must be a list, such as [{"role": "user", "content": "Hi"}].')
    turns = [_turn(message) for message in listed]
    if messages and question and question != messages:
        turns.append(("user", as_text(question)))
    if not turns or turns[-1][0] != "user":
        raise ValueError("the last message must be the user's. Put the reply under `answer`.")
    system = "\n\n".join(text for role, text in turns if role in _SYSTEM_ROLES)
    return system, tuple(t for t in turns[:-1] if t[0] not in _SYSTEM_ROLES), turns[-1][1]


def _turn(message: object) -> tuple[str, str]:
    match message:
        case {"role": str(role), "content": [*parts]} if parts and all(map(_is_text, parts)):
            return _turn({"role": role, "content": "\n".join(part["text"] for part in parts)})
        case {"role": str(role), "content": str(text)} if text.strip():
            if role.lower() in (*_SYSTEM_ROLES, "user", "assistant"):
                return role.lower(), storable(text)
    raise ValueError(
        "each message needs the `role` system, user or assistant, and text as its `content`. "
        "Images and tool calls cannot be sent."
    )


def _is_text(part: object) -> bool:
    return isinstance(part, dict) and isinstance(part.get("text"), str)


def as_text(value: object) -> str:
    if value is None:
        return ""
    return storable(
        value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    ).strip()
