"""Two things in nbgrader that no setting reaches. They change only for a converter that has one of our exporters."""

from typing import Any

from nbgrader.apps import api
from nbgrader.converters import BaseConverter, NbGraderException

_list_notebooks, _capture_log = BaseConverter.init_notebooks, api.capture_log


def _list_work(converter: Any) -> None:
    """nbgrader gives up if it finds no notebook, before the exporter that can deal with that is made."""
    stands_in = getattr(converter.exporter_class, "needs_no_notebook", None)
    if stands_in and stands_in(converter):
        converter.assignments, converter.notebooks = {}, []
    else:
        _list_notebooks(converter)


def _report_plainly(app: Any, *args: Any, **options: Any) -> dict[str, Any]:
    """Formgrader shows every failure as a traceback."""
    result = _capture_log(app, *args, **options)
    if refusal := getattr(app, "chainrule_refusal", None):
        result["error"] = refusal
    return result


def refuse(converter: Any, message: object) -> None:
    converter.log.error("%s", message)
    converter.chainrule_refusal = str(message)
    raise NbGraderException(str(message))


def install() -> None:
    BaseConverter.init_notebooks, api.capture_log = _list_work, _report_plainly
