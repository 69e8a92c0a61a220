"""What goes into each kind of bundle."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from chainrule.bundles.public import public_files
from chainrule.bundles.wheel import Files, engine_wheel, zipped
from chainrule.course import Assignment, Course, Limits
from chainrule.course.choices import left_out, lesson_settings
from chainrule.course.settings import Settings
from chainrule.errors import UserError
from chainrule.grading.job import assignment_job
from chainrule.student.workspace import WORKSPACE
from chainrule.submission.find import files_of

_TEMPLATES = Path(__file__).with_name("templates")
# Of Gradescope's 768 MB, the grader and the worker's libraries take the rest.
GRADESCOPE_MEMORY_MB = 450
CLASSROOM50_BYTES = 10 << 20


@dataclass(frozen=True)
class Bundle:
    files: Files
    advice: str


def _template(name: str, **values: str) -> bytes:
    text = (_TEMPLATES / name).read_text(encoding="utf-8")
    for key, value in values.items():
        text = text.replace(f"@{key}@", value)
    return text.encode()


def _under(folder: str, files: Files) -> Files:
    return {f"{folder}/{name}": content for name, content in files.items()}


def _settings(limits: Limits) -> Files:
    """The course's own file stays at home, since its extensions name students."""
    return {"course.toml": f"[limits]\nseconds = {limits.seconds}\nmemory_mb = {limits.memory_mb}\n".encode()}


def _title(course: Course | None) -> str:
    return " ".join((course.settings if course else Settings()).title.split())


def _choices(course: Course, assignments: list[Assignment]) -> bytes:
    """The rest of a course.toml for these lessons. TOML reads JSON's strings and lists."""
    lines = [f"leave_out = {json.dumps(sorted(left_out(course)))}"]
    for assignment in assignments:
        chosen, section = lesson_settings(course, assignment.id), f"assignments.{json.dumps(assignment.id)}"
        lines.append(f"{section}.leave_out = {json.dumps(chosen.leave_out)}")
        lines += [f"{section}.points.{json.dumps(name)} = {points}" for name, points in chosen.points.items()]
    return "\n".join([*lines, ""]).encode()


def _kit(assignments: list[Assignment], course: Course | None) -> Files:
    kit = _settings(course.settings.limits if course else Limits())
    for assignment in assignments:
        kit |= _under(f"assignments/{assignment.id}", public_files(assignment, course))
    name, wheel = engine_wheel(kit)
    return {f"kit/{name}": wheel}


def _workspace(assignments: list[Assignment], course: Course | None) -> Files:
    files = _kit(assignments, course) | {"start.py": _template("start.py")}
    for assignment in assignments:
        cell = _template("find_kit.py", lesson=assignment.id, workspace=WORKSPACE.name).decode()
        files |= _under(assignment.id, public_files(assignment, course, cell))
    return files


def students(assignments: list[Assignment], course: Course | None) -> Bundle:
    first = assignments[0]
    readme = _template(
        "students.md", title=_title(course), lesson=first.id, notebook=first.notebook.name, workspace=WORKSPACE.name
    )
    files = _under(WORKSPACE.name, _workspace(assignments, course) | {"README.md": readme})
    return Bundle(files, "Give it to students. They unzip it and run: python3 start.py")


def github(assignments: list[Assignment], course: Course | None) -> Bundle:
    files = _workspace(assignments, course) | {
        "README.md": _template(
            "github.md", title=_title(course), lesson=assignments[0].id, notebook=assignments[0].notebook.name
        ),
        ".github/workflows/check.yml": _template("check.yml"),
        ".gitignore": b".venv/\n.ipynb_checkpoints/\n.pytest_cache/\n__pycache__/\n/junit.xml\n",
    }
    return Bundle(files, "Unzip it into a new repository, and make that a template. Its scores are advisory.")


def classroom50(assignments: list[Assignment], course: Course | None) -> Bundle:
    files = _kit(assignments, course) | {"autograder.py": _template("autograder.py")}
    if len(zipped(files)) > CLASSROOM50_BYTES:
        raise UserError(f"Classroom 50 fetches at most {CLASSROOM50_BYTES >> 20} MB. Bundle fewer assignments.")
    return Bundle(files, "Unzip it into CLASSROOM/autograders/ASSIGNMENT/. It is public, and its scores are advisory.")


def gradescope(assignments: list[Assignment], course: Course | None) -> Bundle:
    ids = [assignment.id for assignment in assignments]
    if course is None or not {source.id for source in course.sources()}.issuperset(ids):
        raise UserError("A Gradescope bundle needs the hidden cases. Run this in your clone, or give --course DIR.")
    points = sum(assignment_job(id, course).spec.max_score for id in ids)
    # Hidden cases draw on earlier solutions, and the other keys tell when work is for another assignment.
    paths = [*course.root.glob("solutions/*.py"), *course.root.glob("assignments/*/key.json")]
    paths += course.root.glob("assignments/*/test_*.py")
    for assignment in assignments:
        paths += [*files_of(course.root / "source" / assignment.id), *files_of(assignment.folder)]
    private = {path.relative_to(course.root).as_posix(): path.read_bytes() for path in paths}
    limits = course.settings.limits
    private |= _settings(Limits(limits.seconds, min(limits.memory_mb, GRADESCOPE_MEMORY_MB)))
    private["course.toml"] = _choices(course, assignments) + private["course.toml"]
    pins = course.root / "constraints.txt"
    files = _kit(assignments, course) | _under("course", private | {"seed.txt": course.seed().encode()})
    files |= {name: _template(name) for name in ("setup.sh", "run_autograder")}
    files["constraints.txt"] = pins.read_bytes() if pins.is_file() else b""
    advice = f"Upload it as the autograder, worth {points:g} points. Keep it private: it holds solutions and the seed."
    return Bundle(files, advice)


KINDS: dict[str, Callable[[list[Assignment], Course | None], Bundle]] = {
    kind.__name__: kind for kind in (students, github, classroom50, gradescope)
}
