"""Grading one Gradescope submission, confined and on hidden cases, into results.json."""

import json
import sys
from pathlib import Path
from typing import Any

from chainrule.bundles.markdown import feedback, prose
from chainrule.course import Course
from chainrule.files import write_whole
from chainrule.grading.grader import Grader
from chainrule.grading.terms import Terms
from chainrule.result import Result
from chainrule.submission.find import Submission

_NO_GRADE = "Gradescope needs a number here, but this 0 is not a grade."


def _grade(root: Path, course: Course, assignment: str) -> Result:
    seed = (course.root / "seed.txt").read_text(encoding="utf-8")
    grader = Grader(Terms(course, assignment), secrets=(root, root / "submission"), seed=seed, sandbox="native")
    graded = grader.grade_one(Submission("submission", root / "submission"))
    sys.stderr.write(graded.faults)
    return graded.result


def _test(name: str, score: float, most: float, passed: bool, output: str) -> dict[str, Any]:
    status = "passed" if passed else "failed"
    return {"name": name, "score": score, "max_score": most, "status": status, "output": output, "output_format": "md"}


def report(results: dict[str, Result]) -> dict[str, Any]:
    tests, notes = [], []
    for id, result in results.items():
        prefix = f"{id}: " if len(results) > 1 else ""
        if result.status == "graded":
            notes += [
                prose(f"{prefix}Graded {result.file} on public and hidden cases."),
                *map(prose, result.notes_for_student),
            ]
        else:
            advice = "Mend that and submit again." if result.status == "unreadable" else "Tell your instructor."
            notes.append(f"**{prose(id)} was not graded.** {prose(result.message)} {advice}")
        if not result.exercises:
            tests.append(_test(f"{id}: not graded", 0, result.max_score, False, _NO_GRADE))
        for exercise in result.exercises:
            name = prefix + exercise.name + (" (not graded)" if exercise.status == "not_graded" else "")
            passed = exercise.status == "passed"
            tests.append(_test(name, exercise.score, exercise.max_score, passed, feedback(exercise)))
    return {
        "score": sum(test["score"] for test in tests),
        "output": "\n\n".join(notes),
        "output_format": "md",
        "visibility": "visible",
        "stdout_visibility": "hidden",
        "extra_data": {"graded": all(result.status == "graded" for result in results.values())},
        "tests": [test | {"number": str(number)} for number, test in enumerate(tests, 1)],
    }


def main(root: Path) -> None:
    """After a fault of ours, the results.json that run_autograder wrote first still stands."""
    course = Course(root / "source" / "course")
    if not course.sources():
        sys.exit(f"{course.root} holds no assignment. Upload the bundle again.")
    results = {source.id: _grade(root, course, source.id) for source in course.sources()}
    write_whole(root / "results" / "results.json", json.dumps(report(results), indent=1))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
