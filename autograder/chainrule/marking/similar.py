"""An order in which texts with the same words come together."""

import re
import zlib
from collections.abc import Sequence

import numpy as np

_BUCKETS = 512


def _vectors(texts: Sequence[str]) -> np.ndarray:
    """TF-IDF, with the words hashed so that the width is fixed."""
    counts = np.zeros((len(texts), _BUCKETS), np.float32)
    for row, text in zip(counts, texts):
        row[[zlib.crc32(word.encode()) % _BUCKETS for word in re.findall(r"\w+", text.casefold())]] = 1
    counts *= np.log((1 + len(texts)) / (1 + counts.sum(axis=0))) + 0.1
    return counts / np.maximum(np.linalg.norm(counts, axis=1, keepdims=True), 1e-9)


def _split(vectors: np.ndarray, rows: np.ndarray) -> list[int]:
    """Cut across the direction in which the rows differ most, at its widest gap, and order each side likewise."""
    if len(rows) <= 2:
        return rows.tolist()
    centred = vectors[rows] - vectors[rows].mean(axis=0)
    along = centred @ centred[np.argmax((centred**2).sum(axis=1))]
    for _ in range(4):
        along = centred @ (along @ centred)
        along /= max(np.abs(along).max(), 1e-9)
    order, margin = np.argsort(along, kind="stable"), len(rows) // 10
    # The margin keeps the depth logarithmic.
    cut = 1 + margin + np.argmax(np.diff(along[order])[margin : len(rows) - 1 - margin])
    return _split(vectors, rows[order[:cut]]) + _split(vectors, rows[order[cut:]])


def similar_order(texts: Sequence[str]) -> list[int]:
    return _split(_vectors(texts), np.arange(len(texts)))
