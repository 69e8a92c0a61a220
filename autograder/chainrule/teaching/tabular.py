"""Labelled tables for the lessons: the MAGIC telescope's, and a lecturer's own."""

import re
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from chainrule.errors import UserError
from chainrule.tables import Row, Table, number, read_table

_MISSING = {"", "-", "--", "?", "na", "n/a", "#n/a", "nan", "null", "none"}
_ID_WORDS = {"id", "identifier", "uid"}
_COUNTER_WORDS = {"#", "code", "idx", "index", "key", "no", "nr", "num", "number", "row", "sample", "serial", "unnamed"}
# Fewer whole numbers than this can be consecutive by chance.
_LONG_RUN = 8
# Such as 1,234 or 1.234: about one, or about a thousand.
_EITHER = re.compile(r"\D?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = {
    ".": re.compile(r"\D?[1-9]\d{0,2}([,'’\s]\d{3})+(\.\d*)?"),
    ",": re.compile(r"\D?[1-9]\d{0,2}([.'’\s]\d{3})+(,\d*)?"),
}


@dataclass(frozen=True)
class Samples:
    X: np.ndarray
    """(n, m), one sample per column, as measured."""
    labels: np.ndarray
    """(m,), indices into `class_names`."""
    feature_names: tuple[str, ...]
    class_names: tuple[str, ...]

    def hold_out(self) -> tuple["Samples", "Samples"]:
        """A training part and a test part, the same every time. The test part has every fifth sample of each class."""
        test = np.zeros(len(self.labels), bool)
        for label in range(len(self.class_names)):
            test[np.flatnonzero(self.labels == label)[1::5]] = True
        train, held = (replace(self, X=self.X[:, part], labels=self.labels[part]) for part in (~test, test))
        return train, held


def load_magic() -> tuple[Samples, Samples]:
    """Simulated air showers, hadron or gamma: the training part and the test part."""
    with np.load(Path(__file__).parent / "data" / "magic_gamma.npz") as stored:
        names = tuple(stored["feature_names"].tolist()), tuple(stored["class_names"].tolist())
        train, test = (
            Samples(stored[f"X_{part}"].T.astype(float), stored[f"y_{part}"].astype(int), *names)
            for part in ("train", "test")
        )
    return train, test


def load_table(
    path: str | Path,
    label: str,
    features: Sequence[str] | None = None,
    *,
    decimal: str | None = None,
    skip_incomplete: bool = False,
) -> Samples:
    """A CSV file or workbook with one sample per row, and its class in the column `label`.

    The features are the columns named, or else every other one with a heading and numbers, ids apart. `decimal` is
    "." or ",", for a file that does not show which it uses. `skip_incomplete` leaves out the rows that lack a value.
    """
    if decimal not in (None, ".", ","):
        raise UserError(f'decimal must be "." or ",", not {decimal!r}.')
    file = Path(path).expanduser()
    if not file.is_file():
        raise UserError(f"There is no file {file.absolute()}.")
    table = read_table(file, label)
    target = table.require(label)
    columns = _feature_columns(table, target, features)
    rows = []
    for row in table.rows:
        # "None" and "NA" can be the names of classes.
        gaps = [column for column in columns if row[column].casefold() in _MISSING]
        if not row[target]:
            gaps.append(target)
        if not gaps:
            rows.append(row)
        elif not skip_incomplete:
            fix = "Fill it in, delete the row, or pass skip_incomplete=True to leave such rows out."
            raise table.error(row, f"{table.header[gaps[0]]!r} has no value. {fix}")
    if not rows:
        raise UserError(f"{file} has no complete row below its header.")
    decimal = decimal or _decimal_mark(table, rows, columns)
    X = np.array([[_value(table, row, column, decimal) for row in rows] for column in columns])
    labels, class_names = _classes(table, rows, target)
    return Samples(X, labels, tuple(table.header[column] for column in columns), class_names)


