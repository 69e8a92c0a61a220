"""What nbgrader_config.py plugs into nbgrader's own commands.

Each of nbgrader's converters makes its exporter once it has listed its work, and before it touches a file. That is
the one hook that can take work off the list, so the exporters here do that work themselves as they are made.
"""

import glob
import json
import shutil
import subprocess
import sys
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import msgspec
from nbconvert.exporters import HTMLExporter, NotebookExporter
from nbconvert.preprocessors import Preprocessor
from nbformat.v4 import new_markdown_cell
from nbgrader.exchange.default import ExchangeReleaseFeedback
from nbgrader.plugins import CsvExportPlugin

from chainrule.authoring.manifest import read_manifest
from chainrule.course import Course, Source
from chainrule.course.choices import left_out
from chainrule.errors import UserError
from chainrule.files import write_whole
from chainrule.gradebook.autograded import STAFF_ONLY, VERDICT, without_html
from chainrule.gradebook.cells.choices import taught_cells
from chainrule.gradebook.cells.source import Markers, SourceNotebook, cut, role_of
from chainrule.gradebook.database import write_gradebook
from chainrule.gradebook.patches import install, refuse
from chainrule.gradebook.sources import read_source_notebooks
from chainrule.grading.feedback import FeedbackWriter
from chainrule.grading.final import FinalGrade, GradeStatus
from chainrule.grading.pages import bears, grade_stamp, nbgrader_pages
from chainrule.grading.records import ResultsFolder
from chainrule.grading.sources import SUBMITTED
from chainrule.grading.terms import Terms
from chainrule.grading.views import current_grades
from chainrule.report.feedback import Feedback, feedback_parts
from chainrule.report.table import csv_text
from chainrule.submission.cells import read_cells
from chainrule.submission.find import files_of

_PLACES = ["source", "release", "submitted", "autograded", "feedback"]
_OPTIONS = ["root", "course_id", "db_url", "directory_structure", "student_id_exclude", "ignore"]

# nbgrader imports this module as it configures a converter, which is before it starts one.
install()


def _course_options(converter: Any) -> dict[str, Any]:
    """With whatever nbgrader's command line changed."""
    names = [*_OPTIONS, *(f"{place}_directory" for place in _PLACES)]
    return {"CourseDirectory": {name: getattr(converter.coursedir, name) for name in names}}


def _chainrule(converter: Any, *arguments: str) -> tuple[int, str]:
    """In a process of its own: formgrader's server lives long, and would remember a suite that has since changed."""
    command = [sys.executable, "-P", "-X", "utf8", "-m", "chainrule", *arguments, "--course", converter.coursedir.root]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8", check=False)
    return done.returncode, done.stdout.strip()


def _course(converter: Any) -> Course:
    return Course(Path(converter.coursedir.root), {**converter.config, **_course_options(converter)})


def _chosen(converter: Any, course: Course) -> dict[str, Path]:
    """The source folders that nbgrader's command line names."""
    folders = course.source_folders()
    return {name: folder for name, folder in folders.items() if Path(name).match(converter.coursedir.assignment_id)}


class GradeInstead(NotebookExporter):
    """`nbgrader autograde` is `chainrule grade`."""

    @staticmethod
    def needs_no_notebook(converter: Any) -> bool:
        return True

    def __init__(self, parent: Any, **options: Any) -> None:
        super().__init__(parent=parent, **options)
        coursedir, settings = parent.coursedir, _course_options(parent)
        course = Course(Path(coursedir.root), settings)
        arguments, failures = [f"--nbgrader={json.dumps(settings)}", *(["--force"] if parent.force else [])], []
        if coursedir.student_id != "*":  # That is nbgrader's default, and as --student it would undo every --drop.
            arguments.append(f"--student={coursedir.student_id}")
        for name in [name for name in _chosen(parent, course) if course.submitted(name)] or [coursedir.assignment_id]:
            status, text = _chainrule(parent, "grade", name, *arguments)
            if status:
                failures.append(text)
            else:
                parent.log.info("%s", text)
        if failures:
            refuse(parent, "\n".join(failures))


