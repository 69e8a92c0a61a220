"""Recognising a loop that cannot end, so that the answers which share it need not each wait out the time limit."""

import ast

from chainrule.sandbox.protocol import Fault
from chainrule.submission.parse import label_of
from chainrule.submission.statement import Statement, called_name

_WAYS_OUT = (ast.Break, ast.Return, ast.Raise, ast.Yield, ast.YieldFrom)
# With these, an exception can end a loop harmlessly, or other code can change its condition.
_UNPREDICTABLE = (ast.Try, ast.TryStar, ast.With, ast.Global, ast.Nonlocal)


def _is_about_numbers(test: ast.AST, flags: set[str]) -> bool:
    """Whether a condition only compares numbers and sizes, and looks at `flags`. No other code can change those."""

    def is_number(node: ast.AST) -> bool:
        match node:
            case ast.Constant() | ast.Name() | ast.Call(ast.Name("len"), [ast.Name()]):
                return True
            case ast.Subscript(ast.Attribute(ast.Name(), "shape"), ast.Constant()) | ast.Attribute(ast.Name(), "size"):
                return True
            case ast.BinOp(left, _, right):
                return is_number(left) and is_number(right)
            case ast.UnaryOp(_, inner) | ast.Call(ast.Name("abs") | ast.Attribute(ast.Name("np"), "abs"), [inner], []):
                return is_number(inner)
        return False

    match test:
        case ast.Name(name):
            return name in flags
        case ast.UnaryOp(ast.Not(), inner):
            return _is_about_numbers(inner, flags)
        case ast.BoolOp(_, parts):
            return all(_is_about_numbers(part, flags) for part in parts)
        case ast.Compare(left, signs, rest):
            tests_membership = any(isinstance(sign, ast.In | ast.NotIn) for sign in signs)
            return not tests_membership and all(map(is_number, [left, *rest]))
    return isinstance(test, ast.Constant)


def _conditions(loop: ast.While) -> tuple[list[ast.expr], list[ast.AST]]:
    """What decides whether the loop goes on, and the nodes of the rest of it.

    An `if` that leaves is a condition too, unless slow code above it could hold a worker that has yet to reach it.
    """
    tests, rest = [loop.test], list[ast.AST]()
    for child in loop.body:
        match child:
            case ast.If(test, [ast.Break() | ast.Return(None | ast.Name())], []) if not _may_be_slow(rest):
                tests.append(test)
            case _:
                rest += ast.walk(child)
    return tests, rest


def _may_be_slow(nodes: list[ast.AST]) -> bool:
    return any(isinstance(node, ast.Call | ast.For | ast.While | ast.comprehension) for node in nodes)


def _flags(statement: Statement) -> set[str]:
    """The variables that are only ever set to True or False."""
    stored = [node for node in statement.nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
    settings = (node for node in statement.nodes if isinstance(node, ast.Assign))
    to_truth = {node.targets[0] for node in settings if isinstance(getattr(node.value, "value", None), bool)}
    return {node.id for node in stored} - {node.id for node in stored if node not in to_truth}


def _compared_whole(tested: list[ast.AST]) -> set[str]:
    """The names whose values the conditions look at, and not only their sizes."""
    sized = {node.value for node in tested if isinstance(node, ast.Attribute)}
    sized |= {node.args[0] for node in tested if isinstance(node, ast.Call) and called_name(node) == "len"}
    return {node.id for node in tested if isinstance(node, ast.Name) and node not in sized}


def _harmless_uses(body: list[ast.AST], compared_whole: set[str]) -> set[ast.AST]:
    """The places at which a variable is only read."""
    uses: set[ast.AST] = set()
    for node in body:
        match node:
            case ast.Subscript(whole, index, context):
                uses.add(index)
                # Through one of its parts a list can come to equal another, though not to have another length.
                if isinstance(context, ast.Load) and getattr(whole, "id", "") not in compared_whole:
                    uses.add(whole)
            case ast.BinOp(left, _, right):
                uses.update([left, right])
            case ast.Compare(left, _, rest):
                uses.update([left, *rest])
            case ast.AugAssign(value=value):
                uses.add(value)
    return uses


def _cannot_end(loop: ast.While, statement: Statement) -> bool:
    tests, body = _conditions(loop)
    flags = _flags(statement)
    if any(isinstance(node, _WAYS_OUT) for node in body) or not all(_is_about_numbers(test, flags) for test in tests):
        return False
    tested = [node for test in tests for node in ast.walk(test)]
    names = {node.id for node in tested if isinstance(node, ast.Name)} - {"len", "abs", "np"}
    uses = {node for node in body if isinstance(node, ast.Name) and node.id in names}
    return names.isdisjoint(statement.reads) and uses <= _harmless_uses(body, _compared_whole(tested))


def endless_loop(where: Fault | None, statements: list[Statement]) -> ast.While | None:
    """The loop in which a worker was stopped, if nothing in it can change its condition or leave it."""
    nodes = [(node, statement) for statement in statements for node in statement.nodes]
    if where is None or any(isinstance(node, _UNPREDICTABLE) for node, _ in nodes):
        return None
    for node, statement in nodes:
        if isinstance(node, ast.While) and _cannot_end(node, statement):
            lines = range(node.lineno, (node.body[-1].end_lineno or 0) + 1)
            if any(frame.file == label_of(statement.cell) and frame.line in lines for frame in where.frames):
                return node
    return None
