"""Declaring exercises and their cases. These names are what a suite file imports."""

from chainrule.suite.cases import arrays, pre_activations
from chainrule.suite.compare import Wrong, as_array, as_parts, require, require_close
from chainrule.suite.declare import BY_HAND, Case, exercise
from chainrule.suite.draw import MANY, Draw
from chainrule.suite.load import set_points

__all__ = [
    "BY_HAND",
    "MANY",
    "Case",
    "Draw",
    "Wrong",
    "arrays",
    "as_array",
    "as_parts",
    "exercise",
    "pre_activations",
    "require",
    "require_close",
    "set_points",
]
