# docs/contributing.md lists the targets and what each needs.
SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DELETE_ON_ERROR:
.PRECIOUS: .venv/with-% build/%/python
.PHONY: build demo test test-all test-dialects test-slow examples lint test-types format coefficients check-coefficients fingerprints sweep \
	benchmark docs test-wheel test-arm test-windows test-arm32 test-old-x86 same-bits test-avx512 test-old-numpy \
	test-newest-python test-free-threaded test-sanitizers test-races check-workflows check-other-systems \
	neon-estimates clean

PYTHON ?= python3
FREE_THREADED_PYTHON ?= python3.14t
NEWEST_PYTHON ?= python3.15
CLANG ?= clang
# One back end to build alone, such as avx2. By default, all that this kind of CPU may have.
export FASTACT_ONLY_BACKEND ?= $(BACKEND)
export PATH := $(CURDIR)/.venv/bin:$(PATH)
export WARNINGS := -Wall -Wextra -Wno-unused-parameter -Werror
HOST := $(shell uname -m)
C_FILES := $(wildcard csrc/*.[ch] csrc/*/*.[ch] tools/*/*.c)
CYTHON_FILES := $(wildcard src/fastact/_core/*.p?? src/fastact/_core/*/*.pxi)
COMPILED := setup.py pyproject.toml $(wildcard csrc/*.def csrc/*/*.def) $(filter csrc/%,$(C_FILES)) $(CYTHON_FILES)
PACKAGED := $(COMPILED) $(wildcard src/fastact/*.py* src/fastact/*/*.py src/fastact/*/*/*.py)
PYTEST := -m pytest -q -n auto -p no:cacheprovider
# For the runs that repeat the tests in another setting.
QUICK ?= --quick
# These need neither the optional libraries nor the emulators' fork and /proc.
CORE_TESTS := $(addprefix tests/test_,$(addsuffix .py,accuracy lanes calls dtypes programs rows \
	with_activation fuse_programs fuse_bodies fuse_random_reductions power cubics logarithms pairs fuse_casts special gradients runtime))
install := .venv/bin/python -m pip install -q --no-compile

demo: .venv/fastact
	.venv/bin/python -m fastact

build: .venv/fastact

test: .venv/fastact .venv/with-test
	.venv/bin/python $(PYTEST) $(OPTIONS)

# The same, against the real torch, ONNX Runtime, pandas, xarray and Dask.
test-all: .venv/with-ecosystem
	$(MAKE) test OPTIONS=--all-libraries

# Each dialect against its framework. These are large and pin much, so they get a venv of their own.
build/frameworks/installed: pyproject.toml
	$(PYTHON) -m venv --upgrade-deps $(@D)
	$(@D)/bin/python -m pip install -q --no-compile --group test --group frameworks
	@touch $@

test-dialects: .venv/fastact build/frameworks/installed
	PYTHONPATH=src build/frameworks/bin/python $(PYTEST) -m "not slow" --all-libraries \
		tests/test_{frameworks,registry,onnx}.py

test-slow: .venv/fastact .venv/with-test
	.venv/bin/python $(PYTEST) -m slow

examples: .venv/fastact .venv/with-examples
	.venv/bin/python examples/fit.py
	.venv/bin/python examples/train.py
	.venv/bin/python examples/minilm.py

.venv/pyvenv.cfg:
	@echo "Making a virtual environment in .venv"
	@$(PYTHON) -m venv --upgrade-deps .venv

# Its name changes with the choice of back ends, and so the extension is linked anew.
CHOICE := .venv/backends-$(or $(FASTACT_ONLY_BACKEND),all)
$(CHOICE): | .venv/pyvenv.cfg
	@rm -f .venv/backends-* && touch $@

# setup.py compiles only what has changed.
.venv/fastact: $(COMPILED) $(CHOICE) .venv/with-build
	@echo "Compiling fastact. The first time, its kernels take one to four minutes."
	@(while sleep 20 &>/dev/null; do echo "  still compiling, after $$SECONDS s"; done) & trap "kill $$!" EXIT; \
		$(install) --no-build-isolation --editable .
	@touch $@

.venv/with-%: pyproject.toml | .venv/pyvenv.cfg
	$(install) --group $*
	@touch $@

# Style and generated files

lint: .venv/with-lint
	ruff check
	ruff format --check
	mypy
	PYTHONPATH=src lint-imports --no-cache --no-logo
	cython-lint $(CYTHON_FILES)
	clang-format --dry-run --Werror $(C_FILES)

