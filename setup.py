"""Builds csrc/ into a static library, and each .pyx into an extension that links it."""

import os
import platform
import re
import sys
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
OPTIMISATION = os.environ.get("FASTCLUST_OPTIMISATION", "-O3")
# These override Python's own flags (often -O2, -fwrapv and -g), which slow and swell the core.
CORE_FLAGS = [OPTIMISATION, "-fno-wrapv"]
CORE_FLAGS += [] if "CFLAGS" in os.environ else ["-g0"]
# The bindings hold few loops, so a lighter optimisation only saves build time.
BINDING_FLAGS = ["-O1" if OPTIMISATION in ("-O2", "-O3") else "-O0", "-g0"]
MSVC_FLAGS = ["/std:c11", "/experimental:c11atomics", "/fp:precise"]
# The x87 unit would keep more digits than the error bounds and the tie rules allow for.
X86_32 = ["-msse2", "-mfpmath=sse"]
# Free-threaded Python has no limited API.
ABI3 = not sysconfig.get_config_var("Py_GIL_DISABLED")


def processor_of(platform_name: str, is_64_bit: bool) -> str:
    """A platform is named for its kernel, which can have 64 bits under a Python of 32."""
    if platform_name.endswith(("x86_64", "amd64", "i386", "i686", "win32")):
        return "x86_64" if is_64_bit else "x86"
    return "aarch64" if platform_name.endswith(("aarch64", "arm64")) and is_64_bit else "other"


def levels_for(source: Path, processor: str, msvc: bool) -> dict[str, list[str]]:
    """The instruction sets that a file is compiled for, with the flags of each."""
    levels: dict[str, list[str]] = {"baseline": X86_32 if processor == "x86" and not msvc else []}
    kind = Path(source.stem).suffix
    if kind not in (".simd", ".bits", ".dots"):
        return levels
    if processor == "x86_64":
        levels["avx2"] = ["/arch:AVX2"] if msvc else AVX2
        levels["avx512"] = ["/arch:AVX512"] if msvc else AVX512 + AVX512_EXTRAS.get(kind, [])
    elif processor == "aarch64":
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
    def run(self) -> None:
        super().run()
        # In a clone the source folder hides the installed package, so it must work as well.
        if not self.inplace:
            self.copy_extensions_to_source()

    def build_extensions(self) -> None:
        msvc = self.compiler.compiler_type == "msvc"
        if msvc:
            self.compiler.initialize()
        self.parallel: int = self.parallel or os.cpu_count() or 1
        flags = MSVC_FLAGS if msvc else GCC_FLAGS
        library = self.build_core(flags if msvc else flags + CORE_FLAGS, msvc)
        for extension in self.extensions:
            extension.extra_compile_args = flags if msvc else flags + BINDING_FLAGS
            extension.extra_link_args = [] if msvc else ["-pthread", "-lm"]
            extension.extra_objects = [str(library)]
            extension.depends = [str(library)]
        super().build_extensions()

    def build_core(self, flags: list[str], msvc: bool) -> Path:
        Path(self.build_temp).mkdir(parents=True, exist_ok=True)
        processor = processor_of(sysconfig.get_platform(), sys.maxsize > 2**32)
        with ThreadPoolExecutor(self.parallel) as pool:
            jobs = [
                pool.submit(self.compile_level, source, level, flags + level_flags)
                for source in sorted(CSRC.rglob("*.c"))
                for level, level_flags in levels_for(source, processor, msvc).items()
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


def main() -> None:
    if sysconfig.get_platform().endswith("universal2"):
        # Each processor has kernels of its own, so one build can't serve both kinds of Mac.
        os.environ["ARCHFLAGS"] = f"-arch {platform.machine()}"
        os.environ["_PYTHON_HOST_PLATFORM"] = f"macosx-11.0-{platform.machine()}"

    bindings = Extension(
        "*",
        ["fastclust/_native/*.pyx"],
        include_dirs=[str(CSRC)],
        define_macros=[("Py_LIMITED_API", "0x030B0000")] if ABI3 else [],
        py_limited_api=ABI3,
    )
    setup(
        ext_modules=cythonize(
            [bindings],
            build_dir="build/cython",
            compiler_directives={
                "language_level": 3,
                "boundscheck": False,
                "wraparound": False,
                "freethreading_compatible": True,
            },
        ),
        cmdclass={"build_ext": BuildWithCore},
        options={"bdist_wheel": {"py_limited_api": "cp311"}} if ABI3 else {},
    )


if __name__ == "__main__":
    main()
