#!/usr/bin/env bash
# Usage: scripts/arm64_python.sh FOLDER PYTHON
#
# Unpacks Python for 64-bit Arm from this Debian system's own package sources, with NumPy, SciPy
# and pytest, into a folder that QEMU can use as its root. Nothing is installed on the system.
set -euo pipefail
folder=$1 python=$2
[ ! -e "$folder/complete" ] || exit 0

mkdir -p "$folder"/apt/{lists,archives}/partial
touch "$folder/apt/status"
apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
    -o APT::Sandbox::User="$(id -un)" -o Dir::State="$folder/apt" -o Dir::Cache="$folder/apt"
    -o Dir::State::status="$folder/apt/status")
# The system's hooks may act on the system's own caches.
echo '#clear APT::Update::Post-Invoke;' >"$folder/apt/no-hooks"
"${apt[@]}" -c "$folder/apt/no-hooks" update
"${apt[@]}" install --download-only --no-install-recommends -y python3 libpython3-dev libstdc++6
for package in "$folder"/apt/archives/*.deb; do
    dpkg-deb --extract "$package" "$folder"
done
[ -e "$folder/lib" ] || ln -s usr/lib "$folder/lib"

version=$(basename "$(readlink -f "$folder/usr/bin/python3")")
"$python" -m pip install --quiet --no-compile --upgrade --target "$folder/packages" \
    --only-binary=:all: --python-version "${version#python}" \
    --platform manylinux_2_28_aarch64 --platform manylinux_2_27_aarch64 \
    --platform manylinux2014_aarch64 numpy narwhals scipy pytest
touch "$folder/complete"
