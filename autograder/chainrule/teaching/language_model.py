"""Running the capstone's saved transformer on text, to measure it."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

_FIRST_ROUND, _AT_A_TIME = 4096, 1024
"""In characters."""
_CLEAR = 4
"""How many standard errors from every mark a loss must be, for more text not to be worth reading."""


def _losses(weights: Mapping[str, np.ndarray], heads: int, windows: np.ndarray) -> np.ndarray:
    """The mean loss of each window, (m, T + 1). Tokens are columns, so that every sum is over long rows."""
    m, T = len(windows), windows.shape[1] - 1

    def affine(matrix: np.ndarray, offset: np.ndarray, columns: np.ndarray) -> np.ndarray:
        product = matrix @ columns
        product += offset[:, None]
        return product

    def normed(name: str, norm: str, k: Any) -> np.ndarray:
        """The stream through a norm of block k, and then through a layer, into which its scale and shift are folded."""
        matrix, spread = weights["W" + name][k], stream - stream.mean(0)
        spread /= np.sqrt(np.square(spread).mean(0) + 1e-5)
        offset = weights["b" + name][k] + matrix @ weights["beta" + norm][k]
        return affine(matrix * weights["gamma" + norm][k], offset, spread)

    stream = (weights["E"][windows[:, :-1]] + weights["P"]).reshape(m * T, -1).T.copy()
    future = np.tril(np.full((T, T), -np.inf, np.float32), -1)[:, None, None]
    for k in range(len(weights["W1"])):
        asked, offered, held = normed("_qkv", "1", k).reshape(3, heads, -1, m, T).swapaxes(2, 3)
        shares = np.empty((T, heads, m, T), np.float32)
        np.matmul(offered.swapaxes(2, 3), asked * asked.shape[2] ** -0.5, out=shares.transpose(1, 2, 0, 3))
        shares += future
        shares -= shares.max(0)
        np.exp(shares, out=shares)
        found = held @ shares.transpose(1, 2, 0, 3) / shares.sum(0)[:, :, None]
        stream += affine(weights["W_out"][k], weights["b_out"][k], found.swapaxes(1, 2).reshape(-1, m * T))
        stream += affine(weights["W2"][k], weights["b2"][k], normed("1", "2", k).clip(0))
    logits = normed("", "", ...)  # The last norm and layer have no suffix, and belong to no block.
    logits -= logits.max(0)
    surprise = np.log(np.exp(logits).sum(0)) - logits[windows[:, 1:].ravel(), np.arange(m * T)]
    return surprise.reshape(m, T).mean(1, dtype=float)


def mean_loss(saved: Mapping[str, Any], text: np.ndarray, marks: Collection[float]) -> tuple[float, float, int]:
    """The loss in nats a character, its standard error, and the number of characters that were read.

    Windows are taken from all over the text, in a fixed order, and twice as many for as long as a mark is close.
    """
    weights = {name: np.asarray(array, np.float32) for name, array in saved.items() if array is not None}
    heads, T = int(weights["heads"].item()), len(weights["P"])
    starts = np.arange(0, len(text) - T, T)
    # Multiples of the golden ratio spread evenly, and unlike a random stream they are the same in every NumPy.
    starts = starts[np.argsort(np.arange(len(starts)) * 0.6180339887498949 % 1)]
    losses: list[float] = []
    wanted = _FIRST_ROUND // T
    while True:
        while len(losses) < min(wanted, len(starts)):
            chosen = starts[len(losses) : len(losses) + _AT_A_TIME // T]
            losses += _losses(weights, heads, text[chosen[:, None] + np.arange(T + 1)]).tolist()
        loss, error = float(np.mean(losses)), float(np.std(losses) / len(losses) ** 0.5)
        if len(losses) == len(starts) or not any(abs(loss - mark) < _CLEAR * error for mark in marks):
            return loss, error, len(losses) * T
        wanted *= 2


def measure(saved: Mapping[str, Any], text: np.ndarray, part: str, full: float, half: float) -> tuple[float, str]:
    """The loss on `text`, and a report that calls it the `part` chapters. It is NaN if the model overflows."""
    loss, error, count = mean_loss(saved, text, (full, half))
    found = (
        f"Your model scores {loss:.3f} ± {error:.3f} nats a character, on {count:,} characters of the {part} chapters."
    )
    if not np.isfinite(loss):
        found = "Your weights are so large that the model overflows. Lower the learning rate."
    return loss, f"{found} All the points need {full:.2f} or less, and half of them {half:.2f}."
