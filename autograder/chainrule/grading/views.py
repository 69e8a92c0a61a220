"""The files about a whole class, made from its records: results.json, grades.csv, the report, and the gradebook."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress

from msgspec.structs import replace

from chainrule.course import Course
from chainrule.errors import UserError
from chainrule.files import write_whole
from chainrule.gradebook.cells.restore import restore
from chainrule.gradebook.cells.source import SourceNotebook
from chainrule.grading.final import ClassGrades, Policy, grades_of, stored_records, unsettled
from chainrule.grading.matches import find_matches
from chainrule.grading.pages import write_pages
from chainrule.grading.records import Record, ResultsFolder
from chainrule.grading.sources import Sources
from chainrule.grading.terms import Terms
from chainrule.grading.traits import Trait, traits_of
from chainrule.lms.dates import read_stamp
from chainrule.lms.filing import read_receipt
from chainrule.lms.people import Person
from chainrule.report.table import scores_csv
from chainrule.result import Match, Result, Results
from chainrule.submission.cells import read_cells
from chainrule.submission.program import Program


def _as_it_stands(record: Record, sources: Sources) -> Result:
    if flag := sources.outdated(record):
        return replace(
            record.result, status="not_graded", score=None, message="Out of date.", flags=[flag], exercises=[]
        )
    return record.result


def reference_code(terms: Terms) -> dict[str, str]:
    """A lesson's solutions, by exercise."""
    if not (terms.course and terms.source):
        return {}
    program = Program(read_cells(terms.course.solution(terms.source)))
    return {cell.name: answer.source for cell in terms.cells if (answer := program.definition(cell.name))}


def _reference_traits(terms: Terms) -> list[Trait]:
    solved = {source: restore(source, [original.cell for original in source.cells]) for source in terms.notebooks}
    return traits_of(reference_code(terms), solved)


def class_matches(records: Iterable[Record], terms: Terms) -> dict[str, list[Match]]:
    """By student. A group's one hand-in is compared once, so its members never match each other."""
    groups: dict[tuple[str, str], list[Record]] = defaultdict(list)
    for record in records:
        student = record.result.student
        receipt = terms.course and read_receipt(terms.course.folder("submitted", student, terms.id))
        groups[(receipt.group, "") if receipt and receipt.group else ("", student)].append(record)
    first = {members[0].result.student: members for members in groups.values()}
    found = find_matches({student: members[0].traits for student, members in first.items()}, _reference_traits(terms))
    return {member.result.student: matches for student, matches in found.items() for member in first[student]}


def results_of(records: Iterable[Record], sources: Sources) -> Results:
    """The automatic results of a whole class. One that is out of date has no score."""
    listed = sorted(filter(sources.counts, records), key=lambda record: record.result.student)
    matches = class_matches(listed, sources.terms)
    results = [_as_it_stands(record, sources) for record in listed]
    return Results(
        assignment=sources.terms.id,
        cases="public" if any(record.cases == "public" for record in listed) else "public and hidden",
        submissions=[replace(result, matches=matches.get(result.student, [])) for result in results],
    )


def _write_results(results: Results, folder: ResultsFolder) -> Results:
    encoded = results.as_json()
    if not (folder.grades.exists() and folder.json.exists() and folder.json.read_bytes() == encoded):
        write_whole(folder.grades, scores_csv(results))
        folder.report.unlink(missing_ok=True)
        write_whole(folder.json, encoded)
    return results


def write_views(records: dict[str, Record], sources: Sources) -> tuple[Results, ClassGrades]:
    """After grading, with the results folder locked. A slip in course.toml must not cost the results."""
    results = _write_results(results_of(records.values(), sources), sources.folder)
    try:
        grades = grades_of(sources, records, Policy(), [])
    except UserError as error:
        grades = unsettled(sources, records, str(error))
    write_pages(grades, sources, lambda: results)
    return results, grades


def current_grades(
    course: Course, assignment: str, policy: Policy | None = None, roster: Sequence[Person] = ()
) -> ClassGrades:
    """The final grades. Whatever page said otherwise is written again."""
    with stored_records(course, assignment) as (sources, records):
        grades = grades_of(sources, records, policy or Policy(), list(roster))
        write_pages(grades, sources, lambda: _write_results(results_of(records.values(), sources), sources.folder))
    return grades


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
