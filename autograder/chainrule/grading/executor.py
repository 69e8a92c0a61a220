"""Running a grader on many submissions, with a trusted process and a fork server for each core."""

import gc
import multiprocessing
import os
import signal
import sys
from collections.abc import Generator, Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool

from chainrule.grading.grader import Graded, Grader
from chainrule.submission.find import Submission

_grader: Grader


def _start_process(grader: Grader, processes: int) -> None:
    from chainrule.sandbox.confine import end_with_parent

    global _grader
    _grader = grader
    end_with_parent()
    # This process and its worker take turns, and waking each other on one core is cheaper than across two.
    if processes == len(allowed := sorted(os.sched_getaffinity(0))):
        os.sched_setaffinity(0, [allowed[multiprocessing.current_process()._identity[-1] % processes]])
    # Syntax trees are many small objects, and few of them are garbage.
    gc.freeze()
    gc.set_threshold(50_000)
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _grade_one(submission: Submission) -> Graded:
    return _grader.grade_one(submission)


def _in_pool(grader: Grader, submissions: list[Submission], processes: int) -> Iterator[Graded]:
    """Stops short if a process dies."""
    others = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("fork"), _start_process, (grader, processes))
    try:
        for future in as_completed([pool.submit(_grade_one, submission) for submission in submissions]):
            if not isinstance(future.exception(), BrokenProcessPool):
                yield future.result()
    except BrokenProcessPool:
        return
    except BaseException:
        for process in set(multiprocessing.active_children()) - others:
            process.kill()
        raise
    finally:
        pool.shutdown()


def grade_locally(
    grader: Grader, submissions: list[Submission], processes: int | None = None
) -> Generator[Graded, None, None]:
    """Each result as soon as it is known. The default is a process for each core."""
    if sys.platform != "linux":
        yield from map(grader.grade_one, submissions)
        return
    processes = processes or len(os.sched_getaffinity(0))
    waiting = {submission.student: submission for submission in submissions}
    while waiting:
        for graded in _in_pool(grader, list(waiting.values()), min(processes, len(waiting))):
            del waiting[graded.result.student]
            yield graded
        # If a process died, it was on one of the first that are left. Alone, that one shows itself.
        for submission in [waiting.pop(student) for student in list(waiting)[:processes]]:
            alone = list(_in_pool(grader, [submission], 1))
            yield from alone or [grader.without_score(submission, "not_graded", "Not graded: it ended the grader.")]
