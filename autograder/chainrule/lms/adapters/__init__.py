"""One module for each LMS. Each defines a subclass of `Adapter`, and needs no mention anywhere else."""

import pkgutil
from importlib import import_module

from chainrule.lms.adapters.base import Adapter
from chainrule.lms.people import LmsIdentity
from chainrule.tables import Table

for _module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

ADAPTERS = sorted((kind() for kind in Adapter.__subclasses__()), key=lambda lms: (lms.loose_names, lms.name))
NAMES = ", ".join(sorted(lms.name for lms in ADAPTERS))


def adapter_of(sender: LmsIdentity) -> Adapter:
    return next((lms for lms in ADAPTERS if lms.name.lower() == sender.lms), Adapter())


def writer_of(table: Table) -> Adapter:
    return next((lms for lms in ADAPTERS if lms.wrote(table)), Adapter())
