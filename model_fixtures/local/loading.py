"""Load a model and its tokenizer from the hub or a folder, or say why that cannot be done."""

import json
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from logging import CRITICAL
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import errors as hub
from huggingface_hub.utils import logging as hub_logging
from transformers.utils import logging
from transformers.utils.hub import cached_file

from model_fixtures.errors import SetupError
from model_fixtures.local._placement import Hardware, place
from model_fixtures.options import LocalOptions
from model_fixtures.paths import expanded

_TOKENIZER_FILES = ("tokenizer*", "vocab*", "*.model", "tekken.json")


@dataclass(frozen=True)
class Loaded:
    model: Any
    tokenizer: Any
    served_model: str


def load(model_id: str, options: LocalOptions) -> Loaded:
    try:
        return _load(model_id, options)
    except SetupError:
        raise
    except Exception as error:
        raise SetupError(_explain(error, model_id, options)) from error


@contextmanager
def quietly() -> Iterator[None]:
    """Hide the libraries' advice and transformers' bars. Download bars are the hub's, and stay."""
    verbosity, hub_verbosity = logging.get_verbosity(), hub_logging.get_verbosity()
    logging.set_verbosity(CRITICAL)
    hub_logging.set_verbosity(CRITICAL)
    hook = logging.set_tqdm_hook(lambda bar, args, named: bar(*args, **named | {"disable": True}))
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.set_tqdm_hook(hook)
        logging.set_verbosity(verbosity)
        hub_logging.set_verbosity(hub_verbosity)


def _load(model_id: str, options: LocalOptions) -> Loaded:
    source, commit = _locate(model_id, options.revision)
    how: dict[str, Any] = {"revision": commit, "trust_remote_code": options.trust_remote_code}
    base = _adapted_model(Path(source)) or source
    config = transformers.AutoConfig.from_pretrained(base, **how)
    tokenizer = transformers.AutoTokenizer.from_pretrained(_tokenizer_source(source), **how)

    auto: Any = (
        transformers.AutoModelForSeq2SeqLM
        if config.is_encoder_decoder
        else transformers.AutoModelForCausalLM
    )
    with torch.device("meta"):
        outline = auto.from_config(deepcopy(config), trust_remote_code=options.trust_remote_code)
    parameters = 0 if hasattr(config, "quantization_config") else outline.num_parameters()
    trained_in = str(config.dtype).removeprefix("torch.")
    placement = place(options, Hardware.find(options.device), parameters, trained_in)

    model, report = auto.from_pretrained(
        source,
        dtype=placement.dtype,
        device_map=placement.device or "auto",
        output_loading_info=True,
        ignore_mismatched_sizes=True,
        **how,
    )
    # transformers fills these with random numbers, and the result would read as a bad model.
    if missing := sorted(report["missing_keys"]):
        raise SetupError(
            f"{model_id} lacks {len(missing)} of the weights that {type(model).__name__} needs, "
            f"such as {missing[0]}. Name a complete model that generates text."
        )
    if report["mismatched_keys"]:
        raise SetupError(
            f"The weights of {model_id} do not have the shapes that its config.json gives. "
            "Save the model again, so that they belong together."
        )
    return Loaded(model.eval(), tokenizer, f"{model_id}@{commit}" if commit else model_id)


def _locate(model_id: str, revision: str | None) -> tuple[str, str | None]:
    """Return where to load from and, on the hub, the commit that the revision means just now."""
    folder = expanded(model_id)
    if folder.is_dir():
        if not (folder / "config.json").is_file() and not _adapted_model(folder):
            raise SetupError(
                f"The folder {model_id} has no config.json. "
                "Name the folder that the model's save_pretrained() wrote."
            )
        return str(folder), None
    if folder.exists():
        raise SetupError(
            f"{model_id} is a file. Name the model's folder; "
            "for a GGUF file, start a server and give --model-url."
        )
    if folder.is_absolute() or model_id.startswith("."):
        raise SetupError(f"There is no folder {folder.resolve()}. Check the path after hf:.")
    config = cached_file(model_id, "config.json", revision=revision)
    if config is None:
        raise SetupError(f"{model_id} has no config.json. Name a model in transformers' format.")
    return model_id, Path(config).parent.name


def _adapted_model(folder: Path) -> str | None:
    """Return the base model of a folder that holds only a PEFT adapter."""
    adapter = folder / "adapter_config.json"
    if not adapter.is_file() or (folder / "config.json").is_file():
        return None
    return str(json.loads(adapter.read_bytes())["base_model_name_or_path"])


def _tokenizer_source(source: str) -> str:
    """transformers may answer a folder without a tokenizer with an empty one."""
    folder = Path(source)
    if not folder.is_dir() or any(next(folder.glob(name), None) for name in _TOKENIZER_FILES):
        return source
    if base := _adapted_model(folder):
        return base
    raise SetupError(
        f"{source} has no tokenizer. Save one beside the weights, with tokenizer.save_pretrained()."
    )


def _explain(error: BaseException, model_id: str, options: LocalOptions) -> str:
    cause: BaseException | None = error
    while cause is not None:
        match cause:
            case hub.GatedRepoError():
                return (
                    f"{model_id} is gated. Ask for access at https://huggingface.co/{model_id}, "
                    "then run `hf auth login` or set HF_TOKEN."
                )
            case hub.RepositoryNotFoundError() | hub.HFValidationError():
                return (
                    f"{model_id} is neither a folder nor a model on the Hugging Face hub. Check "
                    "the spelling; for a private model, run `hf auth login` or set HF_TOKEN."
                )
            case hub.RevisionNotFoundError():
                return (
                    f"{model_id} has no revision {options.revision!r}. "
                    "Give --model-option revision= one of its branches, tags or commits."
                )
            case hub.LocalEntryNotFoundError() | hub.OfflineModeIsEnabled():
                return (
                    f"{model_id} is not in the local cache, and no Hugging Face hub answers for "
                    "it. Check the network, HF_HUB_OFFLINE, and the spelling of the name and any "
                    "revision; or name a folder: hf:./folder."
                )
            case torch.OutOfMemoryError():
                return (
                    f"{model_id} does not fit in the GPU's memory. "
                    "Use a smaller model, or --model-option device=cpu."
                )
        cause = cause.__cause__
    if "trust_remote_code" in str(error) and not options.trust_remote_code:
        return (
            f"{model_id} needs to run Python code of its own. If you have read that code and "
            "trust it, add --model-option trust_remote_code=true."
        )
    said = " ".join(str(error).strip().split("\n\n")[0].split())[:400].rstrip(".")
    return (
        f"{model_id} could not be loaded ({type(error).__name__}: {said}). Check that its files "
        f"are whole, and that transformers {transformers.__version__} generates text with it."
    )
