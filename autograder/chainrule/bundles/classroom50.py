"""Writing Classroom 50's result.json for the repository in the current directory."""

import json
import math
import os
import sys
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import zip_longest
from pathlib import Path
from typing import Any

from chainrule.bundles.checkout import ADVISORY, check_checkout
from chainrule.bundles.github import log
from chainrule.bundles.markdown import page
from chainrule.course import KIT, assignments_in
from chainrule.files import write_whole
from chainrule.gradebook.cells.items import load_criteria
from chainrule.judge.criteria import Item
from chainrule.result import Result

_VARIABLES = {
    "classroom": "CLASSROOM",
    "assignment": "ASSIGNMENT",
    "submission": "SUBMISSION_TAG",
    "commit": "COMMIT_URL",
    "release": "RELEASE_URL",
}


def _tests(results: dict[str, Result], items: dict[str, list[Item]], scale: int) -> Iterator[dict[str, Any]]:
    for id, result in results.items():
        # Work that cannot be read has no verdicts.
        for item, verdict in zip_longest(items[id], result.exercises):
            yield {
                "test-name": item.name if len(results) == 1 else f"{id}: {item.name}",
                "passed": verdict is not None and verdict.status == "passed",
                "score": round(verdict.score * scale) if verdict else 0,
                "max-score": round(item.points * scale),
                "output": verdict.message if verdict else f"Not graded. {result.message}",
            }


def _scale(points: list[float]) -> int:
    """Classroom 50 takes whole numbers only, and an exercise can earn half of its points."""
    whole = (n for n in (1, 2, 4, 10, 20) if all(math.isclose(worth * n / 2, round(worth * n / 2)) for worth in points))
    return next(whole, 100)


def main() -> int:
    if missing := [name for name in _VARIABLES.values() if not os.environ.get(name)]:
        sys.exit(f"Classroom 50's runner sets {', '.join(missing)}. To check work yourself, use `chainrule check`.")
    root = Path.cwd()
    results = check_checkout(root)
    log(root, results)
    if any(result.status == "not_graded" for result in results.values()):
        return 1  # The runner records an error, which is not a score.
    items = {assignment.id: load_criteria(assignment).items for assignment in assignments_in(KIT / "assignments")}
    scale = _scale([item.points for listed in items.values() for item in listed])
    tests = list(_tests(results, items, scale))
    report = {field: os.environ[name] for field, name in _VARIABLES.items()} | {
        "schema": "classroom50/result/v1",
        # The runner puts its own values in the next three.
        "assignment_type": os.environ.get("ASSIGNMENT_TYPE", "individual"),
        "owner": os.environ.get("OWNER") or os.environ.get("USERNAME", root.name),
        "datetime": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
        "review": os.environ.get("REVIEW_URL") or os.environ["COMMIT_URL"],
        "score": sum(test["score"] for test in tests),
        "max-score": sum(test["max-score"] for test in tests),
        "tests": tests,
    }
    write_whole(root / "result.json", json.dumps(report, indent=1))
    scaled = f" Classroom 50 shows each point as {scale}, since it takes whole numbers only." if scale > 1 else ""
    write_whole(root / "release-body.md", page(results, ADVISORY + scaled))
    return 0


if __name__ == "__main__":
    sys.exit(main())
