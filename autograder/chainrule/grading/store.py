"""The results folder: a record and a page per student, so that an interrupted run loses nothing."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from chainrule.course import ENGINE
from chainrule.files import digest, digest_files, write_whole
from chainrule.report.table import scores_csv
from chainrule.result import RESULTS_VERSION, Flag, Result, Results


class Run(msgspec.Struct, frozen=True):
    assignment: str
    spec: str
    """A digest of the suite, the references and the seed."""


class Record(msgspec.Struct):
    version: int
    run: Run
    digest: str
    """Of the work, and of everything that judged it."""
    result: Result


_DECODER = msgspec.json.Decoder(Record)
_OUTDATED = Flag("outdated", "The assignment has changed since this was graded.")


def read_results(path: Path) -> Results:
    tree = msgspec.json.decode(path.read_bytes())
    for stored in tree["submissions"]:
        stored["flags"] = stored.get("flag_details", [])
    return msgspec.convert(tree, Results)


def engine_digest() -> str:
    import numpy as np

    code = [path for pattern in ("*.py", "*.html") for path in ENGINE.rglob(pattern)]
    return digest([digest_files(code), np.__version__, sys.version])


@dataclass(frozen=True)
class Store:
    folder: Path

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    @property
    def grades(self) -> Path:
        return self.folder / "grades.csv"

    def page(self, student: str) -> Path:
        return self.folder / "feedback" / f"{student}.html"

    def _record(self, student: str) -> Path:
        return self.folder / "records" / f"{student}.json"

    @contextmanager
    def lock(self) -> Iterator[None]:
        """A second run into the same folder waits for the first."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / ".lock").open("w") as file:
            if sys.platform != "win32":
                import fcntl

                fcntl.lockf(file, fcntl.LOCK_EX)
                for part in ("", "records", "feedback"):
                    for left_by_a_kill in (self.folder / part).glob(".*.partial"):
                        left_by_a_kill.unlink()
            yield

    def record(self, student: str) -> Record | None:
        try:
            return _DECODER.decode(self._record(student).read_bytes())
        except (FileNotFoundError, msgspec.DecodeError):
            return None

    def forget(self, student: str) -> None:
        self._record(student).unlink(missing_ok=True)

    def prepare(self) -> None:
        """Compile the page's template once, for all the graders that are forked after this."""
        from chainrule.report.html import template

        for name in ("page.html", "feedback.html"):
            template(name)

    def keep(self, run: Run, result: Result, digest: str) -> None:
        from chainrule.report.html import feedback_page

        # The record goes last, since it vouches for the page.
        self.forget(result.student)
        write_whole(self.page(result.student), feedback_page(run.assignment, result))
        write_whole(self._record(result.student), msgspec.json.encode(Record(RESULTS_VERSION, run, digest, result)))

    def _rest_of_the_class(self, run: Run, results: Results) -> Iterator[Result]:
        try:
            last = read_results(self.folder / "results.json")
        except (FileNotFoundError, msgspec.DecodeError):
            return
        regraded = {result.student for result in results.submissions}
        for result in last.submissions if last.assignment == run.assignment else ():
            if result.student not in regraded:
                record = self.record(result.student)
                if record and record.run != run and _OUTDATED not in result.flags:
                    result.flags.append(_OUTDATED)
                yield result

    def finish(self, run: Run, results: Results, partial: bool) -> None:
        """Write the files about the whole class. A `partial` run adds to the last one, and any other replaces it."""
        if partial:
            everyone = [*results.submissions, *self._rest_of_the_class(run, results)]
            results = replace(results, submissions=sorted(everyone, key=lambda result: result.student))
        encoded, path = results.as_json(), self.folder / "results.json"
        if path.exists() and self.report.exists() and self.grades.exists() and path.read_bytes() == encoded:
            return
        from chainrule.report.html import report_page

        write_whole(self.grades, scores_csv(results))
        write_whole(self.report, report_page(results))
        write_whole(path, encoded)
