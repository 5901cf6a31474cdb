# The jobs of .ci/run. They share the cores, so each test run is one process; long chains come first.
SHELL := .ci/job
.SHELLFLAGS = $@ -c
.ONESHELL:

export ACL_WERROR := 1
export PIP_DISABLE_PIP_VERSION_CHECK := 1
export ORT_DISABLE_TELEMETRY := 1

WORK := .ci/work
ARM_WHEEL := wheelhouse/*_aarch64.whl
SME_CPUS := sme512 sve256-sme128 sve128-sme2048
ARM_CPUS := cortex-a72 sve256 sve512 sve128 neoverse-n1 cortex-a55 $(SME_CPUS)
LONG_CPUS := a64fx sve2048 cortex-a53 sme256 sve128-sme512
MACHINE := $(firstword $(subst -, ,$(MAKE_HOST)))
X86_JOBS := $(if $(filter x86_64,$(MACHINE)),nehalem)

.PHONY: all long install wheel-aarch64 wheel-x86_64 sysroot tests sanitized lint clang every-row pipelines
.PHONY: quick quick-build quick-lint quick-tests instructions nehalem $(ARM_CPUS) $(LONG_CPUS)
.PHONY: toolchain-aarch64 toolchain-x86_64 onnx-cases plain-install wheel-kernels benchmarks compile-only manual

all: install sysroot wheel-aarch64 tests sanitized every-row clang $(X86_JOBS) lint pipelines
all: onnx-cases plain-install wheel-kernels benchmarks manual
long: all $(LONG_CPUS) instructions compile-only

install:
	pip install -q --no-compile '.[test,examples,speech,docs]' -r .ci/requirements.txt
	pip install -q --no-compile --no-deps -r .ci/models.txt
	.ci/install-torch >$(WORK)/without
	python -m build --sdist --no-isolation --outdir $(WORK)/clang . >/dev/null

tests: install
	acl info
	acl bench
	pytest -q --durations=10

sanitized: install
	tools/test-sanitized

lint: install
lint quick-lint:
	ruff check .
	ruff format --check .
	find acl -name '*.pyx' -o -name '*.px[di]' | xargs cython-lint
	find acl bench csrc tests -name '*.[ch]' | xargs clang-format --dry-run --Werror
	mypy
	find acl -name '*.pyx' | sed 's/\.pyx$$//; s,/,.,g' | xargs python -m mypy.stubtest \
	    --allowlist .ci/stubtest-allowlist.txt --ignore-unused-allowlist --mypy-config-file pyproject.toml

manual: install
	mkdocs build --strict --site-dir $(WORK)/site

# The quick tier works on the tree itself, and installs only when the requirements change.
quick: quick-lint quick-tests
quick-lint quick-tests: quick-build
$(WORK)/installed: pyproject.toml .ci/requirements.txt .ci/models.txt
	$(MAKE) -f .ci/jobs.mk install
	touch $@

quick-build: $(WORK)/installed
	python setup.py -q build_ext --inplace

# Every layer, but no fuzzer, and few tests that start a process or import PyTorch.
QUICK_TESTS := core ops released test_layers.py test_public_api.py test_reference.py test_support_table.py kernels
QUICK_TESTS += $(patsubst %,runtime/test_%.py,plans splitting call_history)
QUICK_TESTS += $(patsubst %,functions/test_%.py,rules conv2d products quantized)
QUICK_TESTS += $(patsubst %,graph/test_%.py,small_network network passes refusals quantized_networks)
quick-tests:
	PYTHONPATH=$(CURDIR) pytest -q -n auto $(QUICK_TESTS:%=tests/%)

# From an sdist, with clang and without OpenMP, as on a stock Mac. -O1 halves the build's time.
clang: install
	CC=clang-19 ACL_OPENMP=0 ACL_CFLAGS=-O1 \
	    pip install -q --no-build-isolation --no-deps --target $(WORK)/clang/site $(WORK)/clang/*.tar.gz
	export PYTHONSAFEPATH=1 PYTHONPATH=$(WORK)/clang/site
	python -m acl info | grep 'without OpenMP'
	ACL_TEST_EMULATED=1 pytest -q -p no:cacheprovider tests/kernels tests/cli/test_commands.py

sysroot:
	tools/make-sysroot onnx
	tools/fetch-qemu

# One at a time, as they share a cache of packages.
toolchain-x86_64: toolchain-aarch64
toolchain-aarch64 toolchain-x86_64:
	tools/make-toolchain $(@:toolchain-%=%)

# The builds in this tree share build/, and so take turns.
wheel-aarch64: install sysroot toolchain-aarch64
wheel-x86_64: wheel-aarch64 toolchain-x86_64
# If the build took these, the Cortex-A72 would meet illegal instructions, and NaN would be lost.
wheel-aarch64: private USER_FLAGS := -Ofast -mcpu=cortex-a76
wheel-aarch64 wheel-x86_64:
	wheel=$$($(if $(USER_FLAGS),CFLAGS='$(USER_FLAGS)') tools/build-wheel $(@:wheel-%=%))
	echo $$wheel
	python .ci/check_wheel.py $$wheel

# Each CPU runs the rows that no lesser CPU can, and the tests of detection.
cortex-a53 cortex-a55 cortex-a72: PICK :=
neoverse-n1: PICK := dot or stacked or fp16 and gemm or detection
sve256: PICK := sve or i8mm or bf16 or fhm or detection
# Other lengths run the tiles and one row of each other kind; the long run has them all.
KINDS := fp32_gemm or qs8_gemm or depthwise or pool or softmax or fp32_floor or fp16_sub or u8_nhwc_scale or copy
sve128 sve512: PICK := sve and ($(KINDS)) or detection
sve2048 a64fx: PICK := sve or detection
sme512 sme256 sve128-sme512: PICK := sme2 or streaming or detection
sve256-sme128 sve128-sme2048: PICK := tall_tiles and end or several_whole and sme2 or za_is or signals or emulated_cpu
# Beyond the rows: a network, and on the Raspberry Pi 4's CPU every public function too.
neoverse-n1 sve256 cortex-a72: MORE := tests/graph/test_small_network.py
cortex-a72: MORE += tests/functions/test_rules.py::test_results_are_new_contiguous_arrays_and_inputs_stay
cortex-a72: MORE += tests/test_reference.py::test_example
# Collecting is slow under emulation.
FILES := tests/kernels
cortex-a55: FILES := $(patsubst %,tests/kernels/test_%.py,core_tiles detection)
$(SME_CPUS): FILES := $(patsubst %,tests/kernels/test_%.py,streaming gemm quantized_products detection)
$(ARM_CPUS) $(LONG_CPUS): wheel-aarch64
	tools/test-emulated --wheel $(ARM_WHEEL) $@ $(FILES) $(MORE) -q \
	    -k '$(if $(PICK),$(PICK) or small_network)' --junitxml $(WORK)/reports/$@.xml

every-row: $(ARM_CPUS)
	tools/test-emulated --wheel $(ARM_WHEEL) sve256 --python .ci/check_rows.py $(WORK)/reports/*.xml

onnx-cases: wheel-aarch64
	tools/test-emulated --wheel $(ARM_WHEEL) cortex-a76 tests/graph/test_onnx_cases.py -q

# The wheel with no extras, and only pytest beside it.
plain-install: wheel-$(MACHINE)
	python -m venv --clear $(WORK)/plain
	. $(WORK)/plain/bin/activate
	pip install -q --no-compile wheelhouse/*_$(MACHINE).whl pytest
	export PYTHONSAFEPATH=1
	python -c 'import importlib.util, sys; sys.exit(importlib.util.find_spec("onnx") and "onnx is installed")'
	pytest -q -p no:cacheprovider --noconftest tests/process/test_plain_install.py

# The wheel has another compiler than `tests` has, and QEMU cannot run its widest x86-64 rows.
wheel-kernels: wheel-$(MACHINE)
	pip install -q --upgrade --no-deps --target $(WORK)/wheel wheelhouse/*_$(MACHINE).whl
	export PYTHONSAFEPATH=1 PYTHONPATH=$(WORK)/wheel
	ACL_TEST_EMULATED=1 pytest -q -p no:cacheprovider tests/kernels

# They only have to run: no time is judged.
benchmarks: install
	pytest -q -p no:cacheprovider bench --benchmark-max-time=0.01 -k 'gemm and 64x64x64 and not torch'

compile-only: install
	for system in aarch64-linux-musl x86_64-linux-musl aarch64-macos x86_64-macos; do
	    tools/cross-compile $$system
	done

nehalem: wheel-x86_64
	tools/test-emulated --wheel wheelhouse/*_x86_64.whl nehalem tests/kernels -q

.PHONY: cross-g++
cross-g++:
	command -v aarch64-linux-gnu-g++ >/dev/null ||
	    apt-get install -qq --no-install-recommends g++-aarch64-linux-gnu >/dev/null

# Kinds of work in which acl needs no more instructions than any peer.
instructions: PICKED = 'fp32 (GEMM|conv|depthwise)|MobileNet|softmax|average|int8 (GEMM|conv 1x1|depthwise.*7x7|ResNet)'
instructions: cross-g++
pipelines instructions: install wheel-aarch64
	python bench/arm/evidence.py --wheel $(ARM_WHEEL) --only $@ $(PICKED)
