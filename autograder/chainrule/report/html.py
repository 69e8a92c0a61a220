"""Results as self-contained pages. Whatever a student wrote is escaped."""

from functools import cache, lru_cache
from pathlib import Path

import jinja2
from markupsafe import Markup

from chainrule.report.feedback import Feedback
from chainrule.report.notebook import prose
from chainrule.report.overview import ClassRow, overview
from chainrule.report.picture import picture
from chainrule.report.terminal import points
from chainrule.result import Results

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


@lru_cache(maxsize=1024)
def markdown_filter(text: str) -> Markup:
    """Cached, since a rubric's words are on many pages."""
    from chainrule.report.markup import markdown_html

    return Markup(markdown_html(text))


@cache
def template(name: str) -> jinja2.Template:
    environment = escaping(_TEMPLATES)
    environment.filters.update(points=points, inline_code=lambda text: Markup(prose(text)))
    environment.filters.update(picture=lambda comparison: Markup(picture(comparison)))
    environment.filters.update(markdown=markdown_filter)
    return environment.get_template(name)


def report_page(results: Results, rows: list[ClassRow], missing: list[ClassRow], notes: list[str]) -> str:
    names = {row.student: row.name for row in rows}
    view = overview(results, rows)
    return template("report.html").render(
        results=results, view=view, rows=rows, missing=missing, notes=notes, names=names
    )


def feedback_page(feedback: Feedback) -> str:
    return template("feedback.html").render(feedback=feedback)
