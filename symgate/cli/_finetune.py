"""`symgate finetune export` and `symgate finetune train`."""

import math
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, cast

from typer import Option, Typer

from model_fixtures.errors import SetupError, nearest
from symgate.cli._shared import output_option, say
from symgate.finetune.examples import TRAIN_FILE, VALIDATION_FILE, Example, write_examples
from symgate.finetune.splits import PAPER_LEVELS, Recipe, Replies, split
from symgate.finetune.training import local_source, tune
from symgate.plan.config import read_flags
from symgate.store.training import TrainingSchedule
from symgate.tasks.catalogue import TASKS
from symgate.tasks.task import PromptStyle, Task

app = Typer(help="Write training data, and tune a local model on it.", no_args_is_help=True)

_DATA, _MOST = Path("finetune-data"), 1_000_000


@app.command()
def export(
    output: Annotated[Path, output_option("DIR", "For train.jsonl and validation.jsonl.")] = _DATA,
    task: Annotated[list[str] | None, Option(help="May be repeated; the paper's two.")] = None,
    levels: Annotated[str | None, Option(help="Such as 2,3. By default, the paper's.")] = None,
    train: Annotated[int, Option(min=1, max=_MOST, help="Training problems a level.")] = 300,
    validation: Annotated[int, Option(min=0, max=_MOST, help="Validation problems a level.")] = 50,
    replies: Annotated[Replies, Option(help="The number alone, or worked steps.")] = Replies.BARE,
    prompt: Annotated[PromptStyle, Option(help="The suite's --prompt.")] = PromptStyle.PAPER,
    seed: Annotated[int, Option(help="The suite's --seed.")] = 0,
    reserve: Annotated[int, Option(min=1, max=_MOST, help="The suite's most --samples.")] = 1000,
    force: Annotated[bool, Option("--force", help="Replace the two files.")] = False,
) -> None:
    """Write training and validation splits as chat JSONL, with none of the suite's problems."""
    chosen = [_task(name) for name in dict.fromkeys(task or PAPER_LEVELS)]
    given = cast(Sequence[int], read_flags({"levels": levels}, Path.cwd()).levels)
    cases = [(t, n) for t in chosen for n in given or PAPER_LEVELS.get(t.name, t.levels)]
    files: dict[Path, list[Example]] = {output / TRAIN_FILE: [], output / VALIDATION_FILE: []}
    for path in files:
        if path.exists() and not force:
            raise SetupError(f"{path} exists already. Choose another -o, or add --force.")
    recipe = Recipe(seed, reserve, train, validation, prompt, replies)
    for each, level in cases:
        for examples, more in zip(files.values(), split(each, level, recipe), strict=True):
            examples.extend(more)
    for path, examples in files.items():
        write_examples(path, examples)
        say(f"{path}: {len(examples)} examples")
    say(f"The suite asks none of them with --seed {seed} and up to --samples {reserve}.")


@app.command()
def train(
    model: Annotated[str, Option(help="A local model: hub id, hf: name, folder or alias.")],
    data: Annotated[Path, Option(help="A folder that `export` wrote, or a JSONL file.")] = _DATA,
    output: Annotated[Path, output_option("DIR", "A new folder for the model.")] = Path("tuned"),
    epochs: Annotated[int, Option(min=1, help="Passes over the examples.")] = 1,
    batch_size: Annotated[int, Option(min=1, help="Examples a step.")] = 8,
    learning_rate: Annotated[float, Option(help="At its peak.")] = 5e-4,
    rank: Annotated[int, Option(min=1, max=1024, help="Of the LoRA matrices.")] = 16,
    seed: Annotated[int, Option(min=0, max=2**63, help="For the first weights and the order.")] = 0,
) -> None:
    """Tune a local model with LoRA, into a folder that --model=hf:FOLDER loads."""
    if not 0 < learning_rate < math.inf:
        raise SetupError(f"--learning-rate {learning_rate} is no rate. Give one such as 0.0005.")
    schedule = TrainingSchedule(
        epochs=epochs, batch_size=batch_size, learning_rate=learning_rate, rank=rank, seed=seed
    )
    record = tune(local_source(model), data, output, schedule)
    if losses := record.validation_loss:
        say(f"Validation loss: {losses.before:.3f} before, {losses.after:.3f} after.")
    folder = output.as_posix() if output.is_absolute() else f"./{output.as_posix()}"
    say(f"Tuned on {record.examples} examples. To test it:")
    say(f"  symgate run --model={shlex.quote(f'hf:{folder}')}")


def _task(name: str) -> Task:
    if name not in TASKS:
        raise SetupError(f"--task {name!r} is not a built-in task. {nearest(name, TASKS)}")
    return TASKS[name]
