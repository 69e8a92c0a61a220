"""Grading a class on all cores. Each grader is a trusted process with a fork server of its own."""

import gc
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from chainrule.errors import Unreadable
from chainrule.files import digest
from chainrule.grading.job import Job
from chainrule.grading.store import Run, Store, engine_digest
from chainrule.result import Flag, Result, Results
from chainrule.sandbox.forkserver import ForkServer
from chainrule.sandbox.local import Local
from chainrule.sandbox.process import Launcher
from chainrule.sandbox.selftest import prove_confinement
from chainrule.submission.find import Submission, submission_digest


@dataclass
class Batch:
    job: Job
    submissions: list[Submission]
    store: Store
    confined: bool = True
    secrets: tuple[Path, ...] = ()
    """Where the submissions lie."""
    partial: bool = False
    """The submissions are only some of the class, and the results folder keeps the others."""
    _engine: str = field(default_factory=engine_digest)

    @cached_property
    def launcher(self) -> Launcher:
        """Started in each grader, when it first has something to grade."""
        spec = self.job.spec
        if sys.platform == "win32" and not self.confined:
            return Local(next(iter(spec.suites), None), spec.limits, on_a_copy=True)
        secrets = [*spec.secrets, *self.secrets, self.store.folder, self.submissions[0].path]
        server = ForkServer(
            spec.limits, confined=self.confined, secrets=secrets, suites=spec.suites, modules=spec.modules
        )
        if self.confined:
            prove_confinement(server, secrets)
        return server

    def ungraded(self, submission: Submission, status: Any, message: str) -> Result:
        student, file, points = submission.student, submission.path.name, self.job.spec.max_score
        return Result(student=student, file=file, status=status, score=None, max_score=points, message=message)

    @cached_property
    def run(self) -> Run:
        return Run(self.job.spec.id, self.job.spec.digest)

    def _digest(self, submission: Submission) -> str:
        return digest([self._engine, self.job.spec.digest, str(self.confined), submission_digest(submission)])

    def cached_result(self, index: int) -> Result | None:
        """The stored result, if nothing that could change it has changed."""
        submission = self.submissions[index]
        record = self.store.record(submission.student)
        if record and record.result.status != "not_graded" and self.store.page(submission.student).exists():
            return record.result if record.digest == self._digest(submission) else None
        return None

    def grade_one(self, index: int) -> Result:
        """Grade one submission. Only a failure to confine, or to write, gets past this."""
        submission, launcher = self.submissions[index], self.launcher
        cache_key = self._digest(submission)
        try:
            result = self.job.grade(submission, launcher)
        except Unreadable as error:
            result = self.ungraded(submission, "unreadable", str(error))
        except Exception as error:
            reason = f"Not graded, because the grader failed: {type(error).__name__}: {error}"
            result = self.ungraded(submission, "not_graded", reason)
        if result.exercises and not result.started:
            result.flags.append(
                Flag(
                    "nothing-started",
                    f"Nothing in {result.file} is started. It may be the wrong file, or an unsaved one.",
                )
            )
        self.store.keep(self.run, result, cache_key)
        return result


_grader_batch: Batch


def _open_grader(batch: Batch, graders: int) -> None:
    from chainrule.sandbox.confine import end_with_parent

    global _grader_batch
    _grader_batch = batch
    end_with_parent()
    # A grader and its worker take turns, and waking each other on one core is cheaper than across two.
    if graders == len(allowed := sorted(os.sched_getaffinity(0))):
        os.sched_setaffinity(0, [allowed[multiprocessing.current_process()._identity[-1] % graders]])
    # Syntax trees are many small objects, and few of them are garbage.
    gc.freeze()
    gc.set_threshold(50_000)
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _grade_in_grader(index: int) -> Result:
    return _grader_batch.grade_one(index)


def _in_graders(batch: Batch, indices: list[int], graders: int) -> Iterator[tuple[int, Result]]:
    """Stops short if a grader dies."""
    others = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(graders, multiprocessing.get_context("fork"), _open_grader, (batch, graders))
    try:
        futures = {pool.submit(_grade_in_grader, index): index for index in indices}
        for future in as_completed(futures):
            if not isinstance(future.exception(), BrokenProcessPool):
                yield futures[future], future.result()
    except BrokenProcessPool:
        return
    except BaseException:
        for grader in set(multiprocessing.active_children()) - others:
            grader.kill()
        raise
    finally:
        pool.shutdown()


def _grade_all(batch: Batch, graders: int) -> Iterator[tuple[int, Result]]:
    waiting: dict[int, None] = {}
    for index in range(len(batch.submissions)):
        if result := batch.cached_result(index):
            batch.store.page(result.student).touch()  # `export` compares its date with that of the collected work.
            yield index, result
        else:
            waiting[index] = None
    if sys.platform != "linux":
        yield from ((index, batch.grade_one(index)) for index in waiting)
        return
    if waiting:
        batch.store.prepare()
    while waiting:
        for index, result in _in_graders(batch, list(waiting), min(graders, len(waiting))):
            del waiting[index]
            yield index, result
        # If a grader died, it was on one of the first that are left. Alone, that one shows itself.
        for index in list(waiting)[:graders]:
            del waiting[index]
            lost = batch.ungraded(batch.submissions[index], "not_graded", "Not graded, because it ended the grader.")
            yield from list(_in_graders(batch, [index], 1)) or [(index, lost)]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def grade_class(batch: Batch, graders: int | None = None, progress: Callable[[], object] = lambda: None) -> Results:
    """Grade what has changed, and write the results folder."""
    settled = {}
    with batch.store.lock():
        for index, result in _grade_all(batch, graders or cores()):
            settled[index] = result
            progress()
        spec = batch.job.spec
        results = Results(assignment=spec.id, cases=spec.cases, submissions=[settled[i] for i in sorted(settled)])
        batch.store.finish(batch.run, results, batch.partial)
    return results
