"""Everything that follows from one lesson, verified, and ready to be written or compared."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from chainrule.authoring import lesson, verify
from chainrule.authoring.adapt import adapted_notebook, adapted_suite, supplied_files
from chainrule.authoring.derived_cases import derive_cases
from chainrule.authoring.manifest import near
from chainrule.authoring.mistakes import load_mistakes
from chainrule.authoring.pytest_features import require_supported
from chainrule.authoring.slips import derive_slips
from chainrule.authoring.stubs import student_version
from chainrule.course import Course, Source
from chainrule.course.choices import lesson_settings
from chainrule.errors import UserError
from chainrule.gradebook.cells.items import lesson_items
from chainrule.gradebook.cells.lesson import handouts, lesson_source
from chainrule.judge.criteria import Criteria
from chainrule.notebooks import notebook_json
from chainrule.submission.cells import Cell, read_cells
from chainrule.submission.program import Program
from chainrule.submission.statement import global_of
from chainrule.submission.work import Work
from chainrule.suite.key import ExerciseKey, Key, dump_key, load_key
from chainrule.suite.load import Suite, load_suite
from chainrule.suite.reference import draw_entry, load_private, load_reference, load_solution


@dataclass(frozen=True)
class Generated:
    files: dict[Path, bytes]
    summary: str


def _still_proved(course: Course, source: Source, drawn: Key, solution: str) -> Key:
    """The entries of the last key whose answers have not changed, so long as no exercise's values have."""
    last = load_key(source.key)
    bare = ({name: ExerciseKey(entry.cases) for name, entry in key.items()} for key in (last, drawn))
    if not near(*(msgspec.json.decode(dump_key(key)) for key in bare)):
        return {}
    old, new = Program(read_cells(course.solution(source))), Program([Cell("code", solution, 0)])

    def code(program: Program, name: str) -> list[str]:
        return [statement.source for statement in program.reach(name)]

    return {name: entry for name, entry in last.items() if code(old, name) == code(new, name)}


def _verified_criteria(
    course: Course, source: Source, suite: Suite, solution: str, reuse: bool, progress: Callable[[str], object]
) -> tuple[Criteria, str]:
    module = load_solution(course, source, solution)
    exercises = suite.exercises
    for name, exercise in exercises.items():
        if exercise.file and not (source.private / exercise.file).is_file():
            raise UserError(f"{name}: there is no private/{exercise.file}. Run the lesson, and move its file there.")
        if not exercise.file and not hasattr(module, global_of(name)):
            raise UserError(f"{name}: no cell of the lesson defines it with SOLUTION markers.")
    reference = load_reference(source, exercises, module)
    formulas, mistakes = load_private(source, "formulas"), load_mistakes(source)
    if strays := {mistake.exercise for mistake in mistakes} - exercises.keys():
        raise UserError(f"private/mistakes.py names {min(strays)}, which the suite does not have.")
    criteria = Criteria(suite, {}, course.settings.limits, hidden={}, reference=reference)
    methods: list[str] = []
    for name, exercise in exercises.items():
        try:
            entry, fresh = (draw_entry(course, exercise, reference.answers[name], seed) for seed in ("public", "build"))
        except Exception as error:
            raise UserError(f"{name}: the solution fails, or its cases do. {type(error).__name__}: {error}") from error
        verify.verify_design(exercise, entry)
        entry = ExerciseKey(entry.cases + derive_cases(exercise, reference.answers[name], entry.cases))
        criteria.public[name], criteria.hidden = entry, {**(criteria.hidden or {}), name: fresh}
    proved = _still_proved(course, source, criteria.public, solution) if reuse else {}
    criteria.public |= proved
    for number, (name, exercise) in enumerate(exercises.items(), 1):
        if name in proved:
            continue
        progress(f"proving {name} ({number} of {len(exercises)})")
        entry = criteria.public[name]
        formula = formulas.get(name.replace(".", "_"))
        agreed, workings = verify.verify_formula(exercise, entry, formula) if formula else (set(), [])
        methods += agreed
        own = [mistake for mistake in mistakes if mistake.exercise == name]
        known = verify.fingerprint_mistakes(exercise, entry, own)
        slips = derive_slips(exercise, entry, exercises, module, solution)
        criteria.public[name] = replace(entry, mistakes=known, slips=slips, workings=workings)
    summary = (
        f"{methods.count('SymPy')} checked by SymPy "
        f"({methods.count('central differences')} gradients), {len(mistakes)} known mistakes"
    )
    if proved:
        summary = f"{len(proved)} unchanged and not proved again"
    return criteria, summary


def generate(
    course: Course, source: Source, from_notebook: bool, reuse: bool, progress: Callable[[str], object]
) -> Generated:
    """`from_notebook`: the .ipynb holds the latest edit. `reuse`: only the lesson changed, so old proofs may stand."""
    if not source.suite.is_file():
        raise UserError(f"there is no {source.suite.name} beside the lesson.")
    suite = load_suite(source.suite)
    require_supported(suite)
    notebook = lesson.normalised((lesson.read_notebook if from_notebook else lesson.read_script)(source), suite)
    settings = lesson_settings(course, source.id)
    stubs, handed_out = (student_version(version) for version in (notebook, adapted_notebook(notebook, settings)))
    verify.verify_stated(suite, lesson.program_of(stubs))
    solution = lesson.solution_text(source, notebook)
    criteria, summary = _verified_criteria(course, source, suite, solution, reuse, progress)
    cells, given = (lesson.program_of(version).cells for version in (notebook, stubs))
    criteria.items = lesson_items(suite, lesson_source(source, suite, cells, given))
    for test_cell in criteria.items[len(suite.tests) :]:
        if (id := test_cell.name) in suite.tests:
            raise UserError(f"a test cell has the id {id}, which is also an exercise's name. Give the cell another id.")
    solved = Work(
        source.notebook.name, lesson.program_of(notebook), source.private if source.private.is_dir() else None
    )
    progress("grading the solution and the stubs")
    verify.verify_marks(criteria, solved, Work(source.notebook.name, lesson.program_of(stubs)))

    released, key = course.released(source.id), dump_key(criteria.public)
    files = {released.folder / name: path.read_bytes() for name, path in handouts(source, suite).items()}
    files |= {source.key: key, course.solution(source): solution.encode()}
    files |= {source.notebook: notebook_json(notebook.cells), released.notebook: notebook_json(handed_out.cells)}
    kept = {name: entry for name, entry in criteria.public.items() if name not in settings.leave_out}
    files |= {released.key: dump_key(kept), released.suite: adapted_suite(suite, settings)}
    files |= (supplied := supplied_files(course, source, notebook))
    if from_notebook:
        files[source.lesson] = lesson.script_text(notebook, suite).encode()
    points = [
        settings.points.get(item.name, item.points) for item in criteria.items if item.name not in settings.leave_out
    ]
    exercises = f"{len(points)} exercise{'' if len(points) == 1 else 's'}"
    summary = f"{exercises}, {sum(points):g} point{'' if sum(points) == 1 else 's'}, {summary}"
    return Generated(files, ", ".join([summary, *(f"supplies part of {path.parent.name}" for path in supplied)]))
