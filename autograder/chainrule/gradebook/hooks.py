"""What nbgrader_config.py plugs into nbgrader's own commands.

Each of nbgrader's converters makes its exporter once it has listed its work, and before it touches a file. That is
the one hook that can take work off the list, so the exporters here do that work themselves as they are made.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from nbconvert.exporters import NotebookExporter
from nbconvert.preprocessors import Preprocessor
from nbgrader.converters import NbGraderException
from nbgrader.plugins import CsvExportPlugin

from chainrule.authoring.manifest import read_manifest
from chainrule.course import Course, Source
from chainrule.errors import UserError
from chainrule.files import write_whole
from chainrule.gradebook.autograded import VERDICT
from chainrule.gradebook.cells.source import Markers, SourceNotebook, cut, role_of
from chainrule.gradebook.database import write_gradebook
from chainrule.gradebook.sources import read_source_notebooks
from chainrule.grading.final import GradeStatus, Policy, class_grades
from chainrule.report.table import csv_text
from chainrule.submission.cells import read_cells
from chainrule.submission.find import files_of

_PLACES = ["source", "release", "submitted", "autograded"]
_OPTIONS = ["root", "course_id", "db_url", "directory_structure", "student_id_exclude", "ignore"]


def _course_options(converter: Any) -> dict[str, Any]:
    """With whatever nbgrader's command line changed."""
    names = [*_OPTIONS, *(f"{place}_directory" for place in _PLACES)]
    return {"CourseDirectory": {name: getattr(converter.coursedir, name) for name in names}}


def _chainrule(converter: Any, *arguments: str) -> tuple[int, str]:
    """In a process of its own: formgrader's server lives long, and would remember a suite that has since changed."""
    command = [sys.executable, "-P", "-X", "utf8", "-m", "chainrule", *arguments, "--course", converter.coursedir.root]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8", check=False)
    return done.returncode, done.stdout.strip()


def _fail(converter: Any, message: object) -> None:
    converter.log.error("%s", message)
    raise NbGraderException(str(message))


class GradeInstead(NotebookExporter):
    """`nbgrader autograde` is `chainrule grade`."""

    def __init__(self, parent: Any, **options: Any) -> None:
        super().__init__(parent=parent, **options)
        coursedir, settings = parent.coursedir, _course_options(parent)
        course = Course(Path(coursedir.root), settings)
        parent.assignments.clear()
        names = [name for name in course.source_folders() if Path(name).match(coursedir.assignment_id)]
        failures = []
        for name in [name for name in names if course.submitted(name)] or [coursedir.assignment_id]:
            arguments = [name, f"--student={coursedir.student_id}", f"--nbgrader={json.dumps(settings)}"]
            status, text = _chainrule(parent, "grade", *arguments, *(["--force"] if parent.force else []))
            if status:
                failures.append(text)
            else:
                parent.log.info("%s", text)
        if failures:
            _fail(parent, "\n".join(failures))


class BuildInstead(NotebookExporter):
    """For a lesson, `nbgrader generate_assignment` is `chainrule build`. Other assignments go nbgrader's way."""

    def __init__(self, parent: Any, **options: Any) -> None:
        super().__init__(parent=parent, **options)
        course = Course(Path(parent.coursedir.root), {**parent.config, **_course_options(parent)})
        listed = {Path(folder): folder for folder in parent.assignments}
        for name, folder in course.source_folders().items():
            if folder not in listed:
                continue
            try:
                if (source := Source(name, folder)).lesson.is_file():
                    del parent.assignments[listed[folder]]
                    templates = [self._build(course, source)]
                elif (folder / "exam.py").is_file():
                    raise UserError(f"{name} is an exam, whose source is never released. Use `chainrule exam`.")
                elif parent.force and parent.create_assignment:
                    # nbgrader refuses a new cell once there are submissions, unless the gradebook knows it already.
                    templates = read_source_notebooks(course, name, autotests=False)
                else:
                    continue
                if not parent.no_database:
                    write_gradebook(course, name, templates, [])
            except UserError as error:
                _fail(parent, error)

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
        return SourceNotebook.lesson(source.stem, read_cells(source.notebook), read_cells(built.notebook), ())


class HideTests(Preprocessor):
    """Keeps hidden tests, what they printed, and mark schemes out of `generate_feedback`'s pages."""

    enabled = True

    def preprocess_cell(self, cell: Any, resources: Any, index: int) -> tuple[Any, Any]:
        if role_of(cell) and not cell.metadata.nbgrader.get("solution"):
            markers = Markers.of(Course(Path(), self.config).option)
            cell.source, hidden = cut(cut(cell.source, markers.scheme)[0], markers.hidden)
            if hidden and cell.cell_type == "code":
                cell.outputs = [output for output in cell.outputs if output.get("metadata", {}).get(VERDICT)]
        return cell, resources


class Export(CsvExportPlugin):
    """nbgrader's columns, quoted. The scores are `chainrule export`'s, with a blank for work that has none."""

    def export(self, gradebook: Any) -> None:
        course = Course(Path(self.parent.coursedir.root), _course_options(self.parent))
        about = ["assignment", "duedate", "timestamp", "student_id", "last_name", "first_name", "email"]
        rows: list[list[object]] = [[*about, "raw_score", "late_submission_penalty", "score", "max_score"]]
        names, ids = set(map(str, self.assignment)), set(map(str, self.student))
        students = [student for student in gradebook.students if not ids or student.id in ids]
        for assignment in (listed for listed in gradebook.assignments if not names or listed.name in names):
            submissions = {submission.student_id: submission for submission in assignment.submissions}
            # An assignment that nbgrader itself has graded keeps nbgrader's scores.
            is_ours = course.graded(assignment.name).exists()
            grades = class_grades(course, assignment.name, Policy(), []).students if is_ours else []
            finals = {grade.student: grade for grade in grades}
            for student in students:
                submission = submissions.get(student.id)
                earned, penalty = (submission.score, submission.late_submission_penalty) if submission else (0.0, 0.0)
                most = assignment.max_score
                if grade := finals.get(student.id):
                    earned, penalty, most = grade.earned, grade.penalty, grade.max_score
                    if grade.status is not GradeStatus.FINAL:
                        self.log.warning("%s of %s is not final. %s", assignment.name, student.id, grade.note)
                    if grade.status not in (GradeStatus.FINAL, GradeStatus.NEEDS_MARKING):
                        earned = None
                elif is_ours and submission:
                    earned = None
                scores = [None] * 3 if earned is None else [earned, float(penalty), max(0.0, earned - penalty)]
                dates = [assignment.duedate, submission and submission.timestamp]
                person = [student.id, student.last_name, student.first_name, student.email]
                rows.append([assignment.name, *dates, *person, *scores, most])
        self.log.info("Exporting grades to %s", path := Path(self.to or "grades.csv"))
        write_whole(path, csv_text(rows))
