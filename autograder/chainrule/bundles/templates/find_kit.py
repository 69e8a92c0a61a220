# @title Run this cell first. It finds the course's kit.
def _find_kit(lesson: str, workspace: str) -> None:
    import importlib.util
    import os
    import site
    import subprocess
    import sys
    import zipfile
    from pathlib import Path
    from typing import NoReturn

    def stop(advice: str) -> NoReturn:
        # Jupyter shows these lines in place of a traceback.
        raise type("KitNotFound", (Exception,), {"_render_traceback_": lambda self: [advice]})(advice)

    here, colab = Path.cwd(), "COLAB_RELEASE_TAG" in os.environ
    installed = getattr(importlib.util.find_spec("chainrule"), "origin", None)
    if installed and not colab:
        return
    if sys.version_info < (3, 11):  # noqa: UP036
        stop("This kernel's Python is too old. Choose one with Python 3.11 or later, under Kernel > Change Kernel.")

    for upload in filter(zipfile.is_zipfile, here.glob("*.zip")):
        with zipfile.ZipFile(upload) as archive:
            if f"{workspace}/{lesson}/key.json" in archive.namelist():
                archive.extractall(here, [name for name in archive.namelist() if not (here / name).exists()])
    places = [here, *here.parents, here / "drive/MyDrive" / workspace, here / workspace, Path.home() / workspace]
    top = next((place for place in places if os.access(place / lesson, os.R_OK) and any(place.glob("kit/*.whl"))), None)
    if top is None:
        where = "Open the Files panel on the left" if colab else "Open this notebook's folder"
        stop(f"The kit is not here yet. {where}, upload the course's zip file, and run this cell again.")

    if not installed:
        wheel = max(top.glob("kit/*.whl"))
        by_hand = f'run this in a new cell, and restart the kernel:\n\n%pip install "{wheel}"'
        if not colab and "JUPYTERHUB_USER" not in os.environ:
            stop(f"This Python lacks the kit. Open the course with `python3 start.py` in {top}. Or {by_hand}")
        print("Installing the kit…")
        pip = [sys.executable, "-m", "pip", "install", "--quiet", str(wheel)]
        if (done := subprocess.run(pip, capture_output=True, text=True, errors="replace")).returncode:
            stop(f"{done.stderr[-600:]}\nThe kit could not be installed. Show your instructor this, or {by_hand}")
        if site.ENABLE_USER_SITE:
            sys.path.insert(0, site.getusersitepackages())
        importlib.invalidate_caches()
    if colab:
        os.chdir(top / lesson)
    print("The kit is ready.")


_find_kit("@lesson@", "@workspace@")
