#!/usr/bin/env bash
# Runs journey.py under Wine, with Windows' own Python: a student with a bundle's wheel, an instructor with the kit's.
#
#     scripts/wine.sh FOLDER [PYTEST OPTIONS]
#
# Needs wine, ld, micromamba, uv and chainrule on the PATH, and the network. FOLDER keeps the downloads.
set -euo pipefail
mkdir -p "${1:?Name a folder for Wine and Python.}"
folder=$(realpath "$1")
shift
cd "$(dirname "$0")/.."
# A Windows user has none of these.
unset PYTHONDONTWRITEBYTECODE PYTHONUNBUFFERED PYTHONUTF8 PYTHONIOENCODING
# Wine's own C library lacks functions that NumPy calls. Mono and Gecko are not needed.
export WINEPREFIX="$folder/wine" WINEDEBUG=-all WINEDLLOVERRIDES="ucrtbase=n,b;mscoree,mshtml="

if [ ! -e "$folder/python/python.exe" ]; then
    micromamba create --yes --quiet --prefix "$folder/python" --platform win-64 --channel conda-forge python=3.12
fi
rm -f "$folder/python/DLLs/_wmi.pyd" # Wine 8 lacks what it calls.
[ -d "$WINEPREFIX" ] || wine winecfg -v win10
# Libraries written in Rust get random bytes from a DLL that Wine 8 lacks. This one forwards to an older function.
printf 'LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n' >"$folder/random.def"
ld -m i386pep --shared --entry 0 "$folder/random.def" -o "$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll"

install() {
    uv pip install --quiet --constraint constraints.txt --python-platform windows --python-version 3.12 \
        --target "$folder/python/Lib/site-packages" "$@"
}
journey() {
    # Windows' Python cannot start under Wine with a file for its input or output, so both are pipes.
    : | wine "$folder/python/python.exe" -m pytest -v -p no:cacheprovider scripts/journey.py "$@" 2>&1 | cat
}

rm -rf "$folder/wheels" "$folder/python/Lib/site-packages"
chainrule bundle students --out "$folder/wheels/students.zip"
python3 -m zipfile --extract "$folder/wheels/students.zip" "$folder/wheels"
uv build --quiet --wheel --out-dir "$folder/wheels"
wheel=$(echo "$folder"/wheels/*.whl)

status=0
install "$folder"/wheels/*/kit/*.whl ipykernel nbclient
journey -k student "$@" || status=1
install --reinstall-package chainrule "${wheel}[instructor]"
# Deno crashes under Wine 8, and `demo` starts it too.
journey -k "instructor and not wasm and not demo" "$@" || status=1
exit "$status"
