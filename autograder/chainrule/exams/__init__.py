"""Problems that differ for every student: set from a family, derived by SymPy, stored, and graded."""

from chainrule.course import Course


def exams_in(course: Course, issued: bool = False) -> list[str]:
    """The names of a course's exams. With `issued`, also those whose definition has gone since."""
    records = course.seed_file.parent.glob("exams/*/issued.json") if issued else ()
    return sorted({path.parent.name for path in (*course.root.glob("source/*/exam.py"), *records)})
