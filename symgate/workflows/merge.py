"""`symgate merge`: shards joined into one run."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from symgate.files import write_text
from symgate.plan.config import find_root
from symgate.report.allure_results import complete_own_results
from symgate.report.junit import junit_xml
from symgate.report.summarise import summarise
from symgate.report.terminal import show_verdict
from symgate.store.folders import locate_run
from symgate.store.merge import merging
from symgate.store.run import StoredRun
from symgate.store.summary import write_summary


def merge_shards(
    names: Sequence[str], output: Path | None, junitxml: Path | None, *, partial: bool
) -> int:
    root, folder = find_root(Path.cwd()), output.absolute() if output else None
    with ExitStack() as cleanup:
        shards = [cleanup.enter_context(StoredRun.open(locate_run(name))) for name in names]
        run, ending = cleanup.enter_context(merging(shards, root, folder, partial=partial))
        run.summary = summarise(run, ending)
        write_summary(run.folder, run.summary)
    complete_own_results(run.folder)
    code = show_verdict(run)
    if junitxml:
        write_text(junitxml, junit_xml(run.summary))
    return code
