"""nbgrader's own database tables, and a transaction on them."""

import importlib.util
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import sqlalchemy

from chainrule.errors import UserError


def _nbgrader_folder() -> Path:
    if (spec := importlib.util.find_spec("nbgrader")) is None or spec.origin is None:
        raise UserError("The gradebook needs nbgrader. Install the kit with its `instructor` extra.")
    return Path(spec.origin).parent


@cache
def _schema() -> Any:
    """Load nbgrader/api.py on its own, under another name.

    `import nbgrader.api` also loads a web server and a JSON Schema validator, which takes longer than grading a
    class. The models use nothing from the three modules beside them, so those are left empty.
    """
    package = "_nbgrader_models"
    for name in ("", ".utils", ".dbutil", ".auth"):
        empty = sys.modules[package + name] = ModuleType(package + name)
        vars(empty).update(__path__=[str(_nbgrader_folder())], _temp_alembic_ini=None, Authenticator=object)
    return importlib.import_module(f"{package}.api").Base.metadata


def tables() -> Any:
    return SimpleNamespace(**_schema().tables)


def _latest_revision() -> str:
    """What `alembic heads` would say, without the second that it takes."""
    scripts = "\n".join(path.read_text("utf-8") for path in _nbgrader_folder().glob("alembic/versions/*.py"))
    known, replaced = (set(re.findall(rf"(?m)^{name} = ['\"](\w+)", scripts)) for name in ("revision", "down_revision"))
    (latest,) = known - replaced
    return latest


@contextmanager
def transaction(url: str) -> Iterator[Any]:
    """A connection whose changes are kept all together or not at all. An empty database gets nbgrader's tables."""
    schema, on_file = _schema(), url.startswith("sqlite")
    try:
        engine = sqlalchemy.create_engine(
            url, poolclass=sqlalchemy.NullPool, connect_args={"timeout": 60} if on_file else {}
        )
        with engine.begin() as connection:
            if on_file:
                # SQLite would otherwise begin at the first write, and a marker could get in after our reads.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            if not sqlalchemy.inspect(connection).get_table_names():
                schema.create_all(connection, checkfirst=False)
                connection.exec_driver_sql("CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL)")
                connection.execute(
                    sqlalchemy.text("INSERT INTO alembic_version VALUES (:v)"), {"v": _latest_revision()}
                )
            yield connection
    except sqlalchemy.exc.SQLAlchemyError as error:
        cause = getattr(error, "orig", error)
        advice = " If it comes from an older nbgrader, run `nbgrader db upgrade`." * ("no such" in str(cause))
        raise UserError(f"The gradebook was left as it was: {cause}.{advice}") from None
