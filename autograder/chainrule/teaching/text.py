"""Moby-Dick as tokens, one for each character. Its credit lies beside the data, in data/moby_dick.LICENSE.txt."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

ALPHABET = "\n !\"'(),-.:;?abcdefghijklmnopqrstuvwxyz"
_NO_TOKEN = 255
_TOKENS = bytes(ALPHABET.index(chr(byte)) if chr(byte) in ALPHABET else _NO_TOKEN for byte in range(256))


def encode(text: str) -> np.ndarray:
    """The (n,) tokens of a text: each character's place in ALPHABET. Capitals count as small letters."""
    text = text.lower()
    tokens = text.encode(errors="surrogatepass").translate(_TOKENS)
    if _NO_TOKEN in tokens:
        unknown = "".join(sorted(set(text) - set(ALPHABET)))
        raise ValueError(f"There is no token for {unknown!r}. The alphabet is {ALPHABET!r}.")
    return np.frombuffer(tokens, np.uint8).astype(int)


def decode(tokens: Iterable[int]) -> str:
    """The text that a sequence of tokens stands for."""
    return "".join(ALPHABET[token] for token in tokens)


def load_moby_dick() -> tuple[np.ndarray, np.ndarray]:
    """(train, validation): the tokens of two sets of whole chapters. The test chapters are not in this package."""
    return load_chapters("train"), load_chapters("validation")


def load_chapters(part: str) -> np.ndarray:
    with np.load(Path(__file__).parent / "data" / "moby_dick.npz") as stored:
        return encode(stored[part].tobytes().decode())
