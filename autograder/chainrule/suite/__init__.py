"""Declaring exercises and their cases. These names are what a suite file imports."""

from chainrule.suite.compare import Wrong, as_array, as_parts, require, require_close
from chainrule.suite.declare import Case, exercise
from chainrule.suite.draw import Draw

__all__ = ["Case", "Draw", "Wrong", "as_array", "as_parts", "exercise", "require", "require_close"]
