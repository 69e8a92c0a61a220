"""When the mistake cannot be named: which parts of the result, and which inputs, it touches."""

from collections.abc import Iterator
from itertools import combinations

from chainrule.diagnosis.evidence import Cause, Evidence
from chainrule.diagnosis.parts import ALL_BUT_ONE_END, listing
from chainrule.diagnosis.quantities import number, quantities
from chainrule.suite.fingerprint import leaves

ORDINARY_PASS = "The ordinary cases pass."


def right_parts(evidence: Evidence) -> str:
    names = [part.names[0] for part in evidence.parts if not part.failing]
    if not 0 < len(names) <= 6 or not evidence.wrong_parts:
        return ""
    return f"Your {listing(names)} {'are' if len(names) > 1 else 'is'} right."


def _wrong_parts(evidence: Evidence) -> str:
    parts = evidence.wrong_parts
    if not evidence.has_one_answer or not parts or len(parts) > 6:
        return ""
    names, where = [part.names[0] for part in parts], {part.where for part in parts}
    right, place = right_parts(evidence), where.pop() if len(where) == 1 else ""
    if not right and not place:
        return ""
    wrong = f"Your {listing(names)} {'are' if len(names) > 1 else 'is'} wrong {place}".strip()
    if place in ALL_BUT_ONE_END:
        return f"{wrong}, so look at what passes from one entry to the next. {right}".strip()
    return f"{wrong}, so look at the steps that only {'they need' if names[1:] else 'it needs'}. {right}".strip()


def _conditions(
    rows: list[dict[str, float]], passed: list[bool], any_ordinary: bool
) -> Iterator[tuple[str, str | float]]:
    """Two things that are equal in every case that passes, and in none that fails."""
    columns: dict[tuple[float, ...], str] = {}
    for name in rows[0]:
        # One passing case has many sizes that set it apart by chance, so only those with a name of their own count.
        vague = name.endswith(".size`") or (".shape[" in name and sum(passed) < 2)
        if not vague and all(name in row for row in rows) and len({row[name] for row in rows}) > 1:
            columns.setdefault(tuple(row[name] for row in rows), name)
    for values, name in columns.items():
        good, bad = ({x for x, ok in zip(values, passed) if ok == side} for side in (True, False))
        if len(good) == 1 and good.isdisjoint(bad) and good <= {0, 1}:
            yield name, good.pop()
    for (these, one), (those, other) in combinations(columns.items(), 2) if any_ordinary else ():
        if all((x == y) == ok for x, y, ok in zip(these, those, passed)):
            yield one, other


def _branch(evidence: Evidence) -> str:
    """An argument that chooses what is to be done, when only one of its choices goes wrong."""
    for name, value in evidence.example.case.args.items():
        if value is None or isinstance(value, str | bool):
            chosen = [
                (repr(trial.case.args.get(name)) == repr(value), bool(trial.wrong)) for trial in evidence.ordinary
            ]
            if (False, False) in chosen and (False, True) not in chosen:
                return f"It goes wrong only when `{name}` is {value!r}. The other choices are right."
    return ""


def _wrong_inputs(evidence: Evidence) -> str:
    if evidence.example.case.label:
        if any(trial.wrong for trial in evidence.ordinary):
            return ""
        labels = list(dict.fromkeys(trial.case.label for trial in evidence.failed if trial.case.label))
        return f"{ORDINARY_PASS} It goes wrong only with {'; '.join(labels)}."
    if branch := _branch(evidence):
        return branch
    passing = tuple(trial.got for trial in evidence.trials if not trial.wrong)
    # A few zeros and ones can be right by luck.
    if not passing or len({x for array in leaves(passing) for x in array.ravel()[:20].tolist()} - {0, 1}) < 2:
        return ""
    # Edges that fail may have reasons of their own.
    trials = [trial for trial in evidence.trials if not (trial.wrong and trial.case.label)]
    rows = [quantities(evidence.exercise, trial.case) for trial in trials]
    found = list(_conditions(rows, [not t.wrong for t in trials], any(not t.wrong for t in evidence.ordinary)))
    # Two sizes are often equal by chance.
    found = [(name, value) for name, value in found if not isinstance(value, str)] or found
    if not 0 < len(found) <= 2:
        return ""
    name, value = found[0]
    if isinstance(value, str):
        advice = "Look for a place where one of the two stands for the other."
    elif name.strip("`") in evidence.example.case.args:
        advice = f"Check that {name} enters everywhere it should, along every axis, and only once."
    else:
        advice = "So the fault shows only with several: look at how they are indexed, ordered and combined."
    conditions = (f"{name} = {value if isinstance(value, str) else number(value)}" for name, value in found)
    return f"It is right when {' and '.join(conditions)}, and wrong otherwise. {advice}"


def narrowed(evidence: Evidence) -> Cause | None:
    wrong = evidence.example.wrong
    # A judge's own words say which of the exercise's rules is broken.
    own_words = wrong and evidence.exercise.judge and not evidence.has_one_answer and not evidence.example.outcome.fault
    if wrong and own_words and wrong.message:
        return Cause("rule-broken", wrong.message, basis="narrowed")
    parts, inputs = _wrong_parts(evidence), _wrong_inputs(evidence)
    if not (parts or inputs):
        return None
    id, only_edges = "some-parts-wrong" if parts else "some-inputs-wrong", bool(inputs and evidence.example.case.label)
    return Cause(id, f"{parts} {inputs}".strip(), basis="narrowed", says_ordinary_cases_pass=only_edges)
