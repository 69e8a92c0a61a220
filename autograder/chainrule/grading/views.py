"""The files about a whole class, made from its records: results.json, grades.csv, the report, and the gradebook."""

from collections.abc import Iterable
from contextlib import suppress

from msgspec.structs import replace

from chainrule.course import Course
from chainrule.errors import UserError
from chainrule.files import write_whole
from chainrule.gradebook.cells.source import SourceNotebook
from chainrule.grading.records import Record
from chainrule.grading.sources import Sources
from chainrule.lms.dates import read_stamp
from chainrule.report.table import scores_csv
from chainrule.result import Result, Results


def _as_it_stands(record: Record, sources: Sources) -> Result:
    if flag := sources.outdated(record):
        return replace(
            record.result, status="not_graded", score=None, message="Out of date.", flags=[flag], exercises=[]
        )
    return record.result


def results_of(records: Iterable[Record], sources: Sources) -> Results:
    """The automatic results. One that is out of date has no score."""
    listed = sorted((record for record in records if not record.dropped), key=lambda record: record.result.student)
    return Results(
        assignment=sources.terms.id,
        cases="public" if any(record.cases == "public" for record in listed) else "public and hidden",
        submissions=[_as_it_stands(record, sources) for record in listed],
    )


def write_class_views(records: Iterable[Record], sources: Sources) -> None:
    results, folder = results_of(records, sources), sources.folder
    encoded = results.as_json()
    if (
        all(path.exists() for path in (folder.json, folder.report, folder.grades))
        and folder.json.read_bytes() == encoded
    ):
        return
    from chainrule.report.html import report_page

    write_whole(folder.grades, scores_csv(results))
    write_whole(folder.report, report_page(results))
    write_whole(folder.json, encoded)


def update_gradebook(
    course: Course, assignment: str, notebooks: list[SourceNotebook], records: list[Record], drop_marks: bool = False
) -> None:
    """Show these records to formgrader. What people have entered there stays."""
    from chainrule.gradebook.database import Filed, write_gradebook

    filed = []
    for record in records:
        handed_in = None
        with suppress(UserError):  # The final grade says what is wrong with it.
            folder = course.folder("submitted", record.result.student, assignment)
            handed_in = read_stamp(folder / "timestamp.txt", course.zone)
        filed.append(Filed(record.result, handed_in and handed_in.replace(tzinfo=None), record.answer_digests()))
    write_gradebook(course, assignment, notebooks, filed, drop_marks)
    if course.has_late_plugin:
        from chainrule.gradebook.late import assign_late_penalties

        assign_late_penalties(course, assignment, [record.result.student for record in records])
