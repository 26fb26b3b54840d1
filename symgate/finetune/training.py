"""Tune a model on a folder of examples, and save it in a new folder."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from uuid import uuid4

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from model_fixtures.errors import SetupError
from model_fixtures.names import ALIASES, locate
from model_fixtures.paths import expanded
from model_fixtures.spec import Provider
from symgate.files import trying_to
from symgate.finetune.examples import TRAIN_FILE, VALIDATION_FILE, Example, read_examples
from symgate.store.training import Losses, TrainingRecord, TrainingSchedule, read_record

_EXTRA = ("torch", "transformers", "accelerate", "psutil", "peft")
_LOGGED_STEPS = 20


def local_source(name: str) -> str:
    """Return the hub id or folder. Unlike the suite's `--model`, these need no `hf:`."""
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


def tune(source: str, data: Path, output: Path, schedule: TrainingSchedule) -> TrainingRecord:
    """`source` is a hub id or a folder; `data` is an exported folder or one JSONL file."""
    training, validation = _splits(data)
    trained = _trained_levels(training, source)
    if missing := [name for name in _EXTRA if not find_spec(name)]:
        raise SetupError(
            f"Tuning needs {', '.join(missing)}. Install with: pip install 'symgate[finetune]'"
        )
    with _staged(output) as folder:
        from symgate.finetune._lora import Tuner

        tuner = Tuner(source, schedule)
        examples = [tuner.encode(example) for example in training]
        held_out = [tuner.encode(example) for example in validation]
        before = tuner.loss(held_out) if held_out else None
        _show_progress(tuner.train(examples), tuner.steps(len(examples)))
        losses = None if before is None else Losses(before=before, after=tuner.loss(held_out))
        record = TrainingRecord(
            base=f"hf:{source}",
            trained=trained,
            examples=len(examples),
            schedule=schedule,
            validation_loss=losses,
        )
        tuner.save(folder)
        record.write(folder)
    return record


def _trained_levels(training: list[Example], source: str) -> dict[str, list[int]]:
    cases = {(each.task, each.level) for each in training if each.task and each.level}
    if earlier := read_record(Path(source)):
        cases |= {(task, level) for task, levels in earlier.trained.items() for level in levels}
    trained: dict[str, list[int]] = {}
    for task, level in sorted(cases):
        trained.setdefault(task, []).append(level)
    return trained


def _splits(data: Path) -> tuple[list[Example], list[Example]]:
    path = data / TRAIN_FILE if data.is_dir() else data
    training = read_examples(path)
    if not training:
        raise SetupError(f"{path} holds no example. `symgate finetune export` writes some.")
    validation = data / VALIDATION_FILE
    return training, read_examples(validation) if validation.is_file() else []


@contextmanager
def _staged(output: Path) -> Iterator[Path]:
    """Yield a folder that becomes `output` once complete, so half a model is never loaded."""
    target = output.resolve()
    staging = target.parent / f".{target.name}.{uuid4().hex[:8]}"
    with trying_to(f"write {output}", "Choose another -o."):
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise SetupError(f"{output} exists already. Give -o a new folder, or remove this one.")
        staging.mkdir(parents=True)
    try:
        yield staging
    except BaseException:
        shutil.rmtree(staging)
        raise
    with trying_to(f"move the model to {output}", f"It is complete in {staging}."):
        if target.is_dir():
            target.rmdir()
        staging.rename(target)


def _show_progress(losses: Iterator[float], steps: int) -> None:
    console = Console(stderr=True, highlight=False)
    if not console.is_terminal:
        # A log shows a bar only once it has ended.
        for step, loss in enumerate(losses, start=1):
            if step % max(1, steps // _LOGGED_STEPS) == 0 or step == steps:
                console.print(f"step {step}/{steps}, loss {loss:.3f}")
        return
    with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console) as bar:
        row = bar.add_task("tuning", total=steps)
        for loss in losses:
            bar.update(row, advance=1, description=f"loss {loss:.3f}")
