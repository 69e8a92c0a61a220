"""Results as self-contained pages. Whatever a student wrote is escaped."""

from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup, escape

from chainrule.report.terminal import MARKS, points
from chainrule.result import Result


def _inline_code(text: str) -> Markup:
    parts = text.split("`")
    if len(parts) % 2 == 0:
        return escape(text)
    return Markup().join(Markup("<code>%s</code>") % part if i % 2 else part for i, part in enumerate(parts))


@cache
def template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters.update(points=points, inline_code=_inline_code)
    environment.globals.update(marks=MARKS)
    return environment.get_template(name)


def feedback_page(assignment: str, result: Result) -> str:
    return template("feedback.html").render(assignment=assignment, result=result)
