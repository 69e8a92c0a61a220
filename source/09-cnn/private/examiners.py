"""The capstone's grade: the saved network's accuracy on digits that students do not get.

This runs on the trusted side, after the suite's judge has accepted the shapes. No worker sees a test digit.
"""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from chainrule.suite import as_array, require

# The order in which flatten reads (m, H, W, C), and a slip that would explain it.
ORDERS = {
    (0, 3, 1, 2): "",
    (0, 1, 2, 3): "flattening with the channels last",
    (0, 2, 1, 3): "flattening in Fortran order",
}


@cache
def held_out():
    with np.load(Path(__file__).with_name("mnist_test.npz")) as stored:
        parts = np.array_split(stored["images"].astype(np.float32) / 255, 32)
        return [part.transpose(1, 2, 0)[None].copy() for part in parts], stored["labels"]


def block(A, K, b):
    """Convolution, pooling and ReLU, on (C, H, W, m). With the samples last, every copy is of long runs."""
    Z = np.tensordot(K, sliding_window_view(A, K.shape[2:], axis=(1, 2)), ([1, 2, 3], [0, 4, 5]))
    rows = np.maximum(Z[:, :-1:2], Z[:, 1::2])
    return np.maximum(np.maximum(rows[:, :, :-1:2], rows[:, :, 1::2]) + b.reshape(-1, 1, 1, 1), 0)


def readings(K1, b1, K2, b2, W3, b3):
    """The accuracy as specified, and then as it is under the slips that other exercises have charged for already."""
    parts, labels = held_out()
    K1, b1, K2, b2 = (array.astype(np.float32) for array in (K1, b1, K2, b2))
    for step, flipped in ((1, ""), (-1, "flipped kernels")):
        first, second = K1[..., ::step, ::step], K2[..., ::step, ::step]
        maps = np.concatenate([block(block(part, first, b1), second, b2).transpose(3, 1, 2, 0) for part in parts])
        for order, reordered in ORDERS.items():
            logits = maps.transpose(order).reshape(len(maps), -1) @ W3.T + b3.T
            yield np.mean(logits.argmax(axis=1) == labels), " and ".join(filter(None, (flipped, reordered)))


def weights(result, case):
    found = readings(*(as_array(result[name]) for name in ("K1", "b1", "K2", "b2", "W3", "b3")))
    share, slip = next(found)
    if share < case["half"]:
        share, slip = next((each for each in found if each[0] >= case["half"]), (share, slip))
    report = f"Your network reads {share:.1%} of the {len(held_out()[1]):,} test digits correctly."
    if slip:
        report += f" It was trained with {slip}, and was run that way, since one mistake costs only once."
    marks = f"All the points need {case['full']:.1%}, and half of them {case['half']:.0%}."
    if share < case["half"]:
        marks += " If you measured much more, compare your forward pass and your pixels' range with the lesson's."
    require(share >= case["full"], f"{report} {marks}", "accuracy-too-low", minor=share >= case["half"])
    return report
