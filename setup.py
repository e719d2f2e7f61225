"""Builds csrc/ into a static library, and each .pyx into an abi3 extension that links it."""

import os
import platform
import re
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

CSRC = Path("csrc")
AVX2 = ["-mavx2", "-mfma", "-mf16c", "-mbmi", "-mbmi2", "-mpopcnt"]
AVX512 = [*AVX2, "-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl"]
AVX512_EXTRAS = {".bits": ["-mavx512vpopcntdq"], ".dots": ["-mavx512vnni"]}
ARM_DOTS = ["-march=armv8.2-a+dotprod"]
# Contraction is off so that a distance has the same bits on every instruction set.
GCC_FLAGS = ["-std=c11", "-ffp-contract=off", "-fno-math-errno", "-fvisibility=hidden", "-pthread"]
# These override Python's own flags (often -O2, -fwrapv and -g), which slow and swell the core.
CORE_FLAGS = [os.environ.get("FASTCLUST_OPTIMISATION", "-O3"), "-fno-wrapv"]
CORE_FLAGS += [] if "CFLAGS" in os.environ else ["-g0"]
MSVC_FLAGS = ["/std:c11", "/experimental:c11atomics", "/fp:precise"]


def levels_for(source: Path, msvc: bool) -> dict[str, list[str]]:
    """The instruction sets that a file is compiled for, with the flags of each."""
    levels: dict[str, list[str]] = {"baseline": []}
    target = sysconfig.get_platform()
    kind = Path(source.stem).suffix
    if kind not in (".simd", ".bits", ".dots"):
        return levels
    if target.endswith(("x86_64", "amd64")):
        levels["avx2"] = ["/arch:AVX2"] if msvc else AVX2
        levels["avx512"] = ["/arch:AVX512"] if msvc else AVX512 + AVX512_EXTRAS.get(kind, [])
    elif target.endswith(("aarch64", "arm64")):
        levels["neon"] = ARM_DOTS if kind == ".dots" and not msvc else []
    return levels


def with_headers(*sources: Path) -> set[Path]:
    """The files, and every header of ours that they include."""
    found: set[Path] = set()
    pending = list(sources)
    while pending:
        path = pending.pop()
        if path not in found:
            found.add(path)
            names = re.findall(r'^#include "(.+)"', path.read_text(encoding="utf-8"), re.MULTILINE)
            pending += [CSRC / name for name in names if (CSRC / name).exists()]
    return found


def is_stale(target: Path, sources: set[Path]) -> bool:
    return not target.exists() or any(s.stat().st_mtime > target.stat().st_mtime for s in sources)


class BuildWithCore(build_ext):
    def build_extensions(self) -> None:
        msvc = self.compiler.compiler_type == "msvc"
        if msvc:
            self.compiler.initialize()
        flags = MSVC_FLAGS if msvc else GCC_FLAGS
        library = self.build_core(flags if msvc else flags + CORE_FLAGS, msvc)
        for extension in self.extensions:
            # The bindings hold no loops, so a light optimisation only saves build time.
            extension.extra_compile_args = flags if msvc else [*flags, "-O1", "-g0"]
            extension.extra_link_args = [] if msvc else ["-pthread", "-lm"]
            extension.extra_objects = [str(library)]
            extension.depends = [str(library)]
        self.parallel = os.cpu_count()
        super().build_extensions()

    def build_core(self, flags: list[str], msvc: bool) -> Path:
        Path(self.build_temp).mkdir(parents=True, exist_ok=True)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            jobs = [
                pool.submit(self.compile_level, source, level, flags + level_flags)
                for source in sorted(CSRC.rglob("*.c"))
                for level, level_flags in levels_for(source, msvc).items()
            ]
        objects = [job.result() for job in jobs]
        library = Path(self.compiler.library_filename("core", output_dir=self.build_temp))
        if is_stale(library, set(objects)):
            library.unlink(missing_ok=True)
            self.compiler.create_static_lib(list(map(str, objects)), "core", self.build_temp)
        return library

    def compile_level(self, source: Path, level: str, flags: list[str]) -> Path:
        # A stub for each level gives every object in the archive a name of its own.
        relative = source.relative_to(CSRC)
        stub = Path(self.build_temp, "_".join([*relative.with_suffix("").parts, level]) + ".c")
        target = Path(self.compiler.object_filenames([str(stub)], output_dir=self.build_temp)[0])
        if self.force or is_stale(target, with_headers(source)):
            lines = f'#define FC_BUILD_{level.upper()}\n#include "{relative.as_posix()}"\n'
            stub.write_text(lines, encoding="utf-8")
            self.compiler.compile(
                [str(stub)], self.build_temp, include_dirs=[str(CSRC)], extra_postargs=flags
            )
        return target


if sysconfig.get_platform().endswith("universal2"):
    # Each processor has kernels of its own, so one build can't serve both kinds of Mac.
    os.environ["ARCHFLAGS"] = f"-arch {platform.machine()}"
    os.environ["_PYTHON_HOST_PLATFORM"] = f"macosx-11.0-{platform.machine()}"

bindings = Extension(
    "*",
    ["fastclust/_native/*.pyx"],
    include_dirs=[str(CSRC)],
    define_macros=[("Py_LIMITED_API", "0x030B0000")],
    py_limited_api=True,
)
setup(
    ext_modules=cythonize(
        [bindings],
        build_dir="build/cython",
        compiler_directives={"language_level": 3, "boundscheck": False, "wraparound": False},
    ),
    cmdclass={"build_ext": BuildWithCore},
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
