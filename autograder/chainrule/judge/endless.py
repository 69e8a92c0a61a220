"""Recognising a loop that cannot end, so that the answers which share it need not each wait out the time limit."""

import ast

from chainrule.sandbox.protocol import Fault
from chainrule.submission.parse import label_of
from chainrule.submission.statement import Statement

_WAYS_OUT = (ast.Break, ast.Return, ast.Raise, ast.Yield, ast.YieldFrom)
# With these, an exception can end a loop harmlessly, or other code can change its condition.
_UNPREDICTABLE = (ast.Try, ast.TryStar, ast.With, ast.Global, ast.Nonlocal)


def _compared(test: ast.AST) -> set[str] | None:
    """The names in a condition that only orders numbers and sizes. None for any other condition."""
    match test:
        case ast.Constant():
            return set()
        case ast.Compare(left, [ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE()], [right]) | ast.BinOp(left, _, right):
            names = set()
            for side in (left, right):
                match side:
                    case ast.Name(name) | ast.Call(ast.Name("len"), [ast.Name(name)]):
                        names.add(name)
                    case ast.Subscript(ast.Attribute(ast.Name(name), "shape"), ast.Constant()):
                        names.add(name)
                    case _ if (inner := _compared(side)) is not None:
                        names |= inner
                    case _:
                        return None
            return names
    return None


def _cannot_end(loop: ast.While, statement: Statement) -> bool:
    names, body = _compared(loop.test), [node for child in loop.body for node in ast.walk(child)]
    if names is None or names & statement.reads or any(isinstance(node, _WAYS_OUT) for node in body):
        return False
    only_read = {node.slice for node in body if isinstance(node, ast.Subscript)}
    only_read |= {node.value for node in body if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load)}
    only_read |= {side for node in body if isinstance(node, ast.BinOp) for side in (node.left, node.right)}
    return all(node in only_read for node in body if isinstance(node, ast.Name) and node.id in names)


def endless_loop(where: Fault | None, statements: list[Statement]) -> ast.While | None:
    """The loop in which a worker was stopped, if nothing in it can change its condition or leave it."""
    nodes = [(node, statement) for statement in statements for node in ast.walk(statement.node)]
    if where is None or any(isinstance(node, _UNPREDICTABLE) for node, _ in nodes):
        return None
    for node, statement in nodes:
        if isinstance(node, ast.While) and _cannot_end(node, statement):
            lines = range(node.lineno, (node.body[-1].end_lineno or 0) + 1)
            if any(frame.file == label_of(statement.cell) and frame.line in lines for frame in where.frames):
                return node
    return None
