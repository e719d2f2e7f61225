# Each target sets up what it needs in a local virtual environment. See docs/development.md.

PYTHON ?= python3
VENV ?= .venv
TESTS ?=
BENCH ?= bench
JOBS ?= auto
FREE_PYTHON ?= python3.14t

BIN := $(abspath $(VENV))/bin
PY := "$(BIN)/python"
PYTEST := -m pytest -q -n $(JOBS)
THREADED_CONTRACT := tests/contract/test_guest.py tests/contract/test_allocations.py
C_FILES = $(shell find csrc -name '*.[ch]')

# The tests of other builds run from other folders.
ifdef FASTCLUST_DATA
override FASTCLUST_DATA := $(shell cd "$(FASTCLUST_DATA)" && pwd || echo "$(FASTCLUST_DATA)")
export FASTCLUST_DATA
endif

# Packages are installed without bytecode, so each process would compile all its imports again.
unexport PYTHONDONTWRITEBYTECODE

.DEFAULT_GOAL := help
.NOTPARALLEL:
.PHONY: help build demo test bench sweep lint format sanitize tsan clang neon old-x86 cross wine musl \
	quick-tsan lowest free-threaded ctrl-c wheel installs workflows clean

help: ## list these targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "make %-14s %s\n", $$1, $$2 }' Makefile

$(VENV)/has-pip:
	$(PYTHON) -m venv "$(VENV)"
	$(PY) -m pip install --quiet "pip>=25.1"
	touch $@

$(VENV)/has-%: pyproject.toml $(VENV)/has-pip
	$(PY) -m pip install --quiet --no-compile --group $*
	touch $@

build: $(VENV)/has-build ## compile the extension modules in place
	$(PY) setup.py --quiet build_ext --inplace

demo: $(VENV)/has-demo build ## cluster generated baskets, or DATA=file.csv, with ARGS="-k 5"
	@PYTHONPATH=. $(PY) docs/examples/segment.py $(if $(DATA),"$(DATA)") $(ARGS)

test: $(VENV)/has-test build ## run the tests, or some with TESTS=tests/rock
	$(PY) $(PYTEST) $(TESTS)

# A forced OpenBLAS kernel would slow the peers unfairly, unless both sides are held to AVX2.
ONLY_AVX2 := FASTCLUST_SIMD=avx2 OPENBLAS_CORETYPE=Haswell FAISS_OPT_LEVEL=avx2 FAISS_SIMD_LEVEL=AVX2
bench: $(VENV)/has-bench build ## time it beside its peers and rewrite docs/benchmarks.md
	$(if $(filter-out bench,$(BENCH)),,rm -f build/bench/test_*)
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(if $(AVX2),$(ONLY_AVX2)) \
		$(PY) -m pytest -q --benchmark-quiet $(BENCH)
	$(PY) -m bench.report

sweep: $(VENV)/has-bench build ## time everyday calls beside their peers, or some with SWEEP=linkage
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(PY) -m bench.sweep $(SWEEP)

lint: $(VENV)/has-lint build ## check style, imports, types and stubs
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	PATH="$(BIN):$$PATH" cython-lint fastclust/_native/*.pyx fastclust/_native/*.pxd
	@"$(BIN)/clang-format" --dry-run --Werror $(C_FILES)
	"$(BIN)/lint-imports" --no-cache
	$(PY) -m mypy
	$(PY) -m mypy.stubtest --concise --ignore-disjoint-bases --mypy-config-file pyproject.toml \
		--allowlist scripts/stubtest_allowlist.txt fastclust._native

format: $(VENV)/has-lint ## format the Python and C sources
	"$(BIN)/ruff" format .
	@"$(BIN)/clang-format" -i $(C_FILES)

# Left out: tests of text and pictures, and Dask's, whose processes are slow to start under ASan.
# A Dask worker that a sanitizer ends is restarted again and again, which looks like a hang: add -s.
UNSANITIZED := tests/dask tests/docs tests/structure tests/judging/test_plots.py
sanitize: $(VENV)/has-test ## run the tests under ASan and UBSan
	scripts/other_build.sh sanitize $(PY) $(PYTEST) $(or $(TESTS),$(UNSANITIZED:%=--ignore=%))

# Most other tests import polars, which crashes under TSan.
tsan: $(VENV)/has-test ## run the threaded paths under TSan
	PORTABILITY_ROWS=1500 scripts/other_build.sh tsan $(PY) $(PYTEST) \
		$(or $(TESTS),tests/portability $(THREADED_CONTRACT) -k "portability or thread")

quick-tsan: $(VENV)/has-test ## run each public function on several threads under TSan
	scripts/other_build.sh tsan $(PY) $(PYTEST) tests/contract/test_guest.py -k change_no_bit

clang: $(VENV)/has-test ## build with clang, and compare its instruction sets
	scripts/other_build.sh clang $(PY) $(PYTEST) $(or $(TESTS),tests/portability)

neon: $(VENV)/has-test ## cross-compile for Arm, and compare NEON with the baseline in QEMU
	scripts/other_build.sh neon $(PY) -m pytest -q $(or $(TESTS),tests/portability)

old-x86: $(VENV)/has-test build ## run on emulated processors without AVX-512, and without AVX
	EXPECTED_SIMD=avx2 qemu-x86_64 -cpu Haswell $(PY) -m pytest -q tests/portability
	EXPECTED_SIMD=baseline qemu-x86_64 -cpu Nehalem $(PY) -m pytest -q tests/portability

cross: $(VENV)/has-cross ## compile the C core for Windows, macOS and 32-bit musl
	$(PY) scripts/cross_compile.py

wine: $(VENV)/has-cross ## cross-compile for Windows, and run the portability tests in Wine
	scripts/other_build.sh wine $(PY) -m pytest -q $(or $(TESTS),tests/portability)

musl: $(VENV)/has-build ## build Python and the package for musl, and run the portability tests
	scripts/other_build.sh musl $(PY) -m pytest -q $(or $(TESTS),tests/portability)

lowest: $(VENV)/has-lowest ## build and test with the lowest versions that pyproject.toml allows
	"$(BIN)/uv" venv --quiet --clear --python $(PY) build/lowest-venv
	"$(BIN)/uv" pip install --quiet --python build/lowest-venv --resolution lowest-direct --group test
	scripts/other_build.sh lowest "$(CURDIR)/build/lowest-venv/bin/python" $(PYTEST) $(TESTS)

free-threaded: ## build for a Python without the GIL, and run the tests of threads on it
	$(MAKE) PYTHON="$(FREE_PYTHON)" VENV=build/free-venv build/free-venv/has-basic-test
	scripts/other_build.sh free-threaded "$(CURDIR)/build/free-venv/bin/python" -m pytest -q \
		$(or $(TESTS),tests/portability tests/saving/test_format_1.py tests/base/test_runtime.py tests/contract/test_guest.py)

ctrl-c: $(VENV)/has-demo build ## measure how long Ctrl-C can wait, at ten million rows
	$(PY) -m bench.signal_gaps

wheel: $(VENV)/has-release ## build the sdist and the wheel, and run the README's example from it
	$(PY) scripts/check_installs.py

installs: $(VENV)/has-release ## the same on Python 3.11 to 3.15, from the sdist, and from git
	$(PY) scripts/check_installs.py --all

workflows: $(VENV)/has-release ## check the GitHub workflows, and list the wheels they would build
	actionlint
	for system in linux macos windows; do \
		"$(BIN)/cibuildwheel" --print-build-identifiers --platform $$system || exit; done

clean: ## remove all that was built, but keep the virtual environment
	rm -rf build dist *.egg-info fastclust/_native/*.so
