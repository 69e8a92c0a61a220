"""Grading an ordinary nbgrader assignment: one that has notebooks with test cells, and no lesson."""

import sys
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

from chainrule.course import Course, Limits
from chainrule.errors import Unreadable
from chainrule.files import digest
from chainrule.gradebook.cells.restore import RestoredCell, recognise, restore, untouched
from chainrule.gradebook.cells.running import TIMED_OUT, modules_for
from chainrule.gradebook.cells.scoring import headline, score_cells, without_running
from chainrule.gradebook.cells.source import SourceNotebook
from chainrule.gradebook.sources import read_source_notebooks
from chainrule.grading.job import Examined, JobSpec
from chainrule.judge.scoring import summarise
from chainrule.result import ExerciseResult, Flag, Result
from chainrule.sandbox.process import Launcher
from chainrule.submission.find import Submission
from chainrule.submission.program import Program
from chainrule.submission.work import Work, open_all_work

_SECONDS, _MEMORY_MB = 30, 4096
# Errors that say more about the grader's confinement or its packages than about the code.
_OBSTACLES = {"ModuleNotFoundError", "ImportError", "PermissionError", "FileNotFoundError", "OSError", "URLError"}
_OBSTACLES |= {"ConnectionError", "MemoryError", TIMED_OUT}


def _fit(template: SourceNotebook, work: Work) -> tuple[int, int]:
    """How many of the template's roles a file has, and how many of its answers were worked on."""
    cells = work.program.cells
    found = {slot: cells[index] for slot, index in recognise(template, cells).items() if slot.id}
    return len(found), sum(slot.solution and not untouched(slot, cell) for slot, cell in found.items())


def _pair_up(templates: list[SourceNotebook], works: list[Work]) -> dict[SourceNotebook, Work]:
    """Each notebook's file, by content. Among copies the most complete one counts, and then the rightly named one."""
    ranked: dict[SourceNotebook, list[tuple[tuple[int, bool, float], Work]]] = {template: [] for template in templates}
    for work in works:
        fits = {each: (*_fit(each, work), Path(work.file).stem == each.name) for each in templates}
        # Notebooks can share grade ids, so a file that has most of its namesake's cells is that one.
        best = max(fits, key=lambda each: (fits[each][2] and 2 * fits[each][0] >= len(each.roles), fits[each][0]))
        found, answered, named = fits[best]
        given = {slot.given for slot in best.slots}
        if found or (named and any(cell.source in given for cell in work.program.cells)):
            ranked[best].append(((answered, named, work.modified), work))
    chosen = {}
    for template, candidates in ranked.items():
        if candidates:
            work = max(candidates, key=lambda pair: pair[0])[1]
            texts = [cell.source for cell in work.program.cells]
            rivals = [e.file for rank, e in candidates if rank[0] and [c.source for c in e.program.cells] != texts]
            flags = (
                (Flag("rival-copy", f"{work.file} was graded, but {' and '.join(rivals[:3])} has other answers."),)
                if rivals
                else ()
            )
            chosen[template] = replace(work, flags=flags)
    return chosen


@dataclass(frozen=True)
class NbgraderJob:
    spec: JobSpec
    templates: list[SourceNotebook]
    source: Path
    _unfair: dict[SourceNotebook, dict[str, str]] = field(default_factory=dict)

    def _unfair_tests(self, template: SourceNotebook, launcher: Launcher) -> dict[str, str]:
        """The tests that the instructor's own solution cannot pass in a worker, and why."""
        if template not in self._unfair:
            solved = restore(template, [slot.cell for slot in template.slots])
            score_cells(template, solved, self.source, launcher, self.spec.limits.seconds)
            obstacle, unfair = "", {}
            for cell in solved:
                if (ran := cell.executed) and ran.fault and ran.fault.kind in _OBSTACLES:
                    obstacle = ran.fault.kind if cell.slot and cell.slot.hidden else headline(ran.fault)
                elif ran and ran.refused:
                    obstacle = obstacle or "Shell commands are not run."
                if obstacle and cell.verdict and cell.verdict.status == "failed":
                    unfair[cell.verdict.name] = obstacle
            self._unfair[template] = unfair
        return self._unfair[template]

    def _score(
        self, template: SourceNotebook, cells: list[RestoredCell], work: Work, launcher: Launcher
    ) -> list[ExerciseResult]:
        results = score_cells(template, cells, work.folder, launcher, self.spec.limits.seconds)
        for result in results:
            if result.status == "failed" and (cause := self._unfair_tests(template, launcher).get(result.name)):
                result.status, result.score, result.mistake = "not_graded", 0.0, None
                result.message = f"Not graded, because the instructor's solution fails it in the grader too. {cause}"
        return results

    def examine(self, submission: Submission, launcher: Launcher) -> Examined:
        with ExitStack() as stack:
            works, problems = open_all_work(submission, stack)
            chosen = _pair_up(self.templates, works)
            # A blank copy beside a file that cannot be read says nothing about what the student did.
            chosen = {each: work for each, work in chosen.items() if not problems or _fit(each, work)[1]}
            strays = [f"{work.file} has none of this assignment's cells." for work in works]
            if not chosen:
                raise Unreadable(" ".join((problems or strays or ["No notebook was handed in."])[:3]))
            notebooks, exercises, flags = {}, [], [flag for work in chosen.values() for flag in work.flags]
            for template in self.templates:
                if work := chosen.get(template):
                    notebooks[template] = restore(template, work.program.cells)
                    exercises += self._score(template, notebooks[template], work, launcher)
                elif problems:
                    exercises += without_running(template, "not_graded", " ".join(problems[:3]))
                else:
                    flags.append(Flag("missing-notebook", f"{template.name}.ipynb was not handed in."))
                    notebooks[template] = restore(template, [])
                    exercises += without_running(template, "not_started", flags[-1].text)
        files = ", ".join(work.file for work in chosen.values())
        flags += [
            Flag("unreadable-file", f"Also handed in: {each}")
            for each in problems[:3]
            if len(notebooks) == len(self.templates)
        ]
        result = summarise(submission.student, Work(files, Program([]), flags=tuple(flags)), exercises)
        if len(notebooks) < len(self.templates):
            result.status, result.score, result.message = "unreadable", None, " ".join(problems[:3])
        return Examined(result, notebooks)

    def grade(self, submission: Submission, launcher: Launcher) -> Result:
        return self.examine(submission, launcher).result


def nbgrader_job(course: Course, assignment: str) -> NbgraderJob:
    templates = read_source_notebooks(course, assignment)
    seconds = course.option("Execute.timeout", course.option("ExecutePreprocessor.timeout", _SECONDS))
    memory = course.settings.limits.memory_mb if course.has_settings else _MEMORY_MB
    limits = Limits(seconds if seconds and seconds > 0 else float("inf"), memory)
    # Installing a package can change a grade, and it changes its folder's date.
    packages = [
        str(Path(each).stat().st_mtime_ns) for each in sys.path if each.endswith("-packages") and Path(each).is_dir()
    ]
    source = course.folder("source", assignment=assignment)
    inputs = [repr(limits), *(each.digest for each in templates)]
    spec = JobSpec(
        id=assignment,
        max_score=round(sum(slot.points for template in templates for slot in template.tests), 6),
        cases="public and hidden",
        digest=digest([*inputs, *packages]),
        limits=limits,
        secrets=(*course.secrets, course.nbgrader_root, source, *filter(None, [course.db_file])),
        modules=modules_for(templates),
    )
    return NbgraderJob(spec, templates, source)
