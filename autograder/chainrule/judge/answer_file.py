"""Marking an answer that is a file beside the work, such as a network's saved weights."""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from chainrule.diagnosis.evidence import Cause
from chainrule.judge import verdict
from chainrule.judge.criteria import Criteria
from chainrule.result import ExerciseResult, Flag
from chainrule.sandbox.session import Session
from chainrule.submission.find import content_digest, original_name, printable
from chainrule.submission.work import MAX_TRIED, Work
from chainrule.suite.declare import Exercise
from chainrule.trials import share_earned


def _copies(name: str, criteria: Criteria, work: Work) -> list[Path]:
    """The differing copies of a file. Without any, those that hold its name or have the work's. Never a link."""
    wanted, asked = Path(name.lower()), {exercise.file for exercise in criteria.suite.exercises.values()}
    files = [
        path
        for path in (work.folder.iterdir() if work.folder else ())
        if path.suffix.lower() == wanted.suffix and not path.name.startswith(".") and path.name not in asked - {name}
        if path.is_file() and not path.is_symlink() and printable(path.name) == path.name
    ]
    if any(path.name == name for path in files):
        copies = [path for path in files if original_name(path.stem) == original_name(wanted.stem)]
    else:
        copies = [path for path in files if wanted.stem in path.stem.lower() or path.stem == Path(work.file).stem]
    if len(copies) < 2:
        return copies
    distinct: dict[str, Path] = {}
    for path in sorted(copies, key=lambda path: (path.name != name, len(path.name), path.name)):
        distinct.setdefault(content_digest(path), path)
    return list(distinct.values())


def rival_files(criteria: Criteria, work: Work) -> Iterator[Flag]:
    for exercise in criteria.suite.exercises.values():
        if exercise.file and len(copies := _copies(exercise.file, criteria, work)) > 1:
            names = ", ".join(path.name for path in copies[:MAX_TRIED])
            text = f"{exercise.file} has {len(copies)} differing copies. The best of these counts: {names}."
            yield Flag("rival-copy", text)


def _score_copy(exercise: Exercise, criteria: Criteria, path: Path, session: Session) -> ExerciseResult:
    trials, _ = criteria.examine(exercise, session, hidden=False, file=path.name)
    wrong = next((trial.wrong for trial in sorted(trials, key=lambda trial: trial.minor) if trial.wrong), None)
    result = verdict.verdict(exercise, share_earned(trials), Cause(wrong.mistake, wrong.message) if wrong else None)
    renamed = [] if path.name == exercise.file else [f"{path.name} was used for {exercise.file}."]
    return replace(result, advice=[*(trial.remark for trial in trials if trial.remark), *renamed])


def score_file(exercise: Exercise, criteria: Criteria, work: Work, session: Session) -> ExerciseResult:
    assert exercise.file
    if not (copies := _copies(exercise.file, criteria, work)):
        result = verdict.not_started(exercise, f"There is no {exercise.file} beside your work. Hand in both together.")
        # Whoever did all the rest has most likely forgotten to attach it, which staff will want to know.
        forgotten = criteria.reference is not None and all(map(work.program.started, criteria.names))
        return replace(result, mistake="missing-file") if forgotten else result
    results = [_score_copy(exercise, criteria, path, session) for path in copies[:MAX_TRIED]]
    return max(results, key=lambda result: result.score)
