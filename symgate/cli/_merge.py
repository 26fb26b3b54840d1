"""`symgate merge`: shards joined into one run."""

from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from model_fixtures.errors import SetupError
from symgate.cli._shared import locate_run, output_option, show_verdict
from symgate.files import write_text
from symgate.plan.config import find_root
from symgate.report.allure_results import complete_results
from symgate.report.junit import junit_xml
from symgate.report.summarise import summarise
from symgate.store.folders import ALLURE_RESULTS
from symgate.store.merge import merging
from symgate.store.run import StoredRun
from symgate.store.summary import write_summary


def merge(
    runs: Annotated[list[str], Argument(metavar="RUN...", help="The shards' folders or ids.")],
    output: Annotated[Path | None, output_option("DIR", "Default: a new reports/runs/ID.")] = None,
    partial: Annotated[bool, Option("--partial", help="Judge these shards alone.")] = False,
    junitxml: Annotated[Path | None, Option(metavar="FILE", help="Also write JUnit XML.")] = None,
) -> int:
    """Join shards into one run, with the suite-wide verdict."""
    root, named = find_root(Path.cwd()), output and output.absolute()
    with ExitStack() as cleanup:
        shards = [cleanup.enter_context(StoredRun.open(locate_run(run))) for run in runs]
        run, ending = cleanup.enter_context(merging(shards, root, named, partial=partial))
        run.summary = summarise(run, ending)
        write_summary(run.folder, run.summary)
        with suppress(OSError, SetupError):  # `symgate report --allure` makes what is missing.
            complete_results(run.folder / ALLURE_RESULTS, run)
    code = show_verdict(run)
    if junitxml:
        write_text(junitxml, junit_xml(run.summary))
    return code
