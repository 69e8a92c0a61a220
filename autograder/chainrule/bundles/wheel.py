"""The engine as a wheel, written directly, so that a bundle needs no build tool and no network."""

import base64
import hashlib
import io
import stat
import tomllib
import zipfile
from importlib import metadata

from chainrule.course import ENGINE, KIT
from chainrule.submission.find import files_of

Files = dict[str, bytes]
"""By their paths in a zip."""

_ENTRY_POINTS = "[console_scripts]\nchainrule = chainrule.cli:main\n\n[pytest11]\nchainrule = chainrule.pytest_plugin\n"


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


def _about() -> tuple[str, str, list[str], str]:
    """The version, the Pythons, the requirements and the licence: of the checkout, or else of what is installed."""
    if not KIT.is_relative_to(ENGINE):
        project = tomllib.loads((KIT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
        licence = (KIT / "LICENSE").read_text(encoding="utf-8")
        return project["version"], project["requires-python"], project["dependencies"], licence
    installed = metadata.distribution("chainrule")
    needs = [need for need in installed.requires or () if "extra ==" not in need]
    return (
        installed.version,
        installed.metadata["Requires-Python"],
        needs,
        installed.read_text("licenses/LICENSE") or "",
    )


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
    texts = {
        "METADATA": "\n".join([*fields, *(f"Requires-Dist: {need}" for need in needs), ""]),
        "WHEEL": "Wheel-Version: 1.0\nGenerator: chainrule\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "entry_points.txt": _ENTRY_POINTS,
        "licenses/LICENSE": licence,
    }
    files |= {f"{info}/{name}": text.encode() for name, text in texts.items()}
    files[f"{info}/RECORD"] = ("".join(map(_record, files, files.values())) + f"{info}/RECORD,,\n").encode()
    return f"chainrule-{version}-py3-none-any.whl", zipped(files)
