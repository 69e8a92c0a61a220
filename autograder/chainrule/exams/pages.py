"""Papers and answers as pages to print. They load nothing, and their maths is MathML."""

from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup

from chainrule.exams.markup import as_html
from chainrule.exams.notebook import FOLLOW_THROUGH, answer_code, literal, points, rounding
from chainrule.exams.paper import LETTERS, Numbers, Paper
from chainrule.report.html import escaping, markdown_filter


@cache
def _template(name: str) -> jinja2.Template:
    environment = escaping(Path(__file__).with_name("templates"))
    environment.filters.update(prose=lambda text: Markup(as_html(text)), markdown=markdown_filter, points=points)
    environment.tests.update(numbers=lambda problem: isinstance(problem, Numbers))
    environment.globals.update(rounding=rounding, literal=literal, code=answer_code, follow_through=FOLLOW_THROUGH)
    environment.globals.update(letters=LETTERS)
    return environment.get_template(name)


def paper_page(papers: list[Paper], solved: bool = False) -> str:
    return _template("quiz.html" if papers[0].is_quiz else "paper.html").render(papers=papers, solved=solved)


def answer_sheet(papers: list[Paper]) -> str:
    return _template("answers.html").render(papers=papers)
