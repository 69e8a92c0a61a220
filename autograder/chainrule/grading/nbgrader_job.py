"""Grading an nbgrader assignment: one that has notebooks with test cells, and no lesson."""

import os
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from chainrule.course import Course
from chainrule.errors import Unreadable, UserError
from chainrule.files import digest
from chainrule.gradebook.cells.restore import RestoredCell, recognise, restore, untouched
from chainrule.gradebook.cells.running import TIMED_OUT, modules_for
from chainrule.gradebook.cells.scoring import after_hidden, headline, score_cells, without_running
from chainrule.gradebook.cells.source import SourceNotebook
from chainrule.gradebook.sources import read_source_notebooks
from chainrule.grading.job import Examined, JobSpec
from chainrule.judge.scoring import summarise
from chainrule.result import ExerciseResult, Flag, Result
from chainrule.sandbox.process import Launcher
from chainrule.sandbox.rights import WideRights
from chainrule.submission.cells import MAX_FILE_BYTES
from chainrule.submission.find import Submission
from chainrule.submission.program import Program
from chainrule.submission.work import Work, best_copy, most_complete, open_all_work, unreadable_flags

# Errors that say more about the grader's confinement or its packages than about the code.
_OBSTACLES = {"ModuleNotFoundError", "ImportError", "PermissionError", "FileNotFoundError", "OSError", "URLError"}
_OBSTACLES |= {"ConnectionError", "MemoryError", TIMED_OUT}


def _fitted(notebook: SourceNotebook, work: Work) -> Work:
    """The work, with the source's roles that it has, and the answers in it that were worked on."""
    cells = work.program.cells
    found = {original: cells[index] for original, index in recognise(notebook, cells).items() if original.id}
    answers = {
        original.id: cell.source
        for original, cell in found.items()
        if original.solution and not untouched(original, cell)
    }
    return replace(work, answers=answers, questions=len(found))


def _pair_up(notebooks: list[SourceNotebook], works: list[Work]) -> dict[SourceNotebook, Work]:
    """Each notebook's most complete copy. Content says which notebook a file is a copy of."""
    copies = defaultdict(list)
    for work in works:
        fits = {notebook: _fitted(notebook, work) for notebook in notebooks}
        namesake = next((notebook for notebook in notebooks if notebook.name == Path(work.file).stem), None)
        best = max(notebooks, key=lambda notebook: fits[notebook].questions)
        # Notebooks can share grade ids, so a file that has most of its namesake's cells is that one.
        if namesake and 2 * fits[namesake].questions >= len(namesake.roles):
            best = namesake
        given = {original.given for original in best.cells}
        if fits[best].questions or (best is namesake and any(cell.source in given for cell in work.program.cells)):
            copies[best].append(fits[best])
    return {notebook: most_complete(found, notebook.name) for notebook, found in copies.items()}


def _replaced_modules(work: Work, data: dict[Path, Path], release: Path) -> Iterator[Flag]:
    """As in nbgrader, the source's files replace the student's, which hides whatever they did to a module."""
    for name, source in data.items():
        if name.suffix == ".py" and work.folder and (own := work.folder / name).is_file() and not own.is_symlink():
            given = [path.read_bytes().splitlines() for path in (source, release / name) if path.is_file()]
            if own.stat().st_size > MAX_FILE_BYTES or own.read_bytes().splitlines() not in given:
                text = f"{name.as_posix()} was edited, but the tests ran with the instructor's copy in its place."
                yield Flag("replaced-module", text)