# What a user's type checker makes of the stubs.
test-types: .venv/with-lint
	MYPYPATH=src mypy --cache-dir .user_cache tests/typing_cases.py
	pyright --pythonpath .venv/bin/python tests/typing_cases.py

format: .venv/with-lint
	ruff check --fix-only
	ruff format
	clang-format -i $(C_FILES)

build/coefficients.h: tools/fit_coefficients.py .venv/with-tools
	mkdir -p build && .venv/bin/python $< >$@

coefficients: build/coefficients.h
	cp $< csrc/math/coefficients.h

check-coefficients: build/coefficients.h
	diff $< csrc/math/coefficients.h

fingerprints: .venv/fastact .venv/with-test
	mkdir -p build && .venv/bin/python tests/fingerprints.py >build/fingerprints.txt
	cp build/fingerprints.txt tests

sweep: .venv/fastact .venv/with-tools
	OPENBLAS_NUM_THREADS=1 .venv/bin/python tools/sweep.py $(OPTIONS)

docs: .venv/fastact .venv/with-tools
	.venv/bin/python tools/write_reference.py
	.venv/bin/python tools/write_stubs.py

benchmark: .venv/pyvenv.cfg
	$(install) --editable ".[benchmark]"
	$(install) --no-deps openvino
	.venv/bin/python benchmarks/run.py

neon-estimates: build/aarch64/python
	.venv/bin/python benchmarks/neon.py

# Wheels, and other CPUs

build/%/python: $(PACKAGED) tools/cross_build.sh .venv/with-wheels
	tools/cross_build.sh $*

test-wheel: build/$(HOST)/python
	tools/try_install.sh native

test-arm: build/aarch64/python
	QEMU_CPU=cortex-a53 $< $(PYTEST) $(QUICK) --backend neon $(CORE_TESTS) tests/test_{fuzz,same_bits}.py
	QEMU_CPU=cortex-a53 tools/try_install.sh aarch64

build/windows/python: $(PACKAGED) tools/build_windows.sh .venv/with-wheels
	tools/build_windows.sh

build/arm32/python: $(PACKAGED) tools/build_arm32.sh .venv/with-wheels
	tools/build_arm32.sh

# Wine's Python cannot write to a file that it inherits, so its output goes through a pipe.
test-windows: build/windows/python
	$< -m pytest -q -p no:cacheprovider $(QUICK) tests 2>&1 | cat

test-arm32: build/arm32/python
	$< $(PYTEST) $(QUICK) --backend portable $(CORE_TESTS)

test-old-x86: build/x86_64/python
	for cpu in Nehalem SandyBridge Haswell,-fma; do \
		QEMU_CPU=$$cpu,check=off $< -m pytest -q -p no:cacheprovider --quick --backend portable \
			tests/test_{accuracy,rows,runtime}.py \
			-k "picks or (forcing and avx) or hard_cases or landmarks or special_rows"; \
	done

same-bits: build/x86_64/python build/aarch64/python
	for python in $^; do $$python $(PYTEST) tests/test_same_bits.py; done

test-avx512: build/x86_64/python
	tools/bochs/run.sh build/x86_64/source/build/objects/*

# Hardening

# With the tests of the unpacked sdist.
test-old-numpy: build/$(HOST)/python
	cd build/$(HOST)/source && tools/test_in_venv.sh python "$$(ls $$PWD/../wheel/*.whl) numpy==1.26.*" $(QUICK)

# As cibuildwheel tests a wheel. Cython may not yet know of a field that a new CPython has added.
test-newest-python: .venv/pyvenv.cfg
	CC=$(HOST)-linux-gnu-gcc CFLAGS="$(WARNINGS) -Wno-missing-field-initializers" \
		tools/test_in_venv.sh $(NEWEST_PYTHON) . $(QUICK)

test-free-threaded: .venv/pyvenv.cfg
	CC=$(CLANG) LDSHARED="$(CLANG) -shared" CFLAGS="$(WARNINGS)" \
		tools/test_in_venv.sh $(FREE_THREADED_PYTHON) . $(QUICK)

test-sanitizers: .venv/pyvenv.cfg
	SANITIZE=address,undefined tools/test_in_venv.sh $(PYTHON) . $(QUICK)

test-races: .venv/pyvenv.cfg
	SANITIZE=thread tools/test_in_venv.sh $(PYTHON) . $(QUICK) tests/test_threads.py

check-workflows: .venv/with-workflows
	actionlint
	for platform in linux macos windows; do cibuildwheel --print-build-identifiers --platform $$platform; done

check-other-systems: .venv/with-zig .venv/with-wheels
	tools/compile_with_zig.sh

clean:
	rm -rf .venv build dist src/*.egg-info src/fastact/*.so
