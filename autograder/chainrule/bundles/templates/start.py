"""Sets the course up in .venv, the first time, and opens JupyterLab.

python3 start.py            open JupyterLab
python3 start.py status     or any other chainrule command, such as check or hint
"""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
VENV = HERE / ".venv"
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = PROGRAMS / ("python.exe" if os.name == "nt" else "python")


def set_up() -> None:
    wheels = sorted(HERE.glob("kit/*.whl"))
    if not wheels:
        sys.exit(f"There is no kit in {HERE}. Unzip the whole download, and run the start.py that is in it.")
    # A newer kit, or a folder that has moved, needs installing again.
    stamp, wanted = VENV / "installed", hashlib.sha256(wheels[-1].read_bytes() + os.fsencode(HERE)).hexdigest()
    if PYTHON.exists() and stamp.exists() and stamp.read_text() == wanted:
        return
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"The course needs Python 3.11 or later, and this is {sys.version.split()[0]}. See python.org.")
    print("Setting up. This needs the internet, and happens only once.", file=sys.stderr, flush=True)
    if not PYTHON.exists() and subprocess.call([sys.executable, "-m", "venv", "--clear", str(VENV)]):
        shutil.rmtree(VENV, ignore_errors=True)
        sys.exit("Python could not make a virtual environment. On Debian or Ubuntu: sudo apt install python3-venv")
    pip = [str(PYTHON), "-I", "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-compile"]
    for packages in (["--force-reinstall", "--no-deps", str(wheels[-1])], [str(wheels[-1]), "jupyterlab"]):
        if subprocess.call(pip + packages):
            sys.exit("The installation failed, for the reason above. Check your connection, and run this again.")
    stamp.write_text(wanted)


def main(args: "list[str]") -> int:
    set_up()
    path = f"{PROGRAMS}{os.pathsep}{os.environ.get('PATH', '')}"
    is_command = bool(args) and not args[0].startswith("-")
    program = ["chainrule"] if is_command else ["jupyterlab", "--notebook-dir", str(HERE)]
    with subprocess.Popen([str(PYTHON), "-P", "-m", *program, *args], env=dict(os.environ, PATH=path)) as running:
        while True:
            try:
                return running.wait()
            except KeyboardInterrupt:  # JupyterLab gets it too, and asks whether to stop.
                continue


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
