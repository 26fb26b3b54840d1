"""The Jinja environment, in which every value is text unless a template wrote it."""

from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from symgate.report import _curves
from symgate.report._curves import curves, legend
from symgate.store.run import StoredRun
from symgate.text import clipped, counted, in_points, one_line, percent, points, printable


@cache
def _environment() -> Environment:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        finalize=_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals["frame"] = _curves
    for function in (clipped, counted, in_points, one_line, percent, points):
        templates.globals[function.__name__] = function
    return templates


def render(template: str, /, **values: object) -> str:
    return _environment().get_template(template).render(values)


def curve_files(run: StoredRun) -> dict[str, str]:
    """Give each task an SVG that stands alone, with its title and legend."""
    return {
        curve.task: render("curve_file.svg", curve=curve, run=run, keys=[*legend([run], [curve])])
        for curve in curves([run])
    }


def _text(value: object) -> object:
    return value if isinstance(value, Markup | int | float) else printable(str(value))
