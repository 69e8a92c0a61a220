"""Recognising a number that changes from case to case as m, 1/m, 1 − p_drop, ln 2 and the like."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, permutations, product

import numpy as np
from msgspec import Struct

from chainrule.diagnosis.evidence import dimensions
from chainrule.suite.declare import Case, Exercise

_TOLERANCE = 2e-4
_MAX_PAIRED = 12
_CONSTANTS = {"ln 2": math.log(2), "ln 10": math.log(10), "√2": math.sqrt(2), "e": math.e, "π": math.pi}
_BOTH_WAYS = list(product((1, -1), repeat=2))
_GLOSSES = {"m": "m, the number of samples"}


class Factor(Struct, frozen=True):
    words: str
    """Such as "divided by m"."""
    constant: float | None = None
    is_sample_count: bool = False

    def is_about(self, *values: float) -> bool:
        return self.constant is not None and any(same(self.constant, value) for value in values)

    @property
    def changes_base(self) -> bool:
        """Whether it is what a logarithm to base 2 or 10 would bring."""
        return self.is_about(*(sign * math.log(base) ** power for base in (2, 10) for sign, power in _BOTH_WAYS))


def quantities(exercise: Exercise, case: Case) -> dict[str, float]:
    """A case's sizes and single numbers, under the names that a student knows them by."""
    found: dict[str, float] = dict(dimensions(exercise, case))
    for name, value in case.args.items():
        for label, item in value.items() if isinstance(value, dict) else [(name, value)]:
            if isinstance(item, int | float | np.number) and not isinstance(item, bool):
                found[f"`{label}`"] = float(item)
    for name, value in case.args.items():
        if isinstance(value, np.ndarray):
            found |= {f"`{name}.shape[{axis}]`": size for axis, size in enumerate(value.shape)}
            found[f"`{name}.size`"] = value.size
        elif isinstance(value, list):
            found[f"`len({name})`"] = len(value)
    return found


def varying(exercise: Exercise, cases: Sequence[Case]) -> dict[str, tuple[float, ...]]:
    """The quantities that differ between these cases, each under its best name only."""
    rows = [quantities(exercise, case) for case in cases]
    named: dict[tuple[float, ...], str] = {}
    for name in rows[0]:
        if all(name in row for row in rows):
            named.setdefault(tuple(row[name] for row in rows), name)
    return {name: values for values, name in named.items() if len(set(values)) > 1}


def same(one: float, other: float) -> bool:
    return abs(one - other) <= _TOLERANCE * abs(one)


def number(value: float) -> str:
    return f"{value:.4g}".replace("-", "−")


def _constant_factor(value: float) -> str:
    for name, constant in _CONSTANTS.items():
        if same(value, constant) or same(value, 1 / constant):
            return f"{'multiplied' if same(value, constant) else 'divided'} by {name}"
    from fractions import Fraction

    ratio = Fraction(value).limit_denominator(1000)
    if ratio.numerator == 1 and same(value, float(ratio)):
        return f"divided by {ratio.denominator}"
    return f"multiplied by {number(value)}"


def _forms(known: dict[str, tuple[float, ...]]) -> Iterator[tuple[str, Sequence[float]]]:
    """Simple expressions in the quantities, the simplest first."""
    for name, values in known.items():
        yield _GLOSSES.get(name, name), values
    for name, values in known.items():
        yield f"the square of {name}", [x * x for x in values]
        yield f"the square root of {name}", [math.sqrt(abs(x)) for x in values]
        yield f"(1 − {name})", [1 - x for x in values]
        yield f"({name} − 1)", [x - 1 for x in values]
        yield f"({name} + 1)", [x + 1 for x in values]
        yield f"{name} / ({name} − 1)", [x / (x - 1) if x != 1 else 0 for x in values]
        yield f"{name} / (1 − {name})", [x / (1 - x) if x != 1 else 0 for x in values]
    if len(known) > _MAX_PAIRED:
        return
    for (one, these), (other, those) in combinations(known.items(), 2):
        yield f"{one} · {other}", [x * y for x, y in zip(these, those)]
    for (one, these), (other, those) in permutations(known.items(), 2):
        yield f"{one} / {other}", [x / y if y else 0 for x, y in zip(these, those)]


def as_factor(values: Sequence[float], cases: Sequence[Case], exercise: Exercise) -> Factor | None:
    """One description for these factors, each of which goes with its case."""
    first = values[0]
    if not all(1e-12 < abs(value) < 1e12 for value in values):
        return None
    sign = ", and with the opposite sign"
    if all(same(first, value) for value in values):
        words = _constant_factor(abs(first)) + (sign if first < 0 else "")
        return Factor("with the opposite sign" if same(first, -1) else words, first)
    # With fewer cases, one of the many forms would fit by chance.
    if len(set(map(id, cases))) < 3:
        return None
    other = next(index for index, value in enumerate(values) if not same(first, value))
    growth = values[other] / first
    known = varying(exercise, cases)
    for name, form in _forms(known):
        # Two cases rule out nearly every form.
        if not (same(form[0] * growth, form[other]) or same(form[other] * growth, form[0])):
            continue
        for verb, power in (("multiplied", 1), ("divided", -1)):
            rest = first / form[0] ** power if form[0] else 0
            extra = next((multiple for multiple in (1, -1, 2, -2, 0.5, -0.5) if same(multiple, rest)), None)
            if extra and all(x and same(value, extra * x**power) for value, x in zip(values, form)):
                if verb == "divided" and " / " in name:
                    if "(" not in name:
                        continue
                    name = f"({name})"
                more = "" if abs(extra) == 1 else f", and {_constant_factor(abs(extra))}"
                return Factor(f"{verb} by {name}{more}{sign if extra < 0 else ''}", None, form is known.get("m"))
    return None


def as_amount(values: Sequence[float], cases: Sequence[Case], exercise: Exercise) -> str | None:
    """Words such as "too large by 1" for differences from the right value."""
    first = values[0]
    if all(same(first, value) for value in values):
        return f"too {'large' if first > 0 else 'small'} by {number(abs(first))}"
    if len(set(map(id, cases))) < 3:
        return None
    for name, form in varying(exercise, cases).items():
        for times in (1, -1, 2, -2):
            if all(abs(value - times * x) <= _TOLERANCE * (1e-2 + abs(x)) for value, x in zip(values, form)):
                return f"off by {'+' if times > 0 else '−'}{'2·' if abs(times) == 2 else ''}{name}"
    return None
