"""An audit, as a table and a list of what needs the author's attention."""

from collections.abc import Iterator

from chainrule.authoring.audit import RECORDS, Audit, Fate

EXPLAINED: tuple[Fate, ...] = ("known", "values", "derived")
CAUGHT: tuple[Fate, ...] = (*EXPLAINED, "narrowed", "unnamed")
_COLUMNS = ("known mistakes", "mutants", "caught", "equivalent", "survived", "with a cause")


def totals(audits: list[Audit]) -> dict[str, int]:
    fates: tuple[Fate, ...] = (*CAUGHT, "equivalent", "survived")
    return {
        "known_mistakes": sum(audit.known_mistakes for audit in audits),
        "missed_mistakes": sum(len(audit.missed_mistakes) for audit in audits),
        "mutants": sum(len(audit.mutants) for audit in audits),
        "caught": sum(audit.count(*CAUGHT) for audit in audits),
        "with_a_cause": sum(audit.count(*EXPLAINED) for audit in audits),
    } | {fate: sum(audit.count(fate) for audit in audits) for fate in fates}


def _share(count: int, whole: int) -> str:
    return f"{count / whole:.0%}" if whole else "-"


def _line(title: str, width: int, cells: tuple[object, ...]) -> str:
    return "  ".join([f"{title:<{width}}", *(f"{cell!s:>{len(name)}}" for cell, name in zip(cells, _COLUMNS))])


def header(width: int) -> str:
    return _line("", width, _COLUMNS)


def row(title: str, width: int, audits: list[Audit]) -> str:
    t = totals(audits)
    known = f"{t['known_mistakes'] - t['missed_mistakes']}/{t['known_mistakes']}"
    share = _share(t["with_a_cause"], t["caught"])
    return _line(title, width, (known, t["mutants"], t["caught"], t["equivalent"], t["survived"], share))


def remarks(audits: list[Audit]) -> Iterator[str]:
    t = totals(audits)
    known, values, derived, narrowed, unnamed = (_share(t[fate], t["caught"]) for fate in CAUGHT)
    yield f"\nOf those caught: {known} match a known mistake, {values} are explained from the values or the error,"
    yield f"{derived} match a derived slip, {narrowed} are narrowed down, and {unnamed} get only a counterexample."
    for audit in audits:
        yield from (f"\n{audit.assignment}: the known mistake {name} passes." for name in audit.missed_mistakes)
        for survivor in (mutant for mutant in audit.mutants if mutant.fate == "survived"):
            yield f"\n{audit.assignment}: a mutant of {survivor.name} survives."
            yield f"  - {survivor.before}\n  + {survivor.mutant}"
        for record in audit.unused_records:
            yield f"\n{audit.assignment}: {RECORDS} has a record that is not needed. {record}"
    if t["survived"]:
        yield f"\nAdd a case that exposes each survivor. If it is a right answer, record it in private/{RECORDS}:\n"
        yield '[[equivalent]]\nname = "NAME"\nreason = "Why it is right."\nmutants = ["the line after +"]'