def _feature_columns(table: Table, target: int, features: Sequence[str] | None) -> list[int]:
    if features is None:
        # A column without a heading is the row number that pandas and R write. In a sorted table it gives the class.
        headed = {column: name for column, name in enumerate(table.header) if name and column != target}
        words = [name for column, name in headed.items() if table.rows and not _has_numbers(table, column)]
        if words:
            warnings.warn(f"{table.path}: left out {', '.join(map(repr, words))}, with no numbers.", stacklevel=3)
        numeric = {column: name for column, name in headed.items() if name not in words}
        ids = [name for column, name in numeric.items() if _is_id(table, column, alone=len(numeric) == 1)]
        if ids:
            found = f"left out {', '.join(map(repr, ids))}, which numbers the samples and measures nothing"
            warnings.warn(f"{table.path}: {found}. If it is a feature, list it in features=[...].", stacklevel=3)
        features = [name for name in numeric.values() if name not in ids]
    columns = [table.require(name) for name in ([features] if isinstance(features, str) else features)]
    if target in columns:
        raise UserError(f"{table.header[target]!r} is the label, so it cannot be a feature as well.")
    if not columns:
        raise UserError(f"{table.path} needs at least one column of numbers beside the label {table.header[target]!r}.")
    return columns


def _has_numbers(table: Table, column: int) -> bool:
    """A value such as "12 km" counts, so that it is refused rather than left out. "HD 1234" does not."""
    return any(re.match(r"\W*\d", row[column]) for row in table.rows)


def _is_id(table: Table, column: int, alone: bool) -> bool:
    """Whole numbers that are headed as ids, or that count the rows. In a table sorted by class, they give it away."""
    values = [value for row in table.rows if (value := number(row[column])) is not None]
    if not values or not all(value.is_integer() for value in values):
        return False
    words = re.findall(r"[^\W\d_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", table.header[column]).casefold()) or [""]
    distinct = len(set(values))
    # "objid" is an id, but "acid" is not.
    if _ID_WORDS.intersection(words) or (words[-1].endswith("id") and min(values) >= 1000):
        return True
    if words[-1] in _COUNTER_WORDS:
        return distinct >= 0.9 * len(values)
    consecutive = distinct == len(values) == max(values) - min(values) + 1
    return consecutive and distinct >= _LONG_RUN and not alone


def _parse(text: str, decimal: str) -> float | None:
    if _GROUPED[decimal].fullmatch(text):
        text = re.sub(rf"(?<=\d)[^\d{decimal}]", "", text)
    return None if {".": ",", ",": "."}[decimal] in text else number(text)


def _decimal_mark(table: Table, rows: list[Row], columns: list[int]) -> str:
    """One mark for the whole file, from the first number that can be read in only one way."""
    doubt = None
    for row in rows:
        for text in (row[column] for column in columns if column not in row.numeric):
            marks = [mark for mark in ".," if _parse(text, mark) is not None]
            if len(marks) == 1:
                return marks[0]
            # Semicolons are the sign of a country where a point can group thousands.
            if not doubt and _EITHER.fullmatch(text) and ("," in text or table.separator == ";"):
                doubt = table.error(row, f'{text} can be read in two ways. Pass decimal="." or decimal=",".')
    if doubt:
        raise doubt
    return "."


def _value(table: Table, row: Row, column: int, decimal: str) -> float:
    if (value := _parse(row[column], "." if column in row.numeric else decimal)) is not None:
        return value
    found = f"{table.header[column]!r} holds {row[column]!r}"
    if number(row[column]) is not None:
        raise table.error(row, f"{found}, but the file's decimal mark is {decimal!r}. Use one mark throughout.")
    raise table.error(row, f"{found}, which is not a number. Correct it, or list the columns to use in features=[...].")


def _classes(table: Table, rows: list[Row], target: int) -> tuple[np.ndarray, tuple[str, ...]]:
    """Sorted by name, or by value if all are numbers. "Star" is "star", and 1.0 is 1."""
    texts = [" ".join(row[target].split()) for row in rows]
    numeric = all(number(text) is not None for text in texts)
    keys = [(number(text) or 0, "") if numeric else (0, text.casefold()) for text in texts]
    counts, heading = Counter(keys), table.header[target]
    if len(counts) < 2:
        raise UserError(f"{table.path}: every row's {heading!r} is {texts[0]!r}. A classifier needs two classes.")
    for row, key in zip(rows, keys):
        if counts[key] == 1:
            fix = f"A class needs two samples or more. Is it misspelt, or is {heading!r} not a column of classes?"
            raise table.error(row, f"no other row has the class {row[target]!r}. {fix}")
    index = {key: label for label, key in enumerate(sorted(counts))}
    return np.array([index[key] for key in keys]), tuple(texts[keys.index(key)] for key in index)
