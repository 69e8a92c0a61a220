"""What a line might become if every matrix were transposed. Only running them tells which are right."""

import ast
from itertools import combinations
from typing import Any

_MAX_PLACES = 5
_ALONG_AN_AXIS = ("sum", "mean", "max", "min", "argmax", "argmin", "std", "var")


def _turn(node: Any) -> bool:
    """Change a node to suit the other convention, if it depends on that. Doing so twice undoes it."""
    match node:
        case ast.BinOp(left, ast.MatMult(), right):
            node.left, node.right = right, left
        case ast.keyword("axis", ast.Constant(0 | 1) as axis) | ast.Subscript(
            ast.Attribute(_, "shape"), ast.Constant(0 | 1) as axis
        ):
            axis.value = int(not axis.value)
        case ast.Call(ast.Attribute(_, name), [*_, ast.Constant(0 | 1) as axis]) if name in _ALONG_AN_AXIS:
            axis.value = int(not axis.value)
        case (
            ast.Subscript(_, ast.Tuple([_, _] as pair))
            | ast.Call(_, [ast.Tuple([_, _] as pair)])
            | ast.Call(ast.Attribute(_, "dot" | "matmul" | "outer" | "reshape"), [_, _] as pair)
        ):
            pair.reverse()
        case ast.Call(ast.Attribute(left, "dot") as method, [right] as arguments):
            method.value, arguments[0] = right, left
        case _:
            return False
    return True


def turned_lines(line: str) -> list[str]:
    """The line with each choice of its places turned, from all of them down to none."""
    tree = ast.parse(line)
    # Turning twice finds a place, and leaves it as it was.
    places = [node for node in list(ast.walk(tree)) if _turn(node) and _turn(node)]
    if not 0 < len(places) <= _MAX_PLACES:
        return []
    lines = []
    for count in range(len(places), -1, -1):
        for chosen in combinations(places, count):
            for node in chosen:
                _turn(node)
            lines.append(ast.unparse(tree))
            for node in chosen:
                _turn(node)
    return list(dict.fromkeys(lines))