class BuildInstead(NotebookExporter):
    """For a lesson, `nbgrader generate_assignment` is `chainrule build`. Other assignments go nbgrader's way."""

    @staticmethod
    def needs_no_notebook(converter: Any) -> bool:
        folders = _chosen(converter, _course(converter)).values()
        return bool(folders) and all((folder / "exam.py").is_file() for folder in folders)

    def __init__(self, parent: Any, **options: Any) -> None:
        super().__init__(parent=parent, **options)
        course, listed = _course(parent), {Path(folder): folder for folder in parent.assignments}
        for name, folder in _chosen(parent, course).items():
            if listed and folder not in listed:
                continue
            try:
                if (source := Source(name, folder)).lesson.is_file():
                    del parent.assignments[listed[folder]]
                    if name in left_out(course):
                        parent.log.warning("%s is left out by course.toml.", name)
                        continue
                    notebooks = [self._build(course, source)]
                elif (folder / "exam.py").is_file():
                    raise UserError(f"{name} is an exam, whose source is never released. Use `chainrule exam`.")
                elif parent.force and parent.create_assignment:
                    # nbgrader refuses a new cell once there are submissions, unless the gradebook knows it already.
                    notebooks = read_source_notebooks(course, name, autotests=False)
                else:
                    continue
                if not parent.no_database:
                    write_gradebook(course, name, notebooks, [])
            except UserError as error:
                refuse(parent, error)

    def _build(self, course: Course, source: Source) -> SourceNotebook:
        converter, built = self.parent, course.released(source.id)
        status, text = _chainrule(converter, "build", source.id)
        if status and converter.force:
            status, text = _chainrule(converter, "build", source.id, "--force")
        if status:
            raise UserError(text)
        converter.log.info("%s", text)
        public = {course.root / name for name in read_manifest(source).files}
        release = course.folder("release", assignment=source.id)
        for path in files_of(built.folder):
            if path in public and release != built.folder:
                write_whole(release / path.relative_to(built.folder), path.read_bytes())
            elif path not in public and release == built.folder and converter.force:
                path.unlink()
        return SourceNotebook.lesson(source.stem, taught_cells(course, source), read_cells(built.notebook), ())


class HideTests(Preprocessor):
    """Keeps hidden tests, what they printed, and mark schemes out of `generate_feedback`'s pages."""

    enabled = True

    def preprocess_cell(self, cell: Any, resources: Any, index: int) -> tuple[Any, Any]:
        private = cell.metadata.get(STAFF_ONLY)
        if role_of(cell) and not cell.metadata.nbgrader.get("solution"):
            markers = Markers.of(Course(Path(), self.config).option)
            cell.source, hidden = cut(cut(cell.source, markers.scheme)[0], markers.hidden)
            private = private or hidden
        if private and cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if output.get("metadata", {}).get(VERDICT)]
        return cell, resources


def _final_pages(app: Any) -> dict[tuple[str, str], tuple[FinalGrade, Feedback] | None]:
    """By assignment and student, for what chainrule has graded. None for those who are held back."""
    course = _course(app)
    pages: dict[tuple[str, str], tuple[FinalGrade, Feedback] | None] = {}
    for name in _chosen(app, course):
        if not ResultsFolder(course.graded(name)).has_grades:
            continue
        grades = current_grades(course, name)
        writer = FeedbackWriter(Terms(course, name), grades.policy)
        graded = {grade.student: grade for grade in grades.students}
        for student in sorted(graded.keys() | grades.superseded):
            grade = graded.get(student)
            if grade and grade.score is not None and grade.record and grade.record.source in (SUBMITTED, None):
                pages[name, student] = grade, writer.feedback(grade)
                continue
            pages[name, student] = None
            if grade and fnmatchcase(student, app.coursedir.student_id or "*"):
                reason = grade.note if grade.score is None else "Graded from elsewhere. Use `chainrule feedback`."
                app.log.warning("%s of %s is held back. %s", name, student, reason)
    return pages


