"""The capstone's grade: the saved model's loss on chapters that students do not get.

This runs on the trusted side, after the suite's judge has accepted the shapes. No worker sees the test chapters.
"""

from functools import cache
from pathlib import Path

import numpy as np

from chainrule.suite import require
from chainrule.teaching.language_model import measure
from chainrule.teaching.text import encode


@cache
def held_out():
    with np.load(Path(__file__).with_name("moby_dick_test.npz")) as stored:
        return encode(stored["test"].tobytes().decode())


def model(result, case):
    loss, report = measure(result, held_out(), "test", **case.args)
    require(loss <= case["full"], report, "loss-too-high", minor=loss <= case["half"])
    return report
