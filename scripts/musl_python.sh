#!/usr/bin/env bash
# Usage: scripts/musl_python.sh FOLDER PYTHON
#
# Compiles this Debian system's Python from its source package against musl, as FOLDER/source/python,
# and unpacks musl's wheels of NumPy and pytest beside it. Nothing is installed on the system.
set -euo pipefail
folder=$1 python=$2
[ ! -e "$folder/complete" ] || exit 0
name=$(basename "$(readlink -f /usr/bin/python3)")

mkdir -p "$folder"/{apt/lists/partial,source}
cd "$folder/apt"
sed 's/^Types:.*/Types: deb-src/' /etc/apt/sources.list.d/debian.sources >debian.sources
# The system's hooks may act on the system's own caches.
echo '#clear APT::Update::Post-Invoke;' >no-hooks
apt=(apt-get -qq -c no-hooks -o APT::Sandbox::User="$(id -un)" -o Dir::State="$PWD"
    -o Dir::Cache="$PWD" -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts="$PWD")
"${apt[@]}" update
"${apt[@]}" source --download-only "$name"
tar -x -f "$name"_*.orig.tar.?z --strip-components=1 -C ../source

cd ../source
# musl-gcc gives glibc's name for the platform, which configure would refuse.
sed -i 's/\$CC --print-multiarch/true/' configure
./configure --quiet --build="$(uname -m)-linux-musl" --with-pkg-config=no --disable-test-modules \
    CC=musl-gcc OPT="-O0 -DNDEBUG" MODULE_BUILDTYPE=static
cp Modules/Setup.stdlib Modules/Setup.local
make --silent Makefile
make --silent -j"$(nproc)" pybuilddir.txt

# Wheels for musl 1.2 use a kind of relocation that Debian 12's loader lacks.
"$python" -m pip install --quiet --no-compile --upgrade --target "$folder/packages" \
    --only-binary=:all: --python-version "${name#python}" --platform "musllinux_1_1_$(uname -m)" \
    numpy narwhals pytest
touch "$folder/complete"
