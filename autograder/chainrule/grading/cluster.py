"""Running a grader on the workers of a Dask cluster, which see the course and the work under the same paths."""

import pickle
import threading
from collections.abc import Generator
from contextlib import ExitStack
from dataclasses import replace
from typing import Any
from uuid import uuid4

from chainrule.errors import UserError
from chainrule.files import digest
from chainrule.grading.batch import engine_digest
from chainrule.grading.grader import Graded, Grader
from chainrule.submission.find import Submission, submission_digest

_CONNECT_SECONDS = 10
_LOADING = threading.Lock()


class _Current(threading.local):
    """Each thread of a worker keeps the last run's grader, with a fork server that has proved its confinement."""

    run = ""
    grader: Grader

    def __init__(self) -> None:
        self.opened = ExitStack()


_CURRENT = _Current()


def _setup_digest(grader: Grader) -> str:
    return digest([engine_digest(), grader.terms.digest("") or ""])


def _grade_one(submission: Submission, work: str, run: str, pickled: bytes, setup: str) -> Graded:
    from distributed import get_worker

    worker = f"The Dask worker at {get_worker().address}"
    if _CURRENT.run != run:
        _CURRENT.opened.close()
        with _LOADING:  # Loading a suite replaces modules.
            grader = _CURRENT.grader = pickle.loads(pickled)
            if _setup_digest(grader) != setup:
                raise UserError(f"{worker} has another chainrule, Python or NumPy, or does not see this course.")
            _CURRENT.opened.enter_context(grader.launcher)
        _CURRENT.run = run
    if submission_digest(submission) != work:
        raise UserError(f"{worker} does not see {submission.path} as it is here. Put the work on a shared disk.")
    return _CURRENT.grader.grade_one(submission)


def grade_on_cluster(grader: Grader, submissions: list[Submission], address: str) -> Generator[Graded, None, None]:
    """Each result as soon as it is known. Dask gives the work of a worker that dies to the others."""
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise UserError("--scheduler needs Dask. Install the kit with its `cluster` extra.") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(f"There is no Dask scheduler at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except TimeoutError:
            raise UserError(f"The Dask scheduler at {address} has no workers.") from None
        course = grader.terms.course
        seed = grader.seed or (course.seed() if course and grader.terms.source else None)
        remote = replace(grader, secrets=tuple(path.absolute() for path in grader.secrets), seed=seed)
        located = [
            Submission(work.student, work.path.absolute(), tuple(path.absolute() for path in work.more))
            for work in submissions
        ]
        shared: dict[str, Any] = {"run": uuid4().hex, "pickled": pickle.dumps(remote), "setup": _setup_digest(grader)}
        futures = client.map(_grade_one, located, list(map(submission_digest, located)), pure=False, **shared)
        waiting = dict(zip(futures, submissions))
        for future in as_completed(futures, loop=client.loop):
            try:
                yield future.result()
            except KilledWorker:
                yield grader.without_score(waiting[future], "not_graded", "Not graded: its Dask workers kept dying.")
