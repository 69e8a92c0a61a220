"""The one way into the gradebook: nbgrader's own tables, ours beside them, and a transaction on them."""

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
from sqlalchemy import Column, DateTime, Float, Integer, String, Table, Text

from chainrule.errors import UserError

TABLES_VERSION = 1
_OURS = sqlalchemy.MetaData()
_VERSION = Table("chainrule_version", _OURS, Column("version", Integer, primary_key=True))
# By a grade's id: a digest of the answer that formgrader shows, which is what a mark given there is a mark of.
# By a submission's id: a digest of the reasons for formgrader's flag.
Table("chainrule_answer", _OURS, Column("id", String(32), primary_key=True), Column("digest", String(32)))
# Every change made by `chainrule mark`, by the id of the grade, submission or match. Rows are only ever added.
Table(
    "chainrule_history",
    _OURS,
    Column("serial", Integer, primary_key=True),
    Column("id", String(32), index=True),
    Column("score", Float),
    Column("comment", Text),
    Column("item", String(32), index=True),
    Column("work", String(32)),
    Column("marker", Text),
    Column("via", String(16)),
    Column("time", DateTime),
)
# Rubric items. `declared` is the points that the rubric's file last gave, and is null for a marker's own item.
Table(
    "chainrule_item",
    _OURS,
    Column("id", String(32), primary_key=True),
    Column("question", String(32), index=True),
    Column("position", Integer),
    Column("points", Float),
    Column("text", Text),
    Column("declared", Float),
)
# Which open marking page each answer has been dealt to.
Table(
    "chainrule_hold",
    _OURS,
    Column("id", String(32), primary_key=True),
    Column("page", String(64)),
    Column("marker", Text),
    Column("until", DateTime),
)


class GradebookError(UserError):
    """The database is busy, full or damaged."""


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


@cache
def tables() -> Any:
    return SimpleNamespace(**_schema().tables, **_OURS.tables)


def _latest_revision() -> str:
    """What `alembic heads` would say, without the second that it takes."""
    scripts = "\n".join(path.read_text("utf-8") for path in _nbgrader_folder().glob("alembic/versions/*.py"))
    known, replaced = (set(re.findall(rf"(?m)^{name} = ['\"](\w+)", scripts)) for name in ("revision", "down_revision"))
    (latest,) = known - replaced
    return latest


@cache
def _engine(url: str) -> Any:
    """It keeps compiled statements, and no connection."""
    waiting = {"timeout": 60} if url.startswith("sqlite") else {}
    return sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool, connect_args=waiting)


@contextmanager
def transaction(url: str) -> Iterator[Any]:
    """A connection whose changes are kept all together or not at all. An empty database gets nbgrader's tables."""
    schema, on_file = _schema(), url.startswith("sqlite")
    try:
        with _engine(url).begin() as connection:
            if on_file:
                # SQLite would otherwise begin at the first write, and a marker could get in after our reads.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            if not (present := sqlalchemy.inspect(connection).get_table_names()):
                schema.create_all(connection, checkfirst=False)
                connection.exec_driver_sql("CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL)")
                connection.execute(
                    sqlalchemy.text("INSERT INTO alembic_version VALUES (:v)"), {"v": _latest_revision()}
                )
            if missing := [table for name, table in _OURS.tables.items() if name not in present]:
                _OURS.create_all(connection, missing)
            if (version := connection.scalar(sqlalchemy.select(_VERSION))) is None:
                connection.execute(_VERSION.insert(), {"version": TABLES_VERSION})
            elif version != TABLES_VERSION:
                raise UserError(f"The gradebook's tables have format {version}, which needs a newer chainrule.")
            yield connection
    except sqlalchemy.exc.SQLAlchemyError as error:
        cause = getattr(error, "orig", error)
        advice = " If it comes from an older nbgrader, run `nbgrader db upgrade`." if "no such" in str(cause) else ""
        raise GradebookError(f"The gradebook was left as it was: {cause}.{advice}") from None
