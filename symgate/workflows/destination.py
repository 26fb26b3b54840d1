"""Where a new baseline goes, and writing it there."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from model_fixtures.errors import SetupError
from symgate.files import short, write_text
from symgate.gate.baseline import Baseline
from symgate.plan.baselines import file_of, name_of, replies_file
from symgate.plan.config import find_root, read_settings
from symgate.plan.plan import Plan
from symgate.plan.settings import Flags
from symgate.store.combine import check_one_model, combined, existing
from symgate.store.folders import lock_on_baselines
from symgate.store.outputs import BASELINE, REPLIES, check_spares
from symgate.store.run import Recording, StoredRun
from symgate.store.to_baseline import baseline_from, outline


@dataclass(frozen=True)
class Destination:
    """The user said this much of where the baseline goes."""

    name: str | None = None
    output: Path | None = None
    replace_file: bool = False
    allow_mixed: bool = False

    def recording(self, file: Path) -> Recording:
        return Recording(
            file=file, name=self.name, replace_file=self.replace_file, allow_mixed=self.allow_mixed
        )

    def file(self, flags: Flags) -> Path | None:
        if self.name is None:
            return self.output and self.output.absolute()
        settings = read_settings(flags, Path.cwd())
        any_profile = not self.replace_file and "profile" not in flags.model_fields_set
        return file_of(settings, self.name, any_profile=any_profile)


class Written(NamedTuple):
    old: Baseline | None
    fresh: Baseline
    """This is of the run alone."""
    new: Baseline


def check_fits(plan: Plan, recording: Recording) -> None:
    """Raise the SetupError that writing this plan's baseline would, as far as can be told."""
    _combine(outline(plan, recording, {}, "The selection has"), plan, recording)


def write_baseline(run: StoredRun, to: Recording) -> Written:
    fresh = baseline_from(run)
    if not to.allow_mixed:
        check_one_model(fresh)
    with lock_on_baselines(find_root(Path.cwd())):
        written = _combine(fresh, run.plan, to)
        _write_replies(written, replies_file(to.file))
        write_text(to.file, written.new.model_dump_json(indent=2, exclude={"replies"}) + "\n")
    return written


def _write_replies(written: Written, file: Path) -> None:
    replies = (reply for own in written.new.replies.values() for reply in own)
    if lines := [reply.model_dump_json(exclude_defaults=True) + "\n" for reply in replies]:
        write_text(file, "".join(lines))
    elif written.old and written.old.kept and not written.new.kept:
        file.unlink(missing_ok=True)


def gated(plan: Plan, to: Recording, baseline: Baseline) -> Plan:
    """Make the plan of the same model against the baseline that it gave."""
    file = None if to.name else short(to.file)
    return plan.replace(baseline=baseline, baseline_name=name_of(to.file), baseline_file=file)


def _combine(fresh: Baseline, plan: Plan, to: Recording) -> Written:
    old = existing(to.file, replace=to.replace_file)
    if old is None and to.name is None:  # --replace mends a damaged baseline, and no other file.
        check_spares(to.file, kind=BASELINE)
    kept = None if to.replace_file else old
    new, replies = combined(to.file, kept, fresh, plan.settings.samples), replies_file(to.file)
    if any(task.keeps_replies for task in plan.selected.values()) and not (old and old.kept):
        check_spares(replies, kind=REPLIES)
    if (damaged := new.kept.keys() - new.replies.keys()) and replies.exists():
        raise SetupError(
            f"The replies to {min(damaged)} in {short(replies)} have been edited, and writing it "
            "again would lose them. Restore the file from git, or record that data set too."
        )
    return Written(old, fresh, new)
