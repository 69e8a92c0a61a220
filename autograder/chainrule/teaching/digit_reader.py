"""Running the capstone's saved network on digits, to measure it."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

# The order in which flatten reads (m, H, W, C), and a slip that would explain it.
_ORDERS = {
    (0, 3, 1, 2): "",
    (0, 1, 2, 3): "flattening with the channels last",
    (0, 2, 1, 3): "flattening in Fortran order",
}
_AT_A_TIME = 32


def _block(A: np.ndarray, K: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Convolution, pooling and ReLU, on (C, H, W, m). With the samples last, every copy is of long runs."""
    Z = np.tensordot(K, sliding_window_view(A, K.shape[2:], axis=(1, 2)), ([1, 2, 3], [0, 4, 5]))
    rows = np.maximum(Z[:, :-1:2], Z[:, 1::2])
    return np.maximum(np.maximum(rows[:, :, :-1:2], rows[:, :, 1::2]) + b.reshape(-1, 1, 1, 1), 0)


def _readings(weights: Mapping[str, Any], images: np.ndarray, labels: np.ndarray) -> Iterator[tuple[float, str]]:
    K1, b1, K2, b2 = (np.asarray(weights[name], np.float32) for name in ("K1", "b1", "K2", "b2"))
    W3, b3 = (np.asarray(weights[name], float) for name in ("W3", "b3"))
    starts = range(0, len(images), _AT_A_TIME)
    parts = [images[i : i + _AT_A_TIME].transpose(1, 2, 3, 0).astype(np.float32, order="C") for i in starts]
    for step, flipped in ((1, ""), (-1, "flipped kernels")):
        first, second = K1[..., ::step, ::step], K2[..., ::step, ::step]
        maps = np.concatenate([_block(_block(part, first, b1), second, b2).transpose(3, 1, 2, 0) for part in parts])
        for order, reordered in _ORDERS.items():
            logits = maps.transpose(order).reshape(len(maps), -1) @ W3.T + b3.T
            yield float(np.mean(logits.argmax(axis=1) == labels)), " and ".join(filter(None, (flipped, reordered)))


def measure(
    weights: Mapping[str, Any], images: np.ndarray, labels: np.ndarray, part: str, least: float
) -> tuple[float, str]:
    """The accuracy on `images`, (m, 1, 28, 28), and a report that calls them the `part` digits.

    A network that falls short of `least` is tried with the slips that other exercises have charged for already.
    """
    readings = _readings(weights, images, labels)
    share, slip = next(readings)
    if share < least:
        share, slip = next((reading for reading in readings if reading[0] >= least), (share, slip))
    report = f"Your network reads {share:.1%} of the {len(labels):,} {part} digits correctly."
    if slip:
        report += f" It was trained with {slip}, and was run that way, since one mistake costs only once."
    return share, report
