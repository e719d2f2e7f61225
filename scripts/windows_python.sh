#!/usr/bin/env bash
# Usage: scripts/windows_python.sh FOLDER PYTHON
#
# Unpacks conda-forge's Python for 64-bit Windows into a folder, with NumPy and pytest.
set -euo pipefail
folder=$1 python=$2 version=3.11
[ ! -e "$folder/complete" ] || exit 0

[ -e "$folder/python.exe" ] ||
    micromamba create --quiet --yes --prefix "$folder" --platform win-64 --channel conda-forge \
        "python=$version"
# Its pip lands in lib, which Windows could not tell from Lib.
rm -rf "$folder/lib"
# pip chooses dependencies for the system that it runs on, and so would leave out colorama.
"$python" -m pip install --quiet --no-compile --upgrade --target "$folder/Lib/site-packages" \
    --only-binary=:all: --python-version $version --platform win_amd64 \
    numpy narwhals pytest colorama
touch "$folder/complete"
