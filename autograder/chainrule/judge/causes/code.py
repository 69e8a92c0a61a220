"""Causes that lie in how the code is put together, rather than in its arithmetic."""

import ast

from chainrule.judge.evidence import Cause, Evidence
from chainrule.judge.show import place
from chainrule.sandbox.protocol import Fault
from chainrule.submission.program import Program
from chainrule.submission.statement import Statement

BANNED = {
    "scipy": "SciPy",
    "sklearn": "scikit-learn",
    "skimage": "scikit-image",
    "cv2": "OpenCV",
    "torch": "PyTorch",
    "tensorflow": "TensorFlow",
    "keras": "Keras",
    "jax": "JAX",
    "autograd": "Autograd",
    "chainrule": "the kit's own code",
    "solutions": "the reference solutions",
    "revealed": "the released solutions",
}


def borrowed(package: str) -> Cause:
    message = f"This uses {BANNED[package]}, and the exercise is to write it from scratch with NumPy."
    return Cause("borrowed-library", message)


def _missing_module(name: str) -> Cause:
    message = f"This needs the module `{name}`, which is neither installed here nor among the files with your work."
    return Cause("missing-module", message)


def why_undefined(name: str, program: Program, faults: dict[Statement, Fault], depth: int = 0) -> Cause | None:
    """Why a name has no value after loading, if the code shows it."""
    if broken := program.syntax_error(name):
        cell, error = broken
        return Cause("syntax-error", f"`{name}` has a syntax error in {place(cell, error.line)}: {error.reason}.")
    if text := program.text_cell_with(name):
        kind = "Markdown" if text.kind == "markdown" else text.kind
        return Cause("not-a-code-cell", f"`{name}` is in cell {text.number}, a {kind} cell. Make it a code cell.")
    real = [each for each in program.binders.get(name, []) if not each.is_stub]
    failed = [each for each in real or program.statements if each in faults and (real or each.star)]
    if not failed:
        return None
    statement, fault = failed[-1], faults[failed[-1]]
    if (package := fault.missing.partition(".")[0]) in BANNED:
        return borrowed(package)
    if fault.kind == "ModuleNotFoundError":
        return _missing_module(fault.missing)
    if fault.kind == "NameError" and depth < 10 and (root := why_undefined(fault.missing, program, faults, depth + 1)):
        return root
    what = fault.text if fault.kind == "Stopped" else f"raised {fault.kind}: {fault.text}"
    where = place(statement.cell, statement.line)
    return Cause("definition-failed", f"`{name}` never got its value, because {where} {what}.") if real else None


def missing_name(evidence: Evidence) -> Cause | None:
    fault = evidence.example.outcome.fault
    if not fault or not fault.missing:
        return None
    if fault.kind != "NameError":
        package = fault.missing.partition(".")[0]
        if package in BANNED:
            return borrowed(package)
        return _missing_module(fault.missing) if fault.kind == "ModuleNotFoundError" else None
    name, program = fault.missing, evidence.program
    if cause := why_undefined(name, program, evidence.load_faults):
        return cause
    if name == evidence.exercise.name:
        return Cause("not-defined", f"`{name}` is not defined.")
    if any(name in each.reads for each in program.reach(evidence.exercise.name)) and program.set_in_a_demo(name):
        return _leans_on(name, "")
    return Cause("undefined-name", f"Your code uses `{name}`, which is neither an argument nor defined before it.")


def unfinished(evidence: Evidence) -> Cause | None:
    fault = evidence.example.outcome.fault
    if not fault or fault.kind != "NotImplementedError":
        return None
    name = fault.frames[-1].function if fault.frames else evidence.exercise.name
    message = f"`{name}` still raises NotImplementedError. Delete that line once your code is written."
    return why_undefined(name, evidence.program, evidence.load_faults) or Cause("unfinished", message)


def exhausted(evidence: Evidence) -> Cause | None:
    fault = evidence.example.outcome.fault
    causes = {
        "RecursionError": Cause("endless-recursion", "Your function keeps calling itself, and never reaches an end."),
        "MemoryError": Cause("memory-limit", "Your function asks for far more memory than these small inputs need."),
        "TooLarge": Cause("result-too-large", f"Your result is far too large: {fault and fault.text}."),
    }
    return causes.get(fault.kind) if fault else None


def _leans_on(name: str, detail: str) -> Cause:
    message = f"Your function reads `{name}`, a variable from elsewhere in the notebook{detail}."
    return Cause("notebook-global", f"{message} It has to work from its arguments alone.")


def notebook_global(evidence: Evidence) -> Cause | None:
    """A variable from outside, in the place of an argument or of a size that the arguments fix."""
    program, case = evidence.program, evidence.example.case
    definition = program.definition(evidence.exercise.name)
    if definition is None or not definition.is_definition:
        return None

    def is_data(name: str) -> bool:
        source = program.definition(name)
        if source is None or source.is_definition or source.imports:
            return False
        return not isinstance(getattr(source.node, "value", None), ast.Lambda | ast.Attribute | ast.Name)

    variables = sorted(filter(is_data, definition.reads))
    stand_ins = [name for name in variables if name in case.args or name in evidence.dimensions(case)]
    if variables and (unused := definition.unused_parameters):
        return _leans_on("`, `".join(stand_ins or variables), f", and never uses its argument `{unused[0]}`")
    return _leans_on(stand_ins[0], "") if stand_ins else None
