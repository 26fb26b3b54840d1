"""`symgate finetune export` and `symgate finetune train`."""

import math
import shlex
from pathlib import Path
from typing import Annotated

import typer

from model_fixtures._errors import SetupError, nearest
from symgate.finetune._base import local_source
from symgate.finetune._examples import TRAIN_FILE, VALIDATION_FILE, Example, write_examples
from symgate.finetune._record import Schedule
from symgate.finetune._splits import PAPER_LEVELS, Recipe, Replies, split
from symgate.tasks._catalogue import TASKS
from symgate.tasks._task import PromptStyle, Task

app = typer.Typer(help="Write training data, and tune a local model on it.", no_args_is_help=True)

_MOST_PROBLEMS = 1_000_000


@app.command()
def export(
    output: Annotated[
        Path, typer.Option("-o", "--output", help="Folder for train.jsonl and validation.jsonl.")
    ] = Path("finetune-data"),
    task: Annotated[
        list[str] | None, typer.Option(help="May be repeated. By default, the paper's two.")
    ] = None,
    levels: Annotated[
        str | None, typer.Option(help="Such as 2,3. By default, the paper's.")
    ] = None,
    train: Annotated[
        int, typer.Option(min=1, max=_MOST_PROBLEMS, help="Training problems a level.")
    ] = 300,
    validation: Annotated[
        int, typer.Option(min=0, max=_MOST_PROBLEMS, help="Validation problems a level.")
    ] = 50,
    replies: Annotated[
        Replies, typer.Option(help="The number alone, or the machines' worked steps.")
    ] = Replies.BARE,
    prompt: Annotated[PromptStyle, typer.Option(help="The suite's --prompt.")] = PromptStyle.PAPER,
    seed: Annotated[int, typer.Option(help="The suite's --seed.")] = 0,
    reserve: Annotated[
        int,
        typer.Option(min=1, max=_MOST_PROBLEMS, help="The most --samples the suite will be given."),
    ] = 1000,
    force: Annotated[bool, typer.Option("--force", help="Replace the two files.")] = False,
) -> None:
    """Write training and validation splits as chat JSONL, with none of the suite's problems."""
    chosen = [_task(name) for name in dict.fromkeys(task or PAPER_LEVELS)]
    cases = [(each, level) for each in chosen for level in _levels(each, levels)]
    files: dict[Path, list[Example]] = {output / TRAIN_FILE: [], output / VALIDATION_FILE: []}
    for path in files:
        if path.exists() and not force:
            raise SetupError(f"{path} exists already. Choose another -o, or add --force.")
    recipe = Recipe(
        seed=seed,
        reserve=reserve,
        train=train,
        validation=validation,
        style=prompt,
        replies=replies,
    )
    for each, level in cases:
        for examples, more in zip(files.values(), split(each, level, recipe), strict=True):
            examples.extend(more)
    for path, examples in files.items():
        write_examples(path, examples)
        typer.echo(f"{path}: {len(examples)} examples")
    typer.echo(f"The suite asks none of them with --seed {seed} and up to --samples {reserve}.")


@app.command()
def train(
    model: Annotated[str, typer.Option(help="A local model: hub id, hf: name, folder or alias.")],
    data: Annotated[
        Path, typer.Option(help="A folder that `export` wrote, or one chat JSONL file.")
    ] = Path("finetune-data"),
    output: Annotated[
        Path, typer.Option("-o", "--output", help="A new folder for the tuned model.")
    ] = Path("tuned"),
    epochs: Annotated[int, typer.Option(min=1, help="Passes over the examples.")] = 1,
    batch_size: Annotated[int, typer.Option(min=1, help="Examples a step.")] = 8,
    learning_rate: Annotated[float, typer.Option(help="At its peak.")] = 5e-4,
    rank: Annotated[int, typer.Option(min=1, max=1024, help="Of the LoRA matrices.")] = 16,
    seed: Annotated[
        int, typer.Option(min=0, max=2**63, help="For the first weights and the order.")
    ] = 0,
) -> None:
    """Tune a local model with LoRA, into a folder that --model=hf:FOLDER loads."""
    from symgate.finetune._training import tune

    if not 0 < learning_rate < math.inf:
        raise SetupError(f"--learning-rate {learning_rate} is no rate. Give one such as 0.0005.")
    schedule = Schedule(
        epochs=epochs, batch_size=batch_size, learning_rate=learning_rate, rank=rank, seed=seed
    )
    record = tune(local_source(model), data, output, schedule)
    if losses := record.validation_loss:
        typer.echo(f"Validation loss: {losses.before:.3f} before, {losses.after:.3f} after.")
    folder = output.as_posix() if output.is_absolute() else f"./{output.as_posix()}"
    typer.echo(f"Tuned on {record.examples} examples. To test it:")
    typer.echo(f"  symgate run --model={shlex.quote(f'hf:{folder}')}")


def _task(name: str) -> Task:
    if name not in TASKS:
        raise SetupError(f"--task {name!r} is not a built-in task. {nearest(name, TASKS)}")
    return TASKS[name]


def _levels(task: Task, text: str | None) -> list[int]:
    if text is None:
        return list(PAPER_LEVELS.get(task.name, task.levels))
    try:
        levels = sorted({int(part) for part in text.split(",")})
    except ValueError:
        raise SetupError(f"--levels {text!r} is not a list of levels. Give one like 2,3.") from None
    for level in levels:
        if not task.min_level <= level <= task.max_level:
            raise SetupError(
                f"{task.name} has no level {level}. "
                f"Give --levels from {task.min_level} to {task.max_level}."
            )
    return levels