class FinalFeedback(HTMLExporter):
    """`generate_feedback` makes pages for final grades alone, with the exported scores, and renews outdated ones."""

    def __init__(self, parent: Any, **options: Any) -> None:
        super().__init__(parent=parent, **options)
        try:
            self._pages = _final_pages(parent)
        except UserError as error:
            refuse(parent, error)
        course, listed = _course(parent), {Path(folder): folder for folder in parent.assignments}
        for (name, student), final in self._pages.items():
            if (folder := listed.get(course.folder("autograded", student, name))) is None:
                continue
            pages = nbgrader_pages(course, student, name)
            if final is None:
                del parent.assignments[folder]
            if not (final and pages and all(bears(page, grade_stamp(*final)) for page in pages)):
                # As nbgrader does for work that was handed in again.
                shutil.rmtree(course.folder("feedback", student, name), ignore_errors=True)

    def _preprocess(self, notebook: Any, resources: Any) -> tuple[Any, Any]:
        notebook, resources = super()._preprocess(notebook, resources)
        about = resources["nbgrader"]
        if not (final := self._pages.get((about["assignment"], about["student"]))):
            return notebook, resources
        grade, feedback = final
        assert grade.record
        if grade.record.result.needs_human:
            del notebook.cells[0]  # The notice for staff, which can name a classmate.
        scores = {cell.id: grade.cells[cell.name] for cell in grade.record.cells if cell.notebook == about["notebook"]}
        for role in (cell.metadata.nbgrader for cell in notebook.cells if role_of(cell)):
            counted = scores.get(role.grade_id)
            if counted:
                role.score = counted.score
            role.comment = (counted and counted.comment) or grade.comments.get(role.grade_id) or role.get("comment")
        # The penalty is the whole assignment's, so of several notebooks none bears it.
        about["late_penalty"] = grade.penalty if len(scores) == len(grade.record.cells) else 0
        about["score"] = sum(counted.score or 0 for counted in scores.values()) - about["late_penalty"]
        head = next(feedback_parts(msgspec.structs.replace(feedback, about="", comments={}), markdown=True))
        notebook.cells.insert(0, new_markdown_cell(without_html(head)))
        resources["chainrule_stamp"] = grade_stamp(grade, feedback)
        return notebook, resources

    def from_notebook_node(self, *args: Any, **options: Any) -> tuple[str, Any]:
        page, resources = super().from_notebook_node(*args, **options)
        return page + resources.get("chainrule_stamp", ""), resources


class ReleaseFinalFeedback(ExchangeReleaseFeedback):
    """`release_feedback` passes over pages that are not final or are out of date, and work that it cannot return."""

    def copy_files(self) -> None:
        course, pattern = _course(self), self.coursedir.student_id or "*"
        try:
            finals = _final_pages(self)
        except UserError as error:
            self.fail(str(error))
        names = _chosen(self, course) or [self.coursedir.assignment_id]
        listed = [(name, student) for name in names for student in course.folders("feedback", name)]
        for name, student in listed:
            folder = course.folder("feedback", student, name)
            final, pages = finals.get((name, student)), nbgrader_pages(course, student, name)
            if not fnmatchcase(student, pattern) or (final is None and (name, student) in finals):
                continue
            if final and not (pages and all(bears(page, grade_stamp(*final)) for page in pages)):
                self.log.warning(
                    "%s of %s is held back. Its grade has changed: generate its feedback again.", name, student
                )
            elif not all((folder / file).is_file() for file in ("timestamp.txt", "submission_secret.txt")):
                self.log.warning("%s did not use `nbgrader submit`, so send them the page in %s.", student, folder)
            else:
                self.src_path = glob.escape(str(folder))
                super().copy_files()


class Export(CsvExportPlugin):
    """nbgrader's columns, quoted. The scores are `chainrule export`'s, with a blank for one that is not final."""

    def export(self, gradebook: Any) -> None:
        course = Course(Path(self.parent.coursedir.root), _course_options(self.parent))
        about = ["assignment", "duedate", "timestamp", "student_id", "last_name", "first_name", "email"]
        rows: list[list[object]] = [[*about, "raw_score", "late_submission_penalty", "score", "max_score"]]
        names, ids = set(map(str, self.assignment)), set(map(str, self.student))
        students = [student for student in gradebook.students if not ids or student.id in ids]
        for assignment in (listed for listed in gradebook.assignments if not names or listed.name in names):
            submissions = {submission.student_id: submission for submission in assignment.submissions}
            # An assignment that nbgrader itself has graded keeps nbgrader's scores.
            is_ours = ResultsFolder(course.graded(assignment.name)).has_grades
            grades = current_grades(course, assignment.name).students if is_ours else []
            finals = {grade.student: grade for grade in grades}
            for student in students:
                submission = submissions.get(student.id)
                earned, penalty = (submission.score, submission.late_submission_penalty) if submission else (0.0, 0.0)
                most = assignment.max_score
                if grade := finals.get(student.id):
                    earned, penalty, most = grade.earned, grade.penalty, grade.max_score
                    if grade.status is not GradeStatus.FINAL:
                        self.log.warning("%s of %s is not final. %s", assignment.name, student.id, grade.note)
                        earned = None
                elif is_ours and submission:
                    earned = None
                scores = [None] * 3 if earned is None else [earned, float(penalty), max(0.0, earned - penalty)]
                dates = [assignment.duedate, submission and submission.timestamp]
                person = [student.id, student.last_name, student.first_name, student.email]
                rows.append([assignment.name, *dates, *person, *scores, most])
        self.log.info("Exporting grades to %s", path := Path(self.to or "grades.csv"))
        write_whole(path, csv_text(rows))
