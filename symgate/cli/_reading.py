"""The commands that read stored runs."""

from pathlib import Path

from symgate.api.comparing import COMPARING
from symgate.cli._parser import Parser
from symgate.plan.config import find_root, read_flags
from symgate.plan.settings import LATEST, given_flags
from symgate.report.console import say
from symgate.report.run_list import run_lines
from symgate.workflows.compare import compare_runs, import_files
from symgate.workflows.history import show_history
from symgate.workflows.report import write_allure, write_report
from symgate.workflows.show import show_problem
from symgate.workflows.table import FORMAT_HELP, OUTPUT_HELP, TABLE_FORMATS


def report(parser: Parser) -> None:
    """Write a report of the latest run, or of the runs named, side by side.

    A page or figures go in the run's folder, and the other formats to standard output. Allure's
    trends are kept in reports/runs/allure-history.jsonl.
    """
    add, formats = parser.add_argument, ["html", "markdown", "svg", "csv", "jsonl"]
    add("runs", nargs="*", metavar="RUN", help="folders or ids")
    add(
        "--format",
        choices=formats,
        help="default: html, or as -o ends; svg: a figure a task; csv, jsonl: a row a reply",
    )
    parser.add_output("PATH", "write the report here")
    parser.add_switch("--allure", "build Allure's page")
    add("--history", type=Path, metavar="FILE", help="holds Allure's trends")
    given = parser.parse()
    names = given.runs or [LATEST]
    if given.allure and (given.format not in (None, "html") or len(names) > 1):
        parser.error(
            "--allure builds one page of one run. Leave out --format and further runs; to see "
            "trends, build each run in turn"
        )
    if given.history and not given.allure:
        parser.error("--history holds Allure's trends. Add --allure, or leave it out")
    if given.allure:
        write_allure(names[0], given.output, given.history)
    else:
        write_report(names, given.format, given.output)


def runs(parser: Parser) -> None:
    """List the stored runs, with the latest last."""
    parser.parse()
    say(*run_lines(find_root(Path.cwd())))


def show(parser: Parser) -> int:
    """Show one problem: its exact request, its reply, and the baseline's.

      symgate show 'multiplication[8]' 17
      symgate show tickets --row T-204

    --model-url and --model-option are needed only where they held a secret.
    """
    parser.usage = "%(prog)s [RUN] CASE (NUMBER | --row ID) [FLAGS]"
    parser.add_argument(
        "names", nargs="+", metavar="[RUN] CASE NUMBER", help="the latest run by default"
    )
    parser.add_argument("--row", metavar="ID", help="a data set's row, in place of NUMBER")
    parser.add_switch("--ask", "ask it again; the run stays as it is")
    parser.add_flags("model_url", "model_option", "gate_config")
    given = parser.parse()
    names = given.names if given.row is None else [*given.names, given.row]
    if len(names) not in (2, 3):
        parser.error("Name a case and a problem, as in: symgate show 'multiplication[8]' 17")
    (run, case, problem), flags = [LATEST, *names][-3:], read_flags(given_flags(given), Path.cwd())
    return show_problem(run, case, problem, flags, is_row=given.row is not None, ask=given.ask)


def history(parser: Parser) -> None:
    """Show the runs against a baseline by date, and when a lasting change began.

    It reads the project's stored runs, and reports/runs/nights.jsonl, to which `symgate nightly`
    adds each night. It asks nothing, and exits with 0 whatever it finds.
    """
    add = parser.add_argument
    add("--baseline", metavar="NAME", help="only against this one")
    add("--model", metavar="NAME", help="only of this model")
    add(
        "--format",
        dest="form",
        choices=["text", "json", "html"],
        help="default: text, or as -o ends",
    )
    parser.add_output("FILE", "write the page or JSON here")
    add("--nights", type=Path, metavar="FILE", help="read only this nights.jsonl, such as CI's")
    parser.add_switch("--save", "add the stored runs to that file")
    show_history(**vars(parser.parse()))


def compare(parser: Parser) -> int:
    """Judge runs against a baseline or another run. Asks nothing, and changes neither.

    Either may be another tool's results, which are imported first: see `symgate import --help`.

    One run gets the gate's verdict. Several runs, or one with --format, get a table that says which
    are better and what they cost. --alpha and the other rules default to the run's own.
    """
    add = parser.add_argument
    add("old", metavar="RUN_OR_BASELINE", help="what sets the bar")
    add("runs", nargs="+", metavar="RUN", help="ids, folders, `latest`, or files of results")
    _add_metric(parser)
    add("--format", choices=TABLE_FORMATS, metavar="FORMAT", help=f"a table: {FORMAT_HELP}")
    parser.add_output("FILE", f"for one run, write its summary JSON; for several, {OUTPUT_HELP}")
    parser.add_flags(*COMPARING)
    given = parser.parse()
    flags = read_flags(given_flags(given), Path.cwd())
    return compare_runs(given.old, given.runs, given.metric, flags, given.format, given.output)


def import_(parser: Parser) -> int:
    """Turn another tool's results into stored runs, one for each model or prompt.

    It reads Inspect's .eval and .json logs, lm-eval's samples_*.jsonl, promptfoo's results.json,
    JUnit XML, and CSV or JSON Lines with the columns id and score. A folder is one run.
    """
    parser.add_argument("paths", nargs="+", type=Path, metavar="FILE", help="files or folders")
    _add_metric(parser)
    parser.add_flags("baseline", "alpha", "tolerance", "same_model", "gate_config")
    given = parser.parse()
    return import_files(given.paths, given.metric, read_flags(given_flags(given), Path.cwd()))


def _add_metric(parser: Parser) -> None:
    text = "the score to use from another tool's results; of several, the first that a data set has"
    parser.add_argument("--metric", action="append", default=[], metavar="NAME", help=text)
