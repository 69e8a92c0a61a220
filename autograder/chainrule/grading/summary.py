"""What an instructor reads while a class is graded, and afterwards."""

import sys
from collections.abc import Iterable, Iterator
from statistics import mean, median

from chainrule.grading.final import ClassGrades, GradeStatus
from chainrule.grading.records import Record, ResultsFolder
from chainrule.grading.sources import Sources
from chainrule.report.terminal import inert
from chainrule.result import Results

_LISTED = 30


def with_progress(records: Iterable[Record], total: int) -> Iterable[Record]:
    if not sys.stderr.isatty():
        return records
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # No thread, since the graders are forked after this.
    return tqdm(records, total=total, unit=" submissions", leave=False)


def some_of(students: list[str]) -> str:
    return ", ".join(students[:8]) + (f" and {len(students) - 8} more" if len(students) > 8 else "")


def class_changes(before: dict[str, Record], graded: list[Record], sources: Sources, source: str) -> Iterator[str]:
    """How a run bears on the students who were graded earlier."""
    now = {record.result.student for record in graded}
    kept = {student: record for student, record in before.items() if student not in now and sources.counts(record)}
    if kept:
        yield f"This adds to the {len(kept)} graded before, who are kept: the class is now {len(kept) + len(now)}."
    if moved := sorted(student for student in now & before.keys() if before[student].source not in (source, None)):
        yield f"The work in {source} now counts, in place of work that was graded from elsewhere, for {some_of(moved)}."
    own = [student for student, record in kept.items() if record.source == source]
    if gone := [student for student in own if student not in sources.digests(source)]:
        yield f"No longer in {source}: {some_of(gone)}. To take a student out of the results, use --drop ID."
    if outdated := [student for student, record in kept.items() if sources.outdated(record)]:
        yield f"Out of date until their work is graded again: {some_of(outdated)}."


def still_to_do(grades: ClassGrades, can_mark: bool) -> Iterator[str]:
    if waiting := sum(grade.status is GradeStatus.NEEDS_MARKING for grade in grades.students):
        advice = f" {waiting} {'waits' if waiting == 1 else 'wait'} for `chainrule mark {grades.assignment}`."
        yield f"That is without the written answers.{advice if can_mark else ''}"
    if grades.fault:
        yield grades.fault


def summary_text(results: Results, folder: ResultsFolder, remarks: Iterable[str] = ()) -> str:
    everyone = results.submissions
    scores = [result.score for result in everyone if result.score is not None]
    lines = [f"{results.assignment}: graded {len(scores)} of {len(everyone)} on {results.cases} cases."]
    if results.cases == "public":
        lines.append("There is no course directory with its source here, so no hidden cases were used (see --course).")
    if scores:
        lines.append(f"Mean {mean(scores):.1f} and median {median(scores):g}, out of {everyone[0].max_score:g}.")
    lines += remarks
    if doubtful := [result for result in everyone if result.needs_human]:
        lines += ["", f"Needs a human ({len(doubtful)}):"]
        for result in doubtful[:_LISTED]:
            lines.append(f"  {result.student}: {' '.join(result.needs_human)}".replace("\n", " "))
        if len(doubtful) > _LISTED:
            lines.append(f"  and {len(doubtful) - _LISTED} more, in the report")
    if folder.log.exists():
        lines += ["", f"The grader had faults of its own. Their tracebacks are in {folder.log}"]
    lines += ["", f"Grades:    {folder.grades}", f"Feedback:  {folder.feedback}", f"Report:    {folder.report}"]
    return inert("\n".join(lines))