@dataclass(frozen=True)
class NbgraderJob:
    spec: JobSpec
    templates: list[SourceNotebook]
    source: Path
    release: Path
    _unfair: dict[SourceNotebook, dict[str, str]] = field(default_factory=dict)

    @cached_property
    def _handed_out(self) -> set[str]:
        """The instructor's modules, which may define what a question asks for. A notebook's own script is none."""
        modules = {path.name for path in self.source.rglob("*.py")}
        return modules - {f"{notebook.name}.py" for notebook in self.templates}

    def _unfair_tests(self, notebook: SourceNotebook, launcher: Launcher) -> dict[str, str]:
        """The tests that the instructor's own solution cannot pass in a worker, and why."""
        if notebook not in self._unfair:
            solved = restore(notebook, [original.cell for original in notebook.cells])
            score_cells(notebook, solved, self.source, launcher, self.spec.limits.seconds)
            obstacle, unfair, private = "", {}, after_hidden(solved)
            for cell in solved:
                if (ran := cell.executed) and ran.fault and ran.fault.kind in _OBSTACLES:
                    obstacle = ran.fault.kind if cell in private else headline(ran.fault)
                if cell.verdict and cell.verdict.status == "not_graded":
                    unfair[cell.verdict.name] = "The sandbox refused it something."
                elif obstacle and cell.verdict and cell.verdict.status == "failed":
                    unfair[cell.verdict.name] = obstacle
            self._unfair[notebook] = unfair
        return self._unfair[notebook]

    def _score(
        self, notebook: SourceNotebook, cells: list[RestoredCell], work: Work, launcher: Launcher
    ) -> list[ExerciseResult]:
        results = score_cells(notebook, cells, work.folder, launcher, self.spec.limits.seconds)
        for result in results:
            if result.status == "failed" and (cause := self._unfair_tests(notebook, launcher).get(result.name)):
                result.status, result.score, result.mistake = "not_graded", 0.0, None
                result.message = f"Not graded, because the instructor's solution fails it in the grader too. {cause}"
        return results

    def _examine_notebook(
        self, notebook: SourceNotebook, work: Work, launcher: Launcher
    ) -> tuple[list[RestoredCell], Result]:
        restored = {}

        def grade(copy: Work) -> Result:
            cells = restored[copy.file] = restore(notebook, copy.program.cells)
            copy = replace(copy, flags=tuple(_replaced_modules(copy, notebook.data, self.release)))
            return summarise("", copy, self._score(notebook, cells, copy, launcher))

        best, result = best_copy(work, grade)
        return restored[best.file], result

    def examine(self, submission: Submission, launcher: Launcher) -> Examined:
        with ExitStack() as stack:
            works, problems = open_all_work(submission, stack)
            works = [work for work in works if Path(work.file).name not in self._handed_out]
            chosen = _pair_up(self.templates, works)
            # A blank copy beside a file that cannot be read says nothing about what the student did.
            chosen = {notebook: work for notebook, work in chosen.items() if not problems or work.answers}
            strays = [f"{work.file} has none of this assignment's cells." for work in works]
            if not chosen:
                raise Unreadable(" ".join((problems or strays or ["No notebook was handed in."])[:3]))
            notebooks, files, exercises, flags = {}, [], [], []
            for notebook in self.templates:
                if work := chosen.get(notebook):
                    notebooks[notebook], result = self._examine_notebook(notebook, work, launcher)
                    files.append(result.file)
                    exercises += result.exercises
                    flags += result.flags
                elif problems:
                    exercises += without_running(notebook, "not_graded", " ".join(problems[:3]))
                else:
                    flags.append(Flag("missing-notebook", f"{notebook.name}.ipynb was not handed in."))
                    notebooks[notebook] = restore(notebook, [])
                    exercises += without_running(notebook, "not_started", flags[-1].text)
        if len(notebooks) == len(self.templates):
            flags += unreadable_flags(problems)
        result = summarise(submission.student, Work(", ".join(files), Program([])), exercises)
        result.flags = list(dict.fromkeys(flags))
        if len(notebooks) < len(self.templates):
            result.status, result.score, result.message = "unreadable", None, " ".join(problems[:3])
        return Examined(result, notebooks)


def _rights(course: Course, assignment: str) -> WideRights:
    settings, root = course.settings.sandbox, course.nbgrader_root
    shared = [Path(os.path.normpath(course.root / Path(name).expanduser())) for name in settings.readable]
    private = [course.folder(step) for step in ("source", "submitted", "autograded", "feedback")]
    private += [course.graded(), course.seed_file.parent, course.root / "solutions", course.root / "rubrics"]
    for path in shared:
        if not path.exists():
            raise UserError(f"course.toml names {path} as readable, but there is no such folder.")
        for secret in (secret.resolve() for secret in private):
            if secret.is_relative_to(path.resolve()) or path.resolve().is_relative_to(secret):
                raise UserError(f"course.toml names {path} as readable, but students must not read {secret}.")
    return WideRights(
        workplace=os.path.normpath(course.folder("autograded", "student", assignment)),
        neighbours=tuple(sorted(map(str, {*root.iterdir(), *shared}))),
        readable=tuple(map(str, shared)),
        scratch_mb=settings.scratch_mb,
    )


def _shared_files(rights: WideRights) -> Iterator[str]:
    """They can be too large to read on each run, so their sizes stand for them."""
    for folder in map(Path, rights.readable):
        for path in sorted(folder.rglob("*")) if folder.is_dir() else [folder]:
            yield f"{path} {path.stat().st_size if path.is_file() else ''}"


def nbgrader_job(course: Course, assignment: str) -> NbgraderJob:
    notebooks = read_source_notebooks(course, assignment)
    # Installing a package can change a grade.
    folders = (Path(entry) for entry in sys.path if entry.endswith("-packages"))
    packages = sorted(path.name for folder in folders for path in folder.glob("*-info"))
    source = course.folder("source", assignment=assignment)
    rights = _rights(course, assignment)
    sandbox = [*_shared_files(rights), str(rights.scratch_mb)]
    spec = JobSpec(
        max_score=round(sum(original.points for notebook in notebooks for original in notebook.tests), 6),
        cases="public and hidden",
        cache_key=digest([*(notebook.digest for notebook in notebooks), *packages, *sandbox]),
        limits=course.cell_limits,
        secrets=(*course.secrets, course.nbgrader_root, source),
        modules=modules_for(notebooks),
        rights=rights,
    )
    return NbgraderJob(spec, notebooks, source, course.folder("release", assignment=assignment))
