"""What the plugin reads from pytest's command line and settings, and how it refuses them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import pytest

from model_fixtures.errors import SetupError
from symgate.files import as_setup_errors
from symgate.plan.selection import Choice
from symgate.text import printable

SYMGATE_RUN = "symgate.plugin.isolated"
"""`symgate run` adds this plugin."""
WORKER_INPUT = "symgate"


@contextmanager
def usage_errors() -> Iterator[None]:
    try:
        with as_setup_errors():
            yield
    except SetupError as error:
        raise pytest.UsageError(printable(str(error))) from None


def registered_markers(config: pytest.Config) -> set[str]:
    return {re.split(r"[:(]", line)[0].strip() for line in config.getini("markers")}


def named_paths(config: pytest.Config) -> list[str]:
    typed = config.args_source is pytest.Config.ArgsSource.ARGS
    return list(config.args) if typed else []


def choice_of(config: pytest.Config) -> Choice:
    option = config.option
    left_out = [*(option.deselect or ()), *(option.ignore or ())]
    return Choice(option.markexpr, option.keyword, named_paths(config), left_out)


def worker_count(config: pytest.Config) -> int:
    if config.getoption("dist", "no") == "no":
        return 0
    count = 0
    for worker in config.getoption("tx", []):
        times, star, rest = worker.partition("*")
        many = bool(star) and times.isdecimal()
        keys = {part.partition("=")[0] for part in (rest if many else worker).split("//")}
        if keys & {"ssh", "vagrant_ssh", "socket", "via"}:
            raise SetupError(
                "Workers on other machines cannot share one run's limits and store. Use -n here, "
                "or run a shard on each machine (-m TASK) and join them with `symgate merge`."
            )
        count += int(times) if many else 1
    return count


def command_and_arguments(config: pytest.Config, workers: int) -> tuple[list[str], list[str]]:
    """Return what a resume must repeat of pytest's own command line."""
    option, by_symgate = config.option, config.pluginmanager.has_plugin(SYMGATE_RUN)
    words = []
    valued = {"--junitxml": getattr(option, "xmlpath", None)}
    if not by_symgate:
        if "symgate.plugin" in option.plugins:
            words += ["-p", "symgate.plugin"]
        valued |= {"--config-file": option.inifilename, "--rootdir": option.rootdir}
    if paths := named_paths(config):
        words += paths
        if option.markexpr:
            words += ["-m", option.markexpr]
        if option.keyword:
            words += ["-k", option.keyword]
    if workers:
        words += ["-n", str(workers)]
    words += [f"{flag}={value}" for flag, value in valued.items() if value]
    return ["symgate", "run"] if by_symgate else ["pytest"], words
