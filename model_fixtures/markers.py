"""The markers with which models set apart their reasoning, and end their turn."""


def stop_sequences(user_prompt: str) -> list[str]:
    """Where a base model has left its answer, and invents another problem. At most four."""
    label, colon, _ = user_prompt.partition(":")
    return [f"\n{label}:"] if colon and "\n" not in label and len(label) <= 30 else []
