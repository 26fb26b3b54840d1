"""All that talks to a model. The names here are public; the modules below are not."""

from model_fixtures._errors import ErrorKind, ModelError
from model_fixtures._messages import Prompt, Reply, Stop

__all__ = ["ErrorKind", "ModelError", "Prompt", "Reply", "Stop"]
