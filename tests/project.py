"""Drives pytest and `symgate` as a user would, and reads what they leave behind."""

import io
import json
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

from symgate.cli import main
from symgate.cli._parser import Parser
from symgate.store.folders import list_runs


@dataclass
class Ran:
    code: int
    output: str
    folder: Path | None
    """The project's latest run."""

    @property
    def summary(self):
        return json.loads((self.folder / "summary.json").read_text())

    @property
    def statuses(self):
        tests = self.summary["cases"] + self.summary["pooled"]
        return {(test["task"], test["level"]): test["status"] for test in tests}

    def case(self, task, level):
        return next(c for c in self.summary["cases"] if (c["task"], c["level"]) == (task, level))


def printed_by(command, *arguments):
    """For a command that needs no project. A SetupError is raised, and not printed."""
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(out):
        assert not command(Parser("symgate", "", [str(argument) for argument in arguments]))
    return out.getvalue()


class Project:
    def __init__(self, pytester):
        self.pytester, self.path = pytester, pytester.path

    def pytest(self, *arguments, process=False):
        """In this process unless told otherwise, which spares importing the SDKs each time."""
        if process:
            result = self.pytester.runpytest_subprocess(*arguments, timeout=600)
            return self._ran(result.ret, "\n".join(result.outlines + result.errlines))
        modules = dict(sys.modules)
        with redirect_stdout(io.StringIO()) as out, redirect_stderr(out):
            code = self.pytester.inline_run(*arguments, plugins=[_KeepModules(modules)]).ret
        sys.modules.update(modules)
        return self._ran(code, out.getvalue())

    def symgate(self, *arguments):
        arguments = [str(argument) for argument in arguments]
        if arguments[0] == "run":  # It starts pytest, which imports the suite's files.
            result = self.pytester.run(sys.executable, "-m", "symgate", *arguments, timeout=600)
            return self._ran(result.ret, "\n".join(result.outlines + result.errlines))
        with redirect_stdout(io.StringIO()) as out, redirect_stderr(out):
            code = main(arguments)
        return self._ran(code, out.getvalue())

    def configure(self, text):
        (self.path / "symgate.toml").write_text(text)

    @property
    def runs(self):
        return list(list_runs(self.path).values())

    def _ran(self, code, output):
        return Ran(int(code), output, self.runs[-1] if self.runs else None)


class _KeepModules:
    """pytester forgets what a run imported. Libraries are slow to import, and some break."""

    def __init__(self, modules):
        self._modules = modules

    def pytest_unconfigure(self, config):
        for name, module in list(sys.modules.items()):
            if not str(getattr(module, "__dict__", {}).get("__file__")).startswith(
                str(config.rootpath)
            ):
                self._modules[name] = module
