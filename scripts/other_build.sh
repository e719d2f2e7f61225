#!/usr/bin/env bash
# Usage: scripts/other_build.sh KIND PYTHON ARGUMENTS...
#
# Builds a copy of the sources in build/KIND/, and runs Python there with the arguments. A copy
# keeps the ordinary build as it is, and makes child processes import the special one too.
set -euo pipefail
kind=$1 python=$2
shift 2
cd "$(dirname "$0")/.."
root=$PWD tree=$PWD/build/$kind

# Times are kept, so only what changed is compiled again.
sources=(fastclust csrc tests docs bench scripts setup.py pyproject.toml *.md LICENSE)
mkdir -p "$tree"
(cd "$tree" && rm -rf "${sources[@]}")
tar -c --exclude='*.so' --exclude=__pycache__ "${sources[@]}" | tar -x -C "$tree"
# The C that Cython wrote serves every kind of build.
[ ! -d build/cython ] || cp --archive --update --parents build/cython "$tree"
cd "$tree"
unset PYTHONPATH

build() { # COMPILER FLAGS
    local cache
    cache=$(command -v ccache || true)
    CC="${cache:+ccache }$1" CFLAGS="$2" LDSHARED="$1 -shared" \
        "$python" setup.py --quiet build_ext --inplace
}

# A report goes to a file, since pytest would swallow it with the output of the dying process.
sanitized() { # RUNTIME ARGUMENTS...
    local status=0 runtime=$1
    shift
    rm -f report.*
    # With libstdc++ loaded late, the runtime can't intercept the exceptions of C++ packages.
    LD_PRELOAD="$(gcc -print-file-name="$runtime") libstdc++.so.6" "$python" "$@" || status=$?
    if compgen -G 'report.*' >/dev/null; then
        cat report.*
        status=1
    fi
    return $status
}

case $kind in
sanitize)
    checks=address,undefined,float-cast-overflow
    FASTCLUST_OPTIMISATION=-O1 build gcc "-g1 -fsanitize=$checks -fno-sanitize-recover=all"
    # Python never frees much of its own memory. The tests count the core's blocks instead.
    export ASAN_OPTIONS="detect_leaks=0:allocator_may_return_null=1:log_path='$tree/report'"
    export UBSAN_OPTIONS="print_stacktrace=1:log_path='$tree/report'"
    sanitized libasan.so "$@"
    ;;
tsan)
    FASTCLUST_OPTIMISATION=-O1 build gcc "-g1 -fsanitize=thread"
    # Other packages are not instrumented, so TSan can't see how their threads synchronise.
    export TSAN_OPTIONS="ignore_noninstrumented_modules=1:die_after_fork=0:log_path='$tree/report'"
    sanitized libtsan.so "$@"
    ;;
clang)
    build clang "-Wall -Wextra -Werror"
    "$python" "$@"
    ;;
neon)
    system=$root/build/arm64
    "$root/scripts/arm64_python.sh" "$system" "$python"
    # Debian's own Python has a pyconfig.h for each processor.
    _PYTHON_HOST_PLATFORM=linux-aarch64 build aarch64-linux-gnu-gcc \
        "-Wall -Wextra -Werror -idirafter ../arm64/usr/include"
    EXPECTED_SIMD=neon PYTHONPATH=$system/packages \
        qemu-aarch64 -L "$system" "$system/usr/bin/python3" "$@"
    ;;
musl)
    system=$root/build/musl-python
    "$root/scripts/musl_python.sh" "$system" "$python"
    FASTCLUST_OPTIMISATION=-O0 build musl-gcc \
        "-Wall -Wextra -Werror -I../musl-python/source -I../musl-python/source/Include"
    PYTHONPATH=$system/packages "$system/source/python" "$@"
    ;;
wine)
    system=$root/build/windows
    "$root/scripts/windows_python.sh" "$system" "$python"
    # Unlike the other compilers, zig keeps a cache of its own.
    zig=$("$python" -c 'import ziglang; print(ziglang.__path__[0])')/zig
    export CC="'$zig' cc -target x86_64-windows-gnu"
    FASTCLUST_OPTIMISATION=-O0 _PYTHON_HOST_PLATFORM=win-amd64 AR="'$zig' ar" \
        CFLAGS="-g0 -fno-sanitize=undefined -DMS_WIN64 -I../windows/include" \
        LDSHARED="$CC -shared -s ../windows/libs/python3.lib" \
        "$python" setup.py --quiet build_ext --inplace
    for module in fastclust/_native/*.abi3.so; do
        mv "$module" "${module%.abi3.so}.pyd"
    done
    # Wine's own C runtime lacks functions that NumPy calls, so Python's copy is used.
    WINEPREFIX=$system/wine WINEDEBUG=-all WINEDLLOVERRIDES="ucrtbase=n,b;mscoree,mshtml=" \
        wine "$system/python.exe" "$@" </dev/null 2>&1 | cat
    ;;
lowest | free-threaded)
    build "${CC:-cc}" "-Wall -Wextra -Werror"
    "$python" "$@"
    ;;
*)
    echo "unknown kind of build: $kind" >&2
    exit 2
    ;;
esac
