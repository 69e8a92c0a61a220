"""A result whose tuples and lists are not put together as they should be."""

from collections.abc import Callable, Iterator
from itertools import permutations
from typing import Any

from chainrule.diagnosis.evidence import Cause, Evidence
from chainrule.diagnosis.parts import SLACK, is_sequence, listing
from chainrule.suite.compare import Wrong, require_close
from chainrule.suite.fingerprint import leaves
from chainrule.values import Opaque

_Pairs = list[tuple[Any, Any]]
_USUAL = {
    "entry-missing": "Check your ranges and slices, and what is added before or after the loop.",
    "one-entry-only": "Check which lines are inside the loop: making the list, adding to it, and returning it.",
}


def _strays(value: Any, depth: int = 0) -> Iterator[Any]:
    """What is neither a number nor a container, near the top of a result."""
    if isinstance(value, list | tuple):
        for item in value[:12] if depth < 3 else ():
            yield from _strays(item, depth + 1)
    elif value is None or isinstance(value, Opaque | str):
        yield value


def not_numbers(evidence: Evidence) -> Cause | None:
    example = evidence.example
    strays = list(_strays(example.got))
    allowed = example.case.expected is not None and list(_strays(example.case.expected))
    if example.outcome.fault or not strays or allowed:
        return None
    stray = strays[0]
    if stray is None:
        message = "Your result holds None where a value belongs."
        advice = "Either it is never filled in, or it comes from a call that works in place and returns nothing,"
        return Cause("holds-none", message, f"{advice} such as append or shuffle.")
    if isinstance(stray, str):
        return Cause("holds-text", "Your result holds text.", "Return the numbers themselves.")
    if stray.kind == "function":
        return Cause("not-called", "Your result holds a function rather than its value.", "A call needs its brackets.")
    if stray.kind in ("Add", "Mul", "Pow", "Symbol"):
        message = "Your result is a SymPy expression that still has symbols in it."
        advice = "One of the names that you use is the notebook's symbol, and never gets a number."
        return Cause("still-symbolic", message, advice)
    return None


def _same(got: Any, expected: Any) -> bool:
    try:
        require_close(got, expected, slack=SLACK)
    except Wrong:
        return False
    return True


def _always(pairs: _Pairs, repair: Callable[[Any, Any], tuple[Any, Any]]) -> bool:
    try:
        return all(_same(*repair(got, expected)) for got, expected in pairs)
    except (TypeError, LookupError):
        return False


def _tuple(pairs: _Pairs, name: str, names: list[str]) -> Cause | None:
    got, expected = pairs[0]
    wanted = f"({', '.join(names)})"
    if not isinstance(got, list | tuple):
        for index, own in enumerate(names):
            if _always(pairs, lambda got, right: (got, right[index])):
                return Cause("part-missing", f"Your {name} is only {own}, which is right.", f"It should be {wanted}.")
    elif len(got) == len(expected) <= 4:
        # Position by position, since trying every order would compare each pair many times.
        homes = [[k for k, right in enumerate(expected) if _same(mine, right)] for mine in got]
        for order in list(permutations(range(len(expected))))[1:]:
            if all(k in home for k, home in zip(order, homes)) and _always(
                pairs, lambda got, right: (got, tuple(right[k] for k in order))
            ):
                yours = ", ".join(names[k] for k in order)
                return Cause(
                    "results-reordered",
                    f"Your {name} has the right parts, in the order ({yours}) rather than {wanted}.",
                )
    if not isinstance(got, list | tuple) or len(got) != len(expected):
        count = f"has {len(got)} parts" if isinstance(got, list | tuple) else "is a single value"
        return Cause("wrong-number-of-parts", f"Your {name} {count}, but it should be the {len(names)} parts {wanted}.")
    return None


def _shapes(value: Any) -> list[tuple[int, ...]]:
    return [array.shape for array in leaves(value)]


