"""Which local model a name stands for."""

from pathlib import Path

from model_fixtures._errors import SetupError
from model_fixtures._names import ALIASES, locate
from model_fixtures._paths import expanded
from model_fixtures._spec import Provider


def local_source(name: str) -> str:
    """The hub id or folder. Unlike the suite's `--model`, these need no `hf:`."""
    name = name.strip()
    if not name:
        raise SetupError("The model's name is empty. Give one, such as --model smollm2-135m.")
    is_path = Path(name).is_dir() or Path(name).is_absolute()
    if name not in ALIASES and (is_path or ("/" in name and ":" not in name)):
        source = name
    else:
        provider, source = locate(name, has_url=False, configured=())
        if provider is not Provider.HF:
            raise SetupError(
                f"{name} is a hosted model, and only a local one can be tuned here. "
                "Give a hub id, a folder or an alias such as smollm2-135m."
            )
    return str(expanded(source)) if source.startswith("~") else source
