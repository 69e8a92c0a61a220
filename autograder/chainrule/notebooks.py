"""Writing a notebook's JSON as Jupyter does. nbformat would also validate it, which takes longer than grading it."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

PYTHON = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}


def _stored(cell: Mapping[str, Any]) -> dict[str, Any]:
    defaults: dict[str, Any] = {"execution_count": None, "outputs": []} if cell["cell_type"] == "code" else {}
    return {"metadata": {}, **defaults, **cell, "source": "".join(cell["source"]).splitlines(keepends=True)}


def notebook_json(cells: Sequence[Mapping[str, Any]], metadata: Mapping[str, Any] = PYTHON) -> bytes:
    """A cell needs only its `cell_type` and `source`. Either all of them have an `id`, or none."""
    minor = 5 if all("id" in cell for cell in cells) else 4
    notebook = {"cells": list(map(_stored, cells)), "metadata": metadata, "nbformat": 4, "nbformat_minor": minor}
    return msgspec.json.format(msgspec.json.encode(notebook, order="sorted"), indent=1) + b"\n"
