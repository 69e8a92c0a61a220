"""The engine as a wheel, written directly, so that a bundle needs no build tool and no network."""

import base64
import hashlib
import io
import re
import stat
import tomllib
import zipfile
from importlib import metadata

from chainrule.course import ENGINE, KIT
from chainrule.submission.find import files_of

Files = dict[str, bytes]
"""By their paths in a zip."""

_ENTRY_POINTS = (
    "[console_scripts]\nchainrule = chainrule.cli:script\n\n[pytest11]\nchainrule = chainrule.pytest_plugin\n"
)
_EXTRAS = ("cluster", "instructor", "wasm")
_STUDENT_LIBRARIES = {
    *("ipython", "matplotlib", "msgspec", "numpy", "pillow", "prompt-toolkit", "pytest", "sympy", "watchfiles"),
    "colorama",
    *("charset-normalizer", "python-calamine"),  # A lesson can load its lecturer's own table.
}


def zipped(files: Files) -> bytes:
    """The same files give the same bytes. Scripts are executable."""
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in sorted(files.items()):
            entry = zipfile.ZipInfo(name, (2020, 1, 1, 0, 0, 0))
            entry.create_system = 3  # Unix, or the mode would be ignored.
            entry.external_attr = (stat.S_IFREG | (0o755 if content.startswith(b"#!") else 0o644)) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return data.getvalue()


def _in_extra(need: str, extra: str) -> str:
    library, _, marker = need.partition(";")
    return f"{library}; ({marker.strip()}) and extra == '{extra}'" if marker else f"{library}; extra == '{extra}'"


def _about() -> tuple[str, str, list[str], str]:
    """The version, the Pythons, the requirements and the licence: of the checkout, or else of what is installed."""
    if not KIT.is_relative_to(ENGINE):
        project = tomllib.loads((KIT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
        extras = [_in_extra(need, extra) for extra in _EXTRAS for need in project["optional-dependencies"][extra]]
        licence = (KIT / "LICENSE").read_text(encoding="utf-8")
        return project["version"], project["requires-python"], project["dependencies"] + extras, licence
    installed = metadata.distribution("chainrule")
    needs = [need for need in installed.requires or () if "extra == 'dev'" not in need]
    licence = installed.read_text("licenses/LICENSE") or ""
    return installed.version, installed.metadata["Requires-Python"], needs, licence


def _for_students(needs: list[str]) -> list[str]:
    """What else the kit always installs becomes the extra `grader`, which the other extras include."""
    slim = {
        need if "extra ==" in need or re.split(r"[^\w-]", need)[0] in _STUDENT_LIBRARIES else _in_extra(need, "grader")
        for need in needs
    }
    return sorted(slim | {_in_extra("chainrule[grader]", extra) for extra in _EXTRAS})


def _record(name: str, content: bytes) -> str:
    hashed = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return '"{}",sha256={},{}\n'.format(name.replace('"', '""'), hashed, len(content))


def engine_wheel(kit: Files) -> tuple[str, bytes]:
    """Its file name and content. `kit` takes the place of whatever course came with this engine."""
    own = [path for path in files_of(ENGINE) if not path.is_relative_to(ENGINE / "kit")]
    files = {f"chainrule/{path.relative_to(ENGINE).as_posix()}": path.read_bytes() for path in own}
    files |= {f"chainrule/kit/{name}": content for name, content in kit.items()}
    version, pythons, needs, licence = _about()
    info = f"chainrule-{version}.dist-info"
    fields = ["Metadata-Version: 2.1", "Name: chainrule", f"Version: {version}", f"Requires-Python: {pythons}"]
    fields += [f"Provides-Extra: {extra}" for extra in ("grader", *_EXTRAS)]
    fields += [f"Requires-Dist: {need}" for need in _for_students(needs)]
    texts = {
        "METADATA": "\n".join([*fields, ""]),
        "WHEEL": "Wheel-Version: 1.0\nGenerator: chainrule\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "entry_points.txt": _ENTRY_POINTS,
        "licenses/LICENSE": licence,
    }
    files |= {f"{info}/{name}": text.encode() for name, text in texts.items()}
    files[f"{info}/RECORD"] = ("".join(map(_record, files, files.values())) + f"{info}/RECORD,,\n").encode()
    return f"chainrule-{version}-py3-none-any.whl", zipped(files)
