"""The sizes to which servers cut a prompt that does not fit."""

SMALLEST_WINDOW = 128
RAISE_THE_WINDOW = (
    "Raise the server's context window: in Ollama, OLLAMA_CONTEXT_LENGTH or the model's num_ctx."
)


def is_window(tokens: int, most_taken: int = 0) -> bool:
    """Ollama cuts to its window, or to half of it and the few tokens that it always keeps.

    So a server that has taken a prompt of over twice as many tokens did not cut to this count.
    """
    if most_taken > 2 * tokens + 2:
        return False
    sizes = range(max(SMALLEST_WINDOW, tokens - 3), tokens + 2)
    return any(size.bit_count() == 1 or size % 1024 == 0 for size in sizes)
