"""Results as self-contained pages. Whatever a student wrote is escaped."""

from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup

from chainrule.report.notebook import prose
from chainrule.report.overview import overview
from chainrule.report.picture import picture
from chainrule.report.terminal import MARKS, points
from chainrule.result import Result, Results

_TEMPLATES = Path(__file__).with_name("templates")


@cache
def escaping(folder: Path) -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader([folder, _TEMPLATES]),
        autoescape=True,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )


@cache
def template(name: str) -> jinja2.Template:
    environment = escaping(_TEMPLATES)
    environment.filters.update(points=points, inline_code=lambda text: Markup(prose(text)))
    environment.filters.update(picture=lambda comparison: Markup(picture(comparison)))
    environment.globals.update(marks=MARKS)
    return environment.get_template(name)


def report_page(results: Results) -> str:
    return template("report.html").render(results=results, view=overview(results))


def feedback_page(assignment: str, result: Result) -> str:
    return template("feedback.html").render(assignment=assignment, result=result)
