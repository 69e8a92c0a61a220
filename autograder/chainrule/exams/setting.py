"""From a family to one problem: derive its answers, prove them by central differences, and refuse a poor draw."""

import keyword
from collections.abc import Container, Iterator, Mapping
from contextlib import suppress
from types import ModuleType
from typing import Any

import numpy as np

from chainrule.errors import UserError
from chainrule.exams.calculus import Link, added, backward, chain, gradient_name
from chainrule.exams.family import Ask, Calculation, Degenerate, Derivation, Dice, Family, elements
from chainrule.exams.following import FollowThrough, tolerance, worked
from chainrule.exams.formula import affected, inline, names_in, run
from chainrule.exams.markup import equation_text
from chainrule.exams.paper import Function, Numbers, Part, Problem, Slip, answers_of, result_of, with_sizes
from chainrule.files import digest
from chainrule.suite.compare import close
from chainrule.suite.differences import central_differences
from chainrule.suite.draw import Draw
from chainrule.suite.fingerprint import fingerprint
from chainrule.suite.key import KnownMistake

_MAX_DRAWS = 500
_MAX_REPEATS = 10
_STEP = 1e-6
_ONE_LINE = 160
# A gradient, and the distance to each known mistake, is at least this many tolerances.
_MARGIN = 4


def set_problem(family: Family, seed: str, cases_seed: str, prefix: str = "", taken: Container[bytes] = ()) -> Problem:
    """A sound variant, with answers that are not `taken` unless the family runs out."""
    repeats: list[Problem] = []
    reason = ""
    for attempt in range(_MAX_DRAWS):
        dice = Dice(f"{seed} {attempt}")
        try:
            spec = family(dice)
            common = {"family": family.__name__, "picks": dice.picks, "title": spec.title, "text": spec.text}
            problem: Problem = (
                _numbers(spec, prefix, common)
                if isinstance(spec, Calculation)
                else _function(spec, prefix, common, cases_seed)
            )
        except Degenerate as error:
            reason = str(error)
            continue
        if answers_of(problem) not in taken:
            return problem
        repeats.append(problem)
        if len(repeats) == _MAX_REPEATS:
            break
    if not repeats:
        raise UserError(f"none of {_MAX_DRAWS} draws made a sound problem. In the last, {reason}.")
    return repeats[0]


def _prove(forward: Mapping[str, str], given: Mapping[str, Any], by: str, derived: Any) -> None:
    """`given` holds the value of every step too, so that only those after `by` are worked out again."""
    *_, last = forward
    shape = np.shape(0 if by in forward else given[by])
    steps = affected(forward, [by])
    fixed = {name: value for name, value in given.items() if name not in steps}

    def nudged(index: tuple[int, ...], step: float) -> Any:
        nudge = np.zeros(shape)
        nudge[index] = step
        return np.sum(run(steps, fixed, {by: nudge})[last])

    differences = central_differences(nudged, shape, _STEP)
    if np.shape(derived) != differences.shape or not close(np.asarray(derived), differences).all():
        raise UserError(f"the derived {gradient_name(last, by)} disagrees with central differences.")


def _checked_name(name: str) -> str:
    if not name.isidentifier() or keyword.iskeyword(name):
        raise UserError(f"{name!r} cannot be the name of an answer.")
    return name


