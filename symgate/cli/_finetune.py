"""`symgate finetune export` and `symgate finetune train`."""

import math
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import cast

from model_fixtures.errors import SetupError, nearest
from symgate.cli._parser import Parser, between
from symgate.finetune.examples import TRAIN_FILE, VALIDATION_FILE, Example, write_examples
from symgate.finetune.splits import PAPER_LEVELS, Recipe, Replies, split
from symgate.finetune.training import local_source, tune
from symgate.plan.config import read_flags
from symgate.report.console import say
from symgate.store.outputs import EXAMPLES, check_spares
from symgate.store.training import TrainingSchedule
from symgate.tasks.catalogue import TASKS
from symgate.tasks.task import PromptStyle, Task

_DATA, _MOST = Path("finetune-data"), 1_000_000


def export(parser: Parser) -> None:
    """Write training and validation splits as chat JSONL, with none of the suite's problems."""
    add, some, count = parser.add_argument, between(1, _MOST), between(0, _MOST)
    parser.add_output("DIR", "for train.jsonl and validation.jsonl (default: %(default)s)", _DATA)
    add("--task", action="append", help="may be repeated (default: the paper's two)")
    add("--levels", help="such as 2,3 (default: the paper's)")
    add("--train", type=some, default=300, help="training problems a level (default 300)")
    add("--validation", type=count, default=50, help="validation problems a level (default 50)")
    add("--replies", choices=[*map(str, Replies)], default="bare", help="the number, or its steps")
    add("--prompt", choices=[*map(str, PromptStyle)], default="paper", help="the suite's --prompt")
    add("--seed", type=int, default=0, help="the suite's --seed")
    add("--reserve", type=some, default=1000, help="the suite's most --samples (default 1000)")
    parser.add_switch("--force", "replace the two files")
    given = parser.parse()
    chosen = [_task(name) for name in dict.fromkeys(given.task or PAPER_LEVELS)]
    levels = cast(Sequence[int], read_flags({"levels": given.levels}, Path.cwd()).levels)
    cases = [(t, n) for t in chosen for n in levels or PAPER_LEVELS.get(t.name, t.levels)]
    files: dict[Path, list[Example]] = {given.output / n: [] for n in (TRAIN_FILE, VALIDATION_FILE)}
    for path in files:
        if path.exists() and not given.force:
            raise SetupError(f"{path} exists already. Choose another -o, or add --force.")
        check_spares(path, kind=EXAMPLES)
    style, replies = PromptStyle(given.prompt), Replies(given.replies)
    recipe = Recipe(given.seed, given.reserve, given.train, given.validation, style, replies)
    for task, level in cases:
        for examples, more in zip(files.values(), split(task, level, recipe), strict=True):
            examples.extend(more)
    for path, examples in files.items():
        write_examples(path, examples)
        say(f"{path}: {len(examples)} examples")
    say(
        f"The suite asks none of them with --seed {given.seed} and up to --samples {given.reserve}."
    )


def train(parser: Parser) -> None:
    """Tune a local model with LoRA, into a folder that --model=hf:FOLDER loads."""
    add, some = parser.add_argument, between(1, math.inf)
    add("--model", required=True, help="a local model: hub id, hf: name, folder or alias")
    add("--data", type=Path, default=_DATA, help="a folder that `export` wrote, or a JSONL file")
    parser.add_output("DIR", "a new folder for the model (default: %(default)s)", Path("tuned"))
    add("--epochs", type=some, default=1, help="passes over the examples (default 1)")
    add("--batch-size", type=some, default=8, help="examples a step (default 8)")
    add("--learning-rate", type=float, default=5e-4, help="at its peak (default 0.0005)")
    add("--rank", type=between(1, 1024), default=16, help="of the LoRA matrices (default 16)")
    add("--seed", type=between(0, 2**63), default=0, help="for the first weights and the order")
    given = parser.parse()
    if not 0 < (rate := given.learning_rate) < math.inf:
        raise SetupError(f"--learning-rate {rate} is no rate. Give one such as 0.0005.")
    output, schedule = given.output, TrainingSchedule.model_validate(vars(given))
    record = tune(local_source(given.model), given.data, output, schedule)
    if losses := record.validation_loss:
        say(f"Validation loss: {losses.before:.3f} before, {losses.after:.3f} after.")
    folder = output.as_posix() if output.is_absolute() else f"./{output.as_posix()}"
    say(f"Tuned on {record.examples} examples. To test it:")
    say(f"  symgate run --model={shlex.quote(f'hf:{folder}')}")


def _task(name: str) -> Task:
    if name not in TASKS:
        raise SetupError(f"--task {name!r} is not a built-in task. {nearest(name, TASKS)}")
    return TASKS[name]
