"""The sizes to which servers cut a prompt that does not fit."""

SMALLEST_WINDOW = 128
RAISE_THE_WINDOW = (
    "Raise the server's context window: in Ollama, OLLAMA_CONTEXT_LENGTH or the model's num_ctx."
)


def is_window(tokens: int) -> bool:
    """Ollama cuts to its window, or to half of it and the few tokens that it always keeps."""
    sizes = range(max(SMALLEST_WINDOW, tokens - 3), tokens + 2)
    return any(size.bit_count() == 1 or size % 1024 == 0 for size in sizes)