def _numbers(spec: Calculation, prefix: str, common: dict[str, Any]) -> Numbers:
    given = {
        str(name): float(value)
        for array, values in spec.given.items()
        for name, value in zip(np.ravel(elements(array, *np.shape(values))), np.ravel(values))
    }
    *_, last = spec.forward
    asked = [str(step) for ask in spec.asks for step in np.ravel(ask.steps)]
    inputs = {gradient_name(last, name): name for name in (*given, *spec.forward)}
    by = {step: inputs[step] for step in asked if step in inputs}
    links = backward(spec.forward, by.values())
    steps = {step: [formula] for step, formula in spec.forward.items()}
    steps |= {step: list(dict.fromkeys([added(paths), added(paths, -1)])) for step, paths in links.items()}
    if unknown := [step for step in asked if step not in steps]:
        raise UserError(f"it asks for {unknown[0]}, which is neither a step nor a gradient of {last}.")
    if len({ask.name for ask in spec.asks}) < len(spec.asks):
        raise UserError("two of its answers have the same name.")
    for slip in spec.slips:
        if not any(slip.formulas.keys() <= set(np.ravel(ask.steps)) for ask in spec.asks):
            raise UserError(f"the slip {slip.id} must replace steps of one Ask.")
    everything = run({step: formulas[0] for step, formulas in steps.items()}, given)
    values = {step: float(everything[step]) for step in steps}
    if not np.isfinite(list(values.values())).all():
        raise Degenerate("a step is not a finite number")
    parts = [_part(ask, prefix, spec, steps, links) for ask in spec.asks]
    fields = {"given": given, "steps": steps, "values": values, "parts": parts, "decimals": spec.decimals, **common}
    _require_sound(Numbers(solution="", **fields), by, spec.slips)
    for step, name in by.items():
        _prove(spec.forward, everything, name, values[step])

    def line(step: str) -> str:
        start = chain(links[step], last) if step in links else ""
        return f"${step} = {start}{worked(steps[step][0], everything, values[step], spec.decimals)}$"

    lines = list(map(line, spec.forward))
    if links:
        lines += [f"Now back from ${last}$, by the chain rule.", *map(line, links)]
    return Numbers(solution="\n\n".join(lines), **fields)


def _part(ask: Ask, prefix: str, spec: Calculation, steps: dict[str, list[str]], links: dict[str, list[Link]]) -> Part:
    names, shape = [str(step) for step in np.ravel(ask.steps)], np.shape(ask.steps)
    slips = [slip for slip in spec.slips if slip.formulas.keys() <= set(names)]
    right = {step: steps[step][0] for step in names}
    if len(shape) == 2 and shape[0] == shape[1]:
        swapped = {step: right[str(other)] for step, other in zip(names, np.ravel(np.transpose(ask.steps)))}
        slips.append(Slip("transposed", "Your rows are the columns: the first index counts rows.", swapped))
    if all(step in links for step in names):
        own = {step: links[step] for step in names}
        slips.append(Slip("wrong-sign", "The size is right, and the sign is not.", {s: f"-({right[s]})" for s in own}))
        if all(link.upstream != "1" for paths in own.values() for link in paths):
            message = "You passed the gradient back unchanged. The chain rule multiplies it by the step's derivative."
            passed = {step: " + ".join(link.upstream for link in paths) for step, paths in own.items()}
            slips.append(Slip("missing-chain-factor", message, passed))
        for path in range(min(map(len, own.values()))):
            message = "You followed one path only. When a value is used in several steps, all their terms add up."
            slips.append(Slip("missing-path", message, {step: paths[path].terms[0] for step, paths in own.items()}))
    symbols = str(np.asarray(ask.steps).tolist()).replace("'", "")
    return Part(
        name=_checked_name(prefix + ask.name),
        about=ask.about or f"${symbols}$",
        steps=names,
        shape=shape,
        points=float(ask.points),
        slips=[slip for slip in slips if slip.formulas != right or slip in spec.slips],
    )


def _require_sound(problem: Numbers, gradients: Container[str], authored: Container[Slip]) -> None:
    working = FollowThrough(problem, {part.name: problem.answer(part) for part in problem.parts})

    for part in problem.parts:
        right = problem.answer(part).ravel()
        margin = _MARGIN * np.array([tolerance(problem, working.follows[step][0][1]) for step in part.steps])
        if any(step in gradients and near for step, near in zip(part.steps, np.abs(right) <= margin)):
            raise Degenerate(f"a gradient in {part.name} is about zero")
        # Ten tolerances more, since a number with one decimal too few still earns something.
        if any((np.abs(right - guess) <= margin + 10 * tolerance(problem)).all() for guess in (0, 1)):
            raise Degenerate(f"{part.name} is 0 or 1, which anyone would guess")
        distinct = {f"the right {part.name}": right}
        for slip in part.slips:
            wrong = np.array([working.evaluate(slip.formulas.get(s, problem.steps[s][0]))[0] for s in part.steps])
            # An author's slips come first, and must also differ from each other, or the wrong one might be named.
            for what, other in list(distinct.items())[: None if slip in authored else 1]:
                if (np.abs(wrong - other) <= margin).all():
                    raise Degenerate(f"the slip {slip.id} gives {what}")
            distinct[f"what {slip.id} gives"] = wrong


