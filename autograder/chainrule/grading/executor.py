"""Running a grader on many submissions, with a trusted process and its workers for each core."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Generator, Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool

from chainrule.grading.grader import Graded, Grader
from chainrule.grading.sandboxes import fetch_wasm
from chainrule.sandbox.local import leave_with_parent
from chainrule.sandbox.memory import tune_memory
from chainrule.submission.find import Submission

_grader: Grader


def _forks(grader: Grader) -> bool:
    return sys.platform == "linux" and not grader.in_wasm


def _cores() -> int:
    # Windows can wait for only so many processes.
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else min(os.cpu_count() or 1, 61)


def _start_process(grader: Grader, processes: int) -> None:
    global _grader
    _grader = grader
    if _forks(grader):
        from chainrule.sandbox.confine import end_with_parent

        end_with_parent()
        # This process and its worker take turns, and waking each other on one core is cheaper than across two.
        if processes == len(allowed := sorted(os.sched_getaffinity(0))):
            os.sched_setaffinity(0, [allowed[multiprocessing.current_process()._identity[-1] % processes]])
    else:
        threading.Thread(target=leave_with_parent, daemon=True).start()
    tune_memory()
    # Syntax trees are many small objects, and few of them are garbage.
    gc.set_threshold(200_000)
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _grade_one(submission: Submission) -> Graded:
    return _grader.grade_one(submission)


def _in_pool(grader: Grader, submissions: list[Submission], processes: int) -> Iterator[Graded]:
    """Stops short if a process dies."""
    others = set(multiprocessing.active_children())
    context = multiprocessing.get_context("fork" if _forks(grader) else "spawn")
    pool = ProcessPoolExecutor(processes, context, _start_process, (grader, processes))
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
    if grader.in_wasm:
        fetch_wasm()
    processes = processes or _cores()
    waiting = {submission.student: submission for submission in submissions}
    while waiting:
        for graded in _in_pool(grader, list(waiting.values()), min(processes, len(waiting))):
            del waiting[graded.result.student]
            yield graded
        # If a process died, it was on one of the first that are left. Alone, that one shows itself.
        for submission in [waiting.pop(student) for student in list(waiting)[:processes]]:
            alone = list(_in_pool(grader, [submission], 1))
            yield from alone or [grader.without_score(submission, "not_graded", "Not graded: it ended the grader.")]
