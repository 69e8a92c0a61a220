"""Sharing our own work, such as papers to set or suites to audit, among the cores."""

import gc
import multiprocessing
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
_task: Callable[[int], Any]


def _start(task: Callable[[int], Any]) -> None:
    from chainrule.sandbox.confine import end_with_parent

    global _task
    _task = task
    end_with_parent()
    # The caches hold many small objects, and few of them are garbage.
    gc.freeze()
    gc.set_threshold(200_000)


def _run(index: int) -> Any:
    return _task(index)


def on_all_cores(function: Callable[[Item], Outcome], items: Sequence[Item]) -> Iterator[Outcome]:
    """`map`, in order. The processes are forks, so only the outcomes have to be pickled."""
    if sys.platform != "linux" or len(items) < 2:
        yield from map(function, items)
        return
    cores, fork = min(len(os.sched_getaffinity(0)), len(items)), multiprocessing.get_context("fork")
    with ProcessPoolExecutor(cores, fork, _start, (lambda index: function(items[index]),)) as pool:
        yield from pool.map(_run, range(len(items)), chunksize=1 + len(items) // 32)
