"""The project's tasks, on any system: `python tasks.py demo`, or `make demo`.

Each sets up what it needs in a virtual environment: .venv, or the folder that VENV names.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / os.environ.get("VENV", ".venv")
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")

PYTEST = "pytest -q -n auto --dist worksteal"
# Most tests use Linux's own confinement. These do not.
PORTABLE = (
    "scripts/journey.py tests/end_to_end/test_student.py tests/end_to_end/test_install.py"
    " tests/submission/test_loader.py tests/sandbox/test_wire.py"
)
TASKS = {
    "install": [],
    "demo": ["chainrule demo"],
    "test": [f"{PYTEST} -m not(slow)" if sys.platform == "linux" else f"{PYTEST} {PORTABLE}"],
    "test-slow": [f"{PYTEST} -m slow"],
    "lint": ["ruff check .", "ruff format --check .", "mypy", "lint-imports --no-cache", "chainrule build --check"],
    "audit": ["chainrule audit"],
    "bench": ["python -m benchmarks"],
}


def run(program: Path, *args: str) -> None:
    path = f"{PROGRAMS}{os.pathsep}{os.environ.get('PATH', '')}"
    if status := subprocess.call([str(program), *args], cwd=ROOT, env=dict(os.environ, PATH=path)):
        sys.exit(status)


def install(for_development: bool) -> None:
    """Again only when the requirements have changed."""
    wanted = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    stamps = [VENV / ".dev"] if for_development else [VENV / ".base", VENV / ".dev"]
    if any(stamp.is_file() and stamp.read_bytes() == wanted for stamp in stamps):
        return
    if not any(PROGRAMS.glob("pip*")):
        run(Path(sys.executable), "-m", "venv", str(VENV))
    print(f"Installing into {VENV}", file=sys.stderr, flush=True)
    pip = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--constraint", "constraints.txt"]
    run(PROGRAMS / "python", *pip, "--editable", ".[dev]" if for_development else ".")
    stamps[0].write_bytes(wanted)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="+", choices=TASKS)
    tasks = parser.parse_args().tasks
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"chainrule needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    install(for_development=set(tasks) != {"demo"})
    # An editable install is not compiled, and under PYTHONDONTWRITEBYTECODE every process would do it again.
    run(PROGRAMS / "python", "-m", "compileall", "-q", "autograder")
    for task in tasks:
        for program, *args in map(str.split, TASKS[task]):
            run(PROGRAMS / program, *args)


if __name__ == "__main__":
    main()
