import re

from chainrule.report.html import report_page
from chainrule.report.overview import ClassRow
from chainrule.result import ExerciseResult, Result, Results


def test_everyone_who_made_a_mistake_is_listed_under_their_own_message():
    told = {f"s{number:03}": "No `a`." if number <= 51 else f"No `b{number}`." for number in range(1, 56)}
    results = [
        Result(student=student, file="", status="graded", score=0, max_score=1, exercises=[answer])
        for student, message in told.items()
        for answer in [ExerciseResult(name="f", status="failed", score=0, max_score=1, mistake="name", message=message)]
    ]
    rows = [ClassRow(student, f"<Sim {student}>", "0/1", True, [], "", False) for student in told]
    page = report_page(Results(assignment="hw", cases="public", submissions=results), rows, [], [])
    section = page.partition('id="mistakes"')[2].partition("</section>")[0]
    shown = {
        student: f"No `{block.partition('<')[0]}`."
        for block in section.split("No <code>")[1:]
        for student in re.findall(r"&lt;Sim (s\d+)&gt;", block)
    }
    assert shown == told
