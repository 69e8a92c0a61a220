"""Reading the loop in which an answer timed out, so that the others which share it need not each wait out the limit.

This finds the variables that decide whether the loop goes on. `sandbox/watch.py` then watches them in the worker.
"""

import ast
from collections.abc import Collection, Iterable
from itertools import permutations

from chainrule.sandbox.protocol import Fault, Loop
from chainrule.sandbox.watch import IMPURE
from chainrule.submission.statement import Statement, called_name, holder_of

_JUMPS = (ast.Break, ast.Continue, ast.Return, ast.Raise, ast.Assert)
_CONCURRENT = {"threading", "_thread", "concurrent", "multiprocessing", "signal", "asyncio"}
_OPAQUE = (ast.Yield, ast.YieldFrom, ast.Await, ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef, ast.Match)


def _nodes(parts: Iterable[ast.AST]) -> list[ast.AST]:
    """Without what a `return` computes, which comes after the loop."""
    nodes = [node for part in parts for node in ast.walk(part)]
    after = {inner for node in nodes if isinstance(node, ast.Return) and node.value for inner in ast.walk(node.value)}
    return [node for node in nodes if node not in after]


def _names(nodes: Iterable[ast.AST], but: Collection[ast.AST] = ()) -> set[str]:
    return {node.id for node in nodes if isinstance(node, ast.Name) and node not in but}


def _assigned(nodes: Iterable[ast.AST]) -> set[str]:
    targets = (node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store | ast.Del))
    return set(filter(None, map(holder_of, targets)))


def _deciding(test: ast.expr, body: list[ast.stmt]) -> list[ast.stmt]:
    """The statements that can leave the loop, or set a variable which the test or another of them reads."""
    found: list[ast.stmt] = []
    while True:
        names = _names(_nodes([test, *found]))
        wider = [
            part
            for part in body
            if names & _assigned(ast.walk(part)) or any(isinstance(node, _JUMPS) for node in ast.walk(part))
        ]
        if wider == found:
            return found
        found = wider


def _measured(nodes: list[ast.AST]) -> set[ast.AST]:
    """The places at which only a variable's size is read."""
    shaped = {node.value for node in nodes if isinstance(node, ast.Attribute) and node.attr in ("shape", "size")}
    return shaped.union(*(node.args for node in nodes if isinstance(node, ast.Call) and called_name(node) == "len"))


def _indexed(nodes: list[ast.AST], names: set[str]) -> set[ast.AST]:
    """The places at which an element of one of these is read, which cannot change its size."""
    reads = (node.value for node in nodes if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load))
    return {whole for whole in reads if isinstance(whole, ast.Name) and whole.id in names}


def _counting(statement: ast.stmt) -> tuple[str, ast.expr] | None:
    """The counter and its step, for a statement such as `i -= 1`."""
    match statement:
        case ast.AugAssign(ast.Name(counter), ast.Add() | ast.Sub() as sign, step):
            read = counter
        case ast.Assign([ast.Name(counter)], ast.BinOp(ast.Name(read), ast.Add() | ast.Sub() as sign, step)):
            pass
        case _:
            return None
    return (counter, step if isinstance(sign, ast.Add) else ast.UnaryOp(ast.USub(), step)) if read == counter else None


def _running_away(test: ast.expr, counter: str, step: ast.expr) -> str:
    """A condition under which the test holds, and each step takes the counter further from its bound."""
    if not (isinstance(test, ast.Compare) and len(test.ops) == 1):
        return ""
    for side, bound in permutations([test.left, *test.comparators]):
        if ast.unparse(side) == counter and counter not in _names(_nodes([step, bound])):
            away = f"({ast.unparse(step)}) * ({counter} - ({ast.unparse(bound)})) > 0"
            # NumPy's small integers wrap round.
            return f"isinstance({counter}, int | float) and {ast.unparse(test)} and {away}"
    return ""


def _point_of_no_return(test: ast.expr, deciding: list[ast.stmt]) -> str:
    """A condition under which the test holds for ever: nothing changes it, or a counter moves away from its bound."""
    calls = {called_name(node) for node in _nodes([test, *deciding]) if isinstance(node, ast.Call)}
    if calls - {"len", "abs"} or _assigned(ast.walk(test)) or len(deciding) > 1:
        return ""
    if not deciding:
        return ast.unparse(test)
    return _running_away(test, *counting) if (counting := _counting(deciding[0])) else ""


def _describe(loop: ast.AST, file: str) -> Loop | None:
    match loop:
        case ast.While(test):
            counted = set()
        case ast.For(target, ast.Call(ast.Attribute(ast.Name("itertools"), "count"))):
            test, counted = ast.Constant(True), _assigned(ast.walk(target))
        case _:
            return None
    deciding = _deciding(test, loop.body)
    nodes, rest = _nodes([test, *deciding]), _nodes(part for part in loop.body if part not in deciding)
    names, values = _names(nodes), _names(nodes, but=_measured(nodes))
    attributes = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    # From Python 3.12, such a comprehension looks to a tracer like more passes of the loop.
    inlined = (node for node in ast.walk(loop) if isinstance(node, ast.ListComp | ast.SetComp | ast.DictComp))
    if names & counted or attributes & IMPURE or any(node.lineno == loop.lineno for node in inlined):
        return None
    # Only `resize` changes the size of an array in place.
    if any(isinstance(node, _OPAQUE) or called_name(node) == "resize" for node in ast.walk(loop)):
        return None
    sizes = names - values
    exposed = _names(rest, but=_measured(rest) | _indexed(rest, sizes))
    last = loop.body[-1].end_lineno or loop.lineno
    for_ever = _point_of_no_return(test, deciding)
    if for_ever:
        values -= _assigned(nodes)  # The condition answers for the counter, and all else must stay as it is.
    return Loop(file, loop.lineno, last, tuple(values), tuple(sizes), tuple(exposed), for_ever)


def _is_unpredictable(node: ast.AST) -> bool:
    """With these, an exception can end a loop harmlessly, or other code can change its variables."""
    if isinstance(node, ast.withitem):
        return called_name(node.context_expr) != "errstate"
    return isinstance(node, ast.Try | ast.TryStar | ast.Global | ast.Nonlocal)


def loops_at(places: Iterable[Fault], statements: list[Statement]) -> list[Loop]:
    """The loops of an answer in which a worker has been stopped, of those that can be watched."""
    lines = {(frame.file, frame.line) for place in places for frame in place.frames}
    nodes = [(node, statement) for statement in statements for node in statement.nodes]
    if any(_is_unpredictable(node) or statement.imports & _CONCURRENT for node, statement in nodes):
        return []
    loops = filter(None, (_describe(node, statement.label) for node, statement in nodes))
    return [loop for loop in loops if any((loop.file, line) in lines for line in range(loop.first, loop.last + 1))]