def _list(pairs: _Pairs, name: str) -> Cause | None:
    repairs: list[tuple[str, str, Callable[[Any, Any], tuple[Any, Any]]]] = [
        ("list-reversed", "has the right entries in reverse order", lambda got, right: (got[::-1], right)),
        ("entry-missing", "is right, but lacks its last entry", lambda got, right: (got, right[:-1])),
        ("entry-missing", "is right, but lacks its first entry", lambda got, right: (got, right[1:])),
        ("entry-extra", "is right, but has an extra entry at the end", lambda got, right: (got[:-1], right)),
        ("entry-extra", "is right, but has an extra entry at the start", lambda got, right: (got[1:], right)),
        ("one-entry-only", "holds the first entry, and no other", lambda got, right: (got, right[:1])),
        ("one-entry-only", "holds the last entry, and no other", lambda got, right: (got, right[-1:])),
        ("not-a-list", "is the last entry alone, but should list them all", lambda got, right: (got, right[-1])),
        ("not-a-list", "is the first entry alone, but should list them all", lambda got, right: (got, right[0])),
    ]
    if isinstance(pairs[0][1][0], tuple):
        repairs += [
            ("regrouped", "has one list for each kind of part, but should have one tuple for each entry",
             lambda got, right: (got, list(zip(*right)))),
            ("regrouped", "is one flat list, but should have one tuple for each entry",
             lambda got, right: (got, [part for entry in right for part in entry])),
            ("results-reordered", "has the parts of each entry in reverse order",
             lambda got, right: (got, [entry[::-1] for entry in right])),
        ]  # fmt: skip
    for id, words, repair in repairs:
        if _always(pairs, repair):
            return Cause(id, f"Your {name} {words}.", _USUAL.get(id, ""))
    if all(_shapes(got) == _shapes(right[::-1]) for got, right in pairs) and any(
        _shapes(got) != _shapes(right) for got, right in pairs
    ):
        message = f"By their shapes, the entries of your {name} are in reverse order."
        return Cause("list-reversed", message, "Some of their values are wrong too.")
    if all(isinstance(got, list | tuple) for got, _ in pairs):
        (gap, *others) = {len(got) - len(right) for got, right in pairs}
        if gap and not others:
            count = f"{abs(gap)} entr{'y' if abs(gap) == 1 else 'ies'} too {'many' if gap > 0 else 'few'}"
            return Cause("wrong-length", f"Your {name} always has {count}.", "Check where your loop starts and stops.")
    return None


def _assembly(pairs: _Pairs, name: str, names: str | tuple[str, ...]) -> Cause | None:
    first = next((pair for pair in pairs if not _same(*pair)), None)
    if first is None:
        return None
    (got, expected), pairs = first, [first, *(pair for pair in pairs if pair is not first)]
    if not is_sequence(expected):
        for index in range(min(len(got), 4)) if isinstance(got, tuple) else ():
            if _always(pairs, lambda got, right: (got[index], right)):
                message = f"Your {name} is a tuple, and its part {index} is right."
                hint = ": look for a stray comma" if len(got) == 1 else ""
                return Cause("extra-parts", message, f"That part alone is wanted{hint}.")
        return None
    if isinstance(expected, list):
        return _list(pairs, name) if expected else None
    named = isinstance(names, tuple) and len(names) == len(expected)
    labels = list(names) if named else [f"part {index}" for index in range(len(expected))]
    if cause := _tuple(pairs, name, labels):
        return cause
    if not all(isinstance(mine, list | tuple) and len(mine) == len(right) == len(labels) for mine, right in pairs):
        return None
    inner = {
        label: _assembly([(mine[index], right[index]) for mine, right in pairs], label, label)
        for index, label in enumerate(labels)
        if isinstance(expected[index], list)
    }
    found = [cause for cause in inner.values() if cause]
    others = [
        label
        for index, label in enumerate(labels)
        if found and not inner.get(label) and not _always(pairs, lambda got, right: (got[index], right[index]))
    ]
    also = f"Your {listing(others)} is wrong too." if others else ""
    return found[0].followed_by(*(cause.message for cause in found[1:]), also) if found else None


def misassembled(evidence: Evidence) -> Cause | None:
    trials = sorted(evidence.scope, key=lambda trial: trial is not evidence.example)
    got, expected = trials[0].got, trials[0].case.expected
    if any(trial.outcome.fault or trial.case.expected is None for trial in trials):
        return None
    if not is_sequence(expected) and not isinstance(got, tuple):
        return None
    names = evidence.exercise.returns
    pairs = [(trial.got, trial.case.expected) for trial in trials]
    return _assembly(pairs, names if isinstance(names, str) else "result", names)
