"""The Jinja environment, in which every value is text unless a template wrote it."""

from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from symgate._text import printable
from symgate.report import _curves
from symgate.report._stored import StoredRun


@cache
def environment() -> Environment:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        finalize=_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals["frame"] = _curves
    return templates


def curve_files(run: StoredRun) -> dict[str, str]:
    """By task: an SVG that stands alone, with its title and legend."""
    template = environment().get_template("curve_file.svg")
    return {
        curve.task: template.render(curve=curve, run=run, keys=list(_curves.legend([run], [curve])))
        for curve in _curves.curves([run])
    }


def _text(value: object) -> object:
    return value if isinstance(value, Markup | int | float) else printable(str(value))
