"""Compiles the C core for other systems with zig, at each of their instruction sets.

Nothing is linked or run. Warnings are errors, and so are the extensions of C that MSVC lacks.
"""

import argparse
import os
import runpy
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SETUP = runpy.run_path(str(ROOT / "setup.py"))
ZIG = str(files("ziglang") / "zig")
TARGETS = ["x86_64-windows-gnu", "aarch64-macos", "x86-linux-musl"]
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wvla", "-Werror"]
# It stops before inlining and machine code, which take most of the time and find no fault.
QUICK = ["-O0", "-g0", "-fno-sanitize=undefined", "-emit-llvm", "-Xclang", "-disable-llvm-passes"]


def commands_for(target: str) -> list[list[str]]:
    start = [ZIG, "cc", "-target", target, *SETUP["GCC_FLAGS"], *STRICT, *QUICK, "-Icsrc", "-c"]
    # zig takes the processor's features, and not the name of its architecture.
    in_zigs_words = {SETUP["ARM_DOTS"][0]: "-mcpu=baseline+dotprod"}
    return [
        [*start, *map(in_zigs_words.get, flags, flags), f"-DFC_BUILD_{level.upper()}", str(source)]
        for source in sorted(path.relative_to(ROOT) for path in ROOT.glob("csrc/**/*.c"))
        for level, flags in SETUP["levels_for"](source, target.split("-")[0], False).items()
    ]


def complaint(command: list[str]) -> str:
    with tempfile.TemporaryDirectory() as folder:
        output = ["-o", os.path.join(folder, "object.bc")]
        done = subprocess.run(command + output, cwd=ROOT, capture_output=True, text=True)
    return f"{' '.join(command)}\n{done.stderr}" if done.returncode else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=TARGETS, help="as zig names them")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    has_failed = False
    for target in options.targets:
        commands = commands_for(target)
        with ThreadPoolExecutor(options.jobs) as pool:
            complaints = list(filter(None, pool.map(complaint, commands)))
        summary = f"{target}: {len(complaints)} of {len(commands)} files fail"
        print(*complaints, summary, sep="\n", flush=True)
        has_failed |= bool(complaints)
    sys.exit(has_failed)


if __name__ == "__main__":
    main()
