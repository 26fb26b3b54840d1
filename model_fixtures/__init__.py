"""The code that talks to a model. The names in `__all__` are public, and no module is."""

from model_fixtures.errors import ErrorKind, ModelError
from model_fixtures.messages import Prompt, Reply, Stop, Tool, ToolCall

__all__ = ["ErrorKind", "ModelError", "Prompt", "Reply", "Stop", "Tool", "ToolCall"]
