"""The workflow's step: a log, a job summary, annotations, JUnit XML and an exit code."""

import json
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

from chainrule.bundles.checkout import ADVISORY, check_checkout
from chainrule.bundles.markdown import page
from chainrule.files import write_whole
from chainrule.report.terminal import emit, inert, result_text
from chainrule.result import ExerciseResult, Result


def _command(message: str, **properties: object) -> str:
    def escaped(text: object, special: str) -> str:
        return re.sub(f"[%\r\n{special}]", lambda found: f"%{ord(found[0]):02X}", inert(str(text)))

    listed = ",".join(f"{name}={escaped(value, ':,')}" for name, value in properties.items())
    return f"::error {listed}::{escaped(message, '')}"


def _line(path: Path, exercise: ExerciseResult) -> int:
    """Where the answer starts in the file itself, which for a notebook is a line of JSON."""
    if not exercise.cell or not path.is_file():
        return max(exercise.line, 1)
    text = path.read_text(encoding="utf-8", errors="replace")
    cells = [found.start() for found in re.finditer(r'(?<!\\)"source"\s*:', text)]
    start = cells[exercise.cell - 1] if exercise.cell <= len(cells) else 0
    first = json.dumps(exercise.code.partition("\n")[0], ensure_ascii=False)[:-1]
    return text.count("\n", 0, max(start, text.find(first, start))) + 1


def annotations(root: Path, assignment: str, result: Result) -> Iterator[str]:
    if not result.exercises:
        yield _command(result.message, title=f"{assignment} was not graded")
    for item in result.exercises:
        if item.status in ("failed", "not_graded"):
            yield _command(item.message, file=result.file, line=_line(root / result.file, item), title=item.name)


def junit(results: dict[str, Result]) -> bytes:
    suites = Element("testsuites")
    for assignment, result in results.items():
        suite = SubElement(suites, "testsuite", name=assignment)
        unfinished = "failure" if result.started else "skipped"
        cases = [
            (item.name, {"passed": "", "not_graded": "error"}.get(item.status, unfinished), item.message)
            for item in result.exercises
        ] or [("submission", "error", result.message)]
        for name, outcome, message in cases:
            case = SubElement(suite, "testcase", classname=assignment, name=name)
            if outcome:
                text = re.sub("[\ud800-\udfff\ufffe\uffff]", "?", inert(message))  # XML cannot hold these.
                SubElement(case, outcome, message=text.partition("\n")[0]).text = text
        suite.set("tests", str(len(cases)))
        for attribute, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
            suite.set(attribute, str(len(suite.findall(f"testcase/{tag}"))))
    return tostring(suites, encoding="utf-8", xml_declaration=True)


def log(root: Path, results: dict[str, Result]) -> None:
    started = {id: result for id, result in results.items() if result.started}
    # Between these two lines, the runner obeys nothing that a message may quote.
    token = os.urandom(16).hex()
    texts = [result_text(id, result) for id, result in started.items()] or ["No assignment is started yet."]
    emit("\n\n".join([f"::stop-commands::{token}", *texts, f"::{token}::"]), sys.stdout)
    for id, result in started.items():
        for annotation in annotations(root, id, result):
            emit(annotation, sys.stdout)


def main() -> int:
    """0 if something is started and all that is started passes, 2 if work could not be graded, and otherwise 1."""
    root = Path.cwd()
    results = check_checkout(root)
    log(root, results)
    write_whole(root / "junit.xml", junit(results))
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(summary).open("a", encoding="utf-8", errors="replace") as file:
            file.write(page(results, ADVISORY))
    started = [result for result in results.values() if result.started]
    if any(result.status != "graded" for result in started):
        return 2
    return 0 if started and all(result.passed for result in started) else 1


if __name__ == "__main__":
    sys.exit(main())
