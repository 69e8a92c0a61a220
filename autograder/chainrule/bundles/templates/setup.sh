#!/usr/bin/env bash
# Gradescope runs this once, as root, when it builds the image.
set -euo pipefail
source="${CHAINRULE_ROOT:-/autograder}/source"
# Outside /autograder and /root, since students' code may run as another user, who must be able to read Python.
home="${CHAINRULE_HOME:-/opt/chainrule}"
export DEBIAN_FRONTEND=noninteractive UV_PYTHON_INSTALL_DIR="$home/python" UV_NO_CACHE=1
umask 022

install() {
    apt-get update -q
    apt-get install -y -q --no-install-recommends "$@"
}

if ! python3 -m pip --version || ! python3 -c 'import ctypes; ctypes.CDLL("libseccomp.so.2")'; then
    install python3-pip libseccomp2
fi
python3 -m pip install --quiet --upgrade --target "$home/tools" uv
uv="$home/tools/bin/uv"

# The default image has Python 3.10. uv finds or fetches 3.11, and failing that Ubuntu has a build of its own.
rm -rf "$home/venv"
if ! "$uv" venv --python 3.11 "$home/venv"; then
    install python3.11
    "$uv" venv --python 3.11 "$home/venv"
fi
wheel=$(echo "$source"/kit/*.whl)
"$uv" pip install --python "$home/venv" --compile-bytecode --constraint "$source/constraints.txt" "${wheel}[grader]"
"$home/venv/bin/python" -I -c 'import chainrule.bundles.gradescope'
