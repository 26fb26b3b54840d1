"""The command that takes a run up where it stopped."""

import shlex
from collections.abc import Sequence

import pytest

from symgate._files import short
from symgate.plugin._configure import COMMAND
from symgate.runs._run import Run
from symgate.runs._summary import Reason, Summary

_PLUGIN = "symgate.plugin"


def resume_command(
    config: pytest.Config, run: Run, summary: Summary, paths: Sequence[str], workers: int
) -> str:
    """With all that the run does not store, and with higher caps if it reached one."""
    option, setup = config.option, run.setup
    by_symgate = config.pluginmanager.has_plugin(COMMAND)
    words = ["symgate", "run"] if by_symgate else ["pytest"]
    words.append(f"--resume={short(setup.folder)}")
    valued = {
        "--concurrency": setup.flags.get("concurrency"),
        "--junitxml": getattr(option, "xmlpath", None),
    }
    if not by_symgate:
        words += ["-p", _PLUGIN] * (_PLUGIN in option.plugins)
        valued |= {"--config-file": option.inifilename, "--rootdir": option.rootdir}
    if paths:
        words += paths
        words += ["-m", option.markexpr] * bool(option.markexpr)
        words += ["-k", option.keyword] * bool(option.keyword)
    words += ["-n", str(workers)] * bool(workers)
    words += ["--early-stop"] * setup.settings.early_stop
    words += [f"{flag}={value}" for flag, value in valued.items() if value]
    if summary.reason is Reason.CAP:
        words += [f"{flag}={cap:.12g}" for flag, cap in run.caps_to_finish(summary).items()]
    return shlex.join(words) + "".join(f" {flag}=..." for flag in run.info.withheld)
