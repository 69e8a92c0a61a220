"""The capstone's grade: the saved network's accuracy on digits that students do not get.

This runs on the trusted side, after the suite's judge has accepted the shapes. No worker sees a test digit.
"""

from functools import cache
from pathlib import Path

import numpy as np

from chainrule.suite import require
from chainrule.teaching.digit_reader import measure


@cache
def held_out():
    with np.load(Path(__file__).with_name("mnist_test.npz")) as stored:
        return stored["images"][:, None].astype(np.float32) / 255, stored["labels"]


def weights(result, case):
    share, report = measure(result, *held_out(), "test", case["half"])
    marks = f"All the points need {case['full']:.1%}, and half of them {case['half']:.0%}."
    if share < case["half"]:
        marks += " If you measured much more, compare your forward pass and your pixels' range with the lesson's."
    require(share >= case["full"], f"{report} {marks}", "accuracy-too-low", minor=share >= case["half"])
    return report
