"""Dealing work to open pages. The holds are in the gradebook, so that several servers can share a class."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from sqlalchemy import or_, select

from chainrule.gradebook.models import tables
from chainrule.marking.marks import Marker, now

_HELD_FOR = timedelta(minutes=3)


@dataclass(frozen=True)
class Holds:
    connection: Any
    page: str
    marker: Marker

    def release(self) -> dict[str, str]:
        """Gives up this page's holds, and returns the other pages', with their markers."""
        holds = tables().chainrule_hold
        self.connection.execute(holds.delete().where(or_(holds.c.page == self.page, holds.c.until < now())))
        return dict(self.connection.execute(select(holds.c.id, holds.c.marker)).all())

    def take(self, id: str) -> None:
        row = {"id": id, "page": self.page, "marker": self.marker.name, "until": now() + _HELD_FOR}
        self.connection.execute(tables().chainrule_hold.insert(), row)
