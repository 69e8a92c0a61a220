"""Marking an answer that is a file beside the work, such as a network's saved weights."""

from pathlib import Path

from msgspec.structs import replace

from chainrule.diagnosis.evidence import Cause
from chainrule.judge import verdict
from chainrule.judge.criteria import Criteria
from chainrule.result import ExerciseResult
from chainrule.sandbox.session import Session
from chainrule.submission.find import printable
from chainrule.submission.work import Work
from chainrule.suite.declare import Exercise
from chainrule.trials import share_earned


def _find(folder: Path, name: str, work: str) -> Path | None:
    """The file of that name, or else the newest copy that was renamed, perhaps after the work. Never a link."""
    wanted = Path(name.lower())
    copies = [
        path
        for path in folder.iterdir()
        if wanted.stem in path.stem.lower() or path.stem == Path(work).stem
        if path.suffix.lower() == wanted.suffix and not path.name.startswith(".")
        if path.is_file() and not path.is_symlink() and printable(path.name) == path.name
    ]
    return max(copies, key=lambda path: (path.name == name, path.stat().st_mtime, path.name), default=None)


def score_file(exercise: Exercise, criteria: Criteria, work: Work, session: Session) -> ExerciseResult:
    assert exercise.file
    if not (work.folder and (path := _find(work.folder, exercise.file, work.file))):
        result = verdict.not_started(exercise, f"There is no {exercise.file} beside your work. Hand in both together.")
        # Whoever did all the rest has most likely forgotten to attach it, which staff will want to know.
        forgotten = criteria.reference is not None and all(map(work.program.started, criteria.names))
        return replace(result, mistake="missing-file") if forgotten else result
    trials, _ = criteria.examine(exercise, session, hidden=False, file=path.name)
    wrong = next((trial.wrong for trial in sorted(trials, key=lambda trial: trial.minor) if trial.wrong), None)
    result = verdict.verdict(exercise, share_earned(trials), Cause(wrong.mistake, wrong.message) if wrong else None)
    renamed = [] if path.name == exercise.file else [f"There is no {exercise.file}, so {path.name} was used."]
    return replace(result, advice=[*(trial.remark for trial in trials if trial.remark), *renamed])
