"""The final feedback of a class, in the files that its LMS takes."""

import io
import zipfile
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from chainrule.gradebook.autograded import without_html
from chainrule.grading.feedback import FeedbackWriter
from chainrule.grading.final import ClassGrades, FinalGrade
from chainrule.lms.adapters import adapter_of
from chainrule.lms.adapters.base import Adapter, FeedbackFile, Undeliverable
from chainrule.notebooks import notebook_json
from chainrule.report.feedback import Feedback, feedback_parts
from chainrule.report.html import feedback_page


@dataclass
class Parcel:
    files: dict[str, bytes] = field(default_factory=dict)
    students: list[str] = field(default_factory=list)
    """Those whose feedback is among the files."""
    held_back: dict[str, str] = field(default_factory=dict)
    undelivered: dict[str, str] = field(default_factory=dict)
    """Their feedback is among the files, but the LMS will pass it over. This and `held_back` say why, by student."""
    systems: list[Adapter] = field(default_factory=list)


def zipped(files: dict[str, bytes], comment: bytes = b"") -> bytes:
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.comment = comment
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def _content(feedback: Feedback, name: str) -> bytes:
    """Of the kind that the file's name promises."""
    suffix = PurePosixPath(name).suffix
    if suffix == ".ipynb":
        parts = feedback_parts(feedback, markdown=True)
        return notebook_json([{"cell_type": "markdown", "source": without_html(part)} for part in parts])
    if suffix == ".py":
        lines = "\n\n".join(feedback_parts(feedback)).splitlines()
        return "".join(f"# {line}".rstrip() + "\n" for line in lines).encode()
    page = feedback_page(feedback).encode()
    return zipped({"feedback.html": page}) if suffix == ".zip" else page


def _lms_of(grade: FinalGrade) -> Adapter:
    """A receipt that was copied here with a partner's work is no way to reach this student."""
    receipt = grade.receipt
    if receipt is None or receipt.student != grade.student:
        return Adapter()
    return adapter_of(receipt.handed_in_by or receipt.sender)


def _address(grade: FinalGrade) -> FeedbackFile | None:
    if not (grade.receipt and (lms := _lms_of(grade)).name):
        raise Undeliverable("This work did not come through the LMS.")
    if not (origins := grade.receipt.origins):
        raise Undeliverable("An older chainrule collected this, and kept no file names. Run `chainrule collect` again.")
    graded = grade.record.result.file if grade.record else ""
    names = [origins[name] for name in sorted(origins, key=lambda name: name != graded)]
    return lms.feedback_file(grade.receipt.handed_in_by or grade.receipt.sender, names)


def pack(grades: ClassGrades, writer: FeedbackWriter) -> Parcel:
    parcel, recipients = Parcel(), defaultdict(list)
    parcel.systems = [lms for lms in dict.fromkeys(map(_lms_of, grades.students)) if lms.name]
    for grade in grades.students:
        try:
            file = _address(grade) if parcel.systems else None
        except Undeliverable as reason:
            file, parcel.undelivered[grade.student] = None, str(reason)
        file = file or FeedbackFile(f"{grade.student}.html")
        recipients[file.shared_by or file.name].append((file.name, grade))
    for (name, first), *others in recipients.values():
        members = [first, *(grade for _, grade in others)]
        who = ((first.receipt and first.receipt.group) or "Your group") if others else ""
        marks = [(grade.score, grade.cells, grade.comments) for grade in members]
        if first.score is not None and marks.count(marks[0]) == len(marks):
            parcel.files[name] = _content(writer.feedback(first, who), name)
            parcel.students += [grade.student for grade in members]
            continue
        waiting = [grade.student for grade in members if grade.score is None]
        cause = f"{', '.join(waiting)} has no final grade" if waiting else "its members' marks or penalties differ"
        for grade in members:
            parcel.undelivered.pop(grade.student, None)
            parcel.held_back[grade.student] = (
                f"{grade.status.capitalize()}. {grade.note}".strip()
                if grade.score is None
                else f"The LMS gives one file to the whole group, and {cause}."
            )
    return parcel
