"""The feedback pages and the class report. Each carries a digest of what it says, and is written when that changes."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

import msgspec

from chainrule.course import ENGINE, Course
from chainrule.files import digest, digest_files, write_whole
from chainrule.grading.feedback import FeedbackWriter
from chainrule.grading.final import ClassGrades, FinalGrade, GradeStatus, Policy, class_grades
from chainrule.grading.records import ResultsFolder
from chainrule.grading.sources import Sources
from chainrule.report.feedback import Feedback, out_of
from chainrule.report.overview import ClassRow
from chainrule.result import Results

STAMP = "<!-- chainrule "
QUIZ_SUFFIX = "-quiz"


@cache
def _layout() -> str:
    return digest_files(path for pattern in ("*.py", "*.html") for path in (ENGINE / "report").rglob(pattern))


def stamp_for(content: object) -> str:
    """The last line of a page that shows this."""
    return f"\n{STAMP}{digest([_layout(), msgspec.json.encode(content)])} -->\n"


def grade_stamp(grade: FinalGrade, feedback: Feedback) -> str:
    """For nbgrader's pages, which show the whole work, and no name."""
    return stamp_for([msgspec.structs.replace(feedback, about=""), grade.record and grade.record.work])


def bears(page: Path, stamp: str) -> bool:
    return page.is_file() and page.read_bytes().endswith(stamp.encode())


def nbgrader_pages(course: Course, student: str, assignment: str) -> list[Path]:
    """What `nbgrader generate_feedback` wrote: a page for each notebook."""
    feedback = course.folder("feedback", student, assignment)
    return [
        page
        for notebook in course.folder("autograded", student, assignment).glob("*.ipynb")
        if (page := feedback / f"{notebook.stem}.html").is_file()
    ]


def _remove_outdated(pages: list[Path], stamp: str) -> None:
    """Only those that our hook wrote, and can write again."""
    for page in pages:
        if not bears(page, stamp) and STAMP.encode() in page.read_bytes()[-len(stamp) :]:
            page.unlink()


def _row(grade: FinalGrade) -> ClassRow:
    unmarked = [name for name, cell in grade.cells.items() if cell.score is None]
    return ClassRow(
        student=grade.student,
        name=grade.name,
        grade=grade.status.value if grade.score is None else out_of(grade.score, grade.max_score),
        final=grade.score is not None,
        unmarked=unmarked if grade.status is GradeStatus.NEEDS_MARKING else [],
        held_back="" if grade.status in (GradeStatus.FINAL, GradeStatus.NEEDS_MARKING) else grade.note,
        dealt_with=grade.dealt_with,
    )


def _with_homework(rows: list[ClassRow], course: Course | None, assignment: str) -> list[ClassRow]:
    lesson = assignment.removesuffix(QUIZ_SUFFIX)
    if not course or lesson == assignment or not ResultsFolder(course.graded(lesson)).has_grades:
        return rows
    # A quiz is on the code alone, and is often graded before the written answers are marked.
    policy = Policy(autograded_only=True, late_penalty=False)
    homework = {grade.student: _row(grade).grade for grade in class_grades(course, lesson, policy, []).students}
    return [replace(row, homework=homework.get(row.student, "none")) for row in rows]


def write_pages(grades: ClassGrades, sources: Sources, results: Callable[[], Results]) -> None:
    """Call this with the results folder locked. `results` is slow, and is not needed if nothing has changed."""
    folder, course = sources.folder, sources.terms.course
    writer, stamps = FeedbackWriter(sources.terms, grades.policy), []
    for grade in grades.students:
        feedback = writer.feedback(grade)
        stamps += [stamp := stamp_for(feedback), grade.record.cache_key if grade.record else ""]
        if not bears(folder.page(grade.student), stamp):
            from chainrule.report.html import feedback_page

            if course and sources.is_class:
                _remove_outdated(nbgrader_pages(course, grade.student, grades.assignment), grade_stamp(grade, feedback))
            write_whole(folder.page(grade.student), feedback_page(feedback) + stamp)
    for student in grades.superseded:
        folder.page(student).unlink(missing_ok=True)
    rows, missing = list(map(_row, grades.students)), list(map(_row, grades.missing))
    rows = _with_homework(rows, course, grades.assignment)
    if not bears(folder.report, stamp := stamp_for([stamps, rows, missing, grades.notes])):
        from chainrule.report.html import report_page

        write_whole(folder.report, report_page(results(), rows, missing, grades.notes) + stamp)
