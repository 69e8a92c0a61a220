"""Results as Markdown, in which a student's text stays text."""

import re

from chainrule.report.terminal import MARKS, inert, points
from chainrule.result import ExerciseResult, Result

# An underscore inside a word, and a dash that starts no line, are plain text already.
_MARKUP = re.compile(r"[\\`*\[\]<>&#|~$@]|^[-+]|(?<![^\W_])_|_(?![^\W_])")


def prose(text: str) -> str:
    """One line. Names in backticks keep their look, and nothing else is markup."""
    parts = re.split(r"((?<!`)`[^`<&]+`(?!`))", " ".join(inert(text).split()))
    parts[::2] = [_MARKUP.sub(lambda found: f"&#{ord(found[0])};", part) for part in parts[::2]]
    return "".join(parts)


def _block(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{inert(text)}\n{fence}"


def feedback(exercise: ExerciseResult) -> str:
    cause, _, evidence = exercise.message.partition("\n")
    return "\n\n".join(filter(None, [prose(cause), evidence and _block(evidence), *map(prose, exercise.advice)]))


def section(assignment: str, result: Result) -> str:
    """A table of the exercises, and then whatever there is to say about each."""
    title = f"## {prose(assignment)}: "
    if not result.exercises:
        return f"{title}not graded\n\n{prose(result.message)}"
    if not result.started:
        return f"{title}not started"
    rows = [
        f"| `{exercise.name}` | {MARKS[exercise.status]} {exercise.status.replace('_', ' ')} | {points(exercise)} |"
        for exercise in result.exercises
    ]
    table = "\n".join(["| Exercise | Result | Points |", "|---|---|--:|", *rows])
    remarks = [
        f"### `{exercise.name}`\n\n{text}"
        for exercise in result.exercises
        if (text := feedback(exercise)) and not exercise.blank
    ]
    notes = map(prose, [f"Checked {result.file}.", *map(str, result.flags)])
    return "\n\n".join([title + points(result), *notes, table, *remarks])


def page(results: dict[str, Result], footnote: str) -> str:
    return "\n\n".join([*map(section, results, results.values()), footnote]) + "\n"