def _chain_slips(forward: Mapping[str, str], links: dict[str, list[Link]]) -> Iterator[Slip]:
    """Each factor of the chain rule left out in turn, and each path."""
    *_, last = forward
    for name, paths in links.items():
        for link in paths:
            others = [other.terms[0] for other in paths if other is not link]
            inner = equation_text(inline(forward, link.step))
            piece = equation_text(inline(forward, link.input) if link.input in forward else link.input)
            if link.elementwise and link.upstream not in ("1", link.terms[0]):
                message = f"A factor of the chain rule is missing: the derivative of {inner} by {piece}."
                yield Slip("missing-chain-factor", message, {name: " + ".join([link.upstream, *others])})
            if others:
                where = "the one outside every inner function" if link.step == last else f"the one through {inner}"
                message = f"The input acts along {len(paths)} paths, whose terms add up. You lack {where}."
                yield Slip("missing-path", message, {name: " + ".join(others)})


def _no_solutions(assignment: str) -> ModuleType:
    raise UserError("an exam's cases cannot use draw.solution.")


def _function(spec: Derivation, prefix: str, common: dict[str, Any], cases_seed: str) -> Function:
    *_, last = spec.forward
    links = backward(spec.forward, spec.returns.values(), spec.rule)
    returns = {name: gradient_name(last, by) for name, by in spec.returns.items()}
    if unused := [step for step in returns.values() if step not in links]:
        raise Degenerate(f"{unused[0]} is zero")
    steps = {**spec.forward, **{step: added(paths) for step, paths in links.items()}}
    # Every variant gets the same inputs, so that an answer can be compared with classmates' keys.
    cases = list(spec.cases(Draw(int(digest([cases_seed]), 16), _no_solutions)))
    givens = [with_sizes(case.args, dict(spec.shapes)) for case in cases]
    usual = [run(steps, given) for given in givens]

    def results(changes: Mapping[str, str]) -> list[list[Any]]:
        changed = affected(steps | dict(changes), changes)
        runs = (run(changed, values) for values in usual)
        return [[values[step] for step in returns.values()] for values in runs]

    expected = results({})
    if not all(np.isfinite(part).all() and np.abs(part).max() > 1e-2 for case in expected for part in case):
        raise Degenerate("a result is about zero, or is not finite")
    for by, derived in zip(spec.returns.values(), expected[0]):
        _prove(spec.forward, usual[0], by, derived)
    mistakes = []
    for slip in (*spec.slips, *_chain_slips(spec.forward, links)):
        if not slip.formulas.keys() <= steps.keys():
            raise UserError(f"the slip {slip.id} must replace some of {', '.join(steps)}.")
        # A slip whose shapes do not fit gives an exception, which explains itself.
        with suppress(ValueError):
            wrong = results(slip.formulas)
            pairs = (pair for case in zip(wrong, expected) for pair in zip(*case))
            if all(np.shape(got) == np.shape(right) and close(got, right, 100).all() for got, right in pairs):
                raise Degenerate(f"the slip {slip.id} gives the right answer")
            mistakes.append(KnownMistake(slip.id, slip.message, [fingerprint(result_of(parts)) for parts in wrong]))

    needed = set(returns.values())
    for step in reversed(steps):
        needed |= names_in(steps[step]) if step in needed else set()
    lines = [
        f"{spec.remark} Give each piece a name.",
        *(f"${step} = {formula}$" for step, formula in spec.forward.items()),
        f"Now back from ${last}$, by the chain rule. Where there are several paths, their terms add up.",
        *(f"${step} = {'' if spec.rule else chain(paths, last)}{steps[step]}$" for step, paths in links.items()),
    ]
    whole = [f"${step} = {inline(steps, step)}$" for step in returns.values()]
    if not spec.rule and max(map(len, whole)) < _ONE_LINE:
        lines += ["Put together:", *whole]
    return Function(
        name=_checked_name(prefix + spec.name),
        points=float(spec.points),
        shapes=dict(spec.shapes),
        steps={step: formula for step, formula in steps.items() if step in needed},
        returns=returns,
        inputs=[{name: np.asarray(value, float).tolist() for name, value in case.args.items()} for case in cases],
        expected=[[np.asarray(part).tolist() for part in case] for case in expected],
        mistakes=mistakes,
        solution="\n\n".join(lines),
        **common,
    )
