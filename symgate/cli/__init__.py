"""The `symgate` command."""

from symgate.cli._app import main as main
