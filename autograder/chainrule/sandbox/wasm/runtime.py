"""Fetching Pyodide and its libraries into the user's cache folder, once."""

import os
import shutil
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from deno import find_deno_bin
from filelock import FileLock
from platformdirs import user_cache_path

from chainrule.files import digest
from chainrule.sandbox.wasm.bundle import bundle
from chainrule.sandbox.wasm.errors import WasmUnavailable
from chainrule.sandbox.wasm.host import HERE, Host, Kind

_PYODIDE, _PYTHON, _PLATFORM = "314.0.8", "3.14", "pyemscripten_2026_0_wasm32"
_STDLIB = f"/lib/python{_PYTHON}"
PACKAGES = f"{_STDLIB}/site-packages"
_COMPILERS = ("bundle.py", "precompile.py")


def _run(step: str, *command: str | Path, folder: Path) -> None:
    print(f"  {step}", file=sys.stderr, flush=True)
    environment = os.environ | {"DENO_DIR": str(folder / "deno"), "DENO_NO_UPDATE_CHECK": "1"}
    if subprocess.run(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=2).returncode:
        raise WasmUnavailable(
            "it could not be fetched, for the reason above. It needs the network once, through pip and Deno."
        )


def _unzipped(archive: Path, folder: str) -> Iterator[tuple[str, bytes]]:
    with zipfile.ZipFile(archive) as files:
        for name in files.namelist():
            if not name.endswith(("/", ".pyi")) and "tests" not in PurePosixPath(name).parts:
                yield f"{folder}/{name}", files.read(name)


def _install(runtime: Path) -> None:
    print(f"Setting up the WebAssembly sandbox, once, in {runtime}", file=sys.stderr)
    (fetched := runtime / "fetched").mkdir(parents=True)
    shutil.copyfile(HERE / "deno.lock", fetched / "deno.lock")
    (fetched / "deno.json").write_text('{"nodeModulesDir": "auto"}', encoding="utf-8")
    _run("1/3 Fetching Pyodide", find_deno_bin(), "cache", f"npm:pyodide@{_PYODIDE}", folder=fetched)
    download = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:", "--require-hashes"]
    target = [f"--platform={_PLATFORM}", f"--python-version={_PYTHON}", "--dest=."]
    _run("2/3 Fetching its libraries", *download, *target, "-r", HERE / "requirements.txt", folder=fetched)

    print("  3/3 Compiling them", file=sys.stderr, flush=True)
    pyodide = fetched / "node_modules/pyodide"
    for name in ("pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "pyodide-lock.json"):
        shutil.copyfile(pyodide / name, runtime / name)
    zipfile.ZipFile(runtime / "empty.zip", "w").close()
    files = dict(_unzipped(pyodide / "python_stdlib.zip", _STDLIB))
    for wheel in sorted(fetched.glob("*.whl")):
        files.update(_unzipped(wheel, PACKAGES))
    (fetched / "sources").write_bytes(bundle(files))
    host = Host(runtime, 2048, "fetched/sources")
    try:
        compilers = {f"/work/chainrule/sandbox/wasm/{name}": (HERE / name).read_bytes() for name in _COMPILERS}
        host.start("from chainrule.sandbox.wasm.precompile import main; main()", compilers, Kind.PREPARE)
        (fetched / "library").write_bytes(host.finish())
    except OSError as error:
        raise WasmUnavailable(str(error)) from None
    finally:
        host.kill()
    (fetched / "library").replace(runtime / "library")
    shutil.rmtree(fetched, ignore_errors=True)


def fetch_runtime() -> Path:
    """Its folder. `library` arrives last, so a folder without it is the remains of an interrupted attempt."""
    pins = digest([(HERE / name).read_bytes() for name in ("deno.lock", "requirements.txt", *_COMPILERS)])
    cache = Path(os.environ.get("CHAINRULE_CACHE") or user_cache_path("chainrule", appauthor=False)).resolve()
    runtime = cache / f"wasm-{pins[:12]}"
    if not (runtime / "library").is_file():
        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(cache / "wasm.lock"):
            if not (runtime / "library").is_file():
                shutil.rmtree(runtime, ignore_errors=True)
                _install(runtime)
    return runtime
