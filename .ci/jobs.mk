# The jobs of .ci/run. They share the cores, so each test run is one process; long chains come first.
SHELL := .ci/job
.SHELLFLAGS = $@ -c
.ONESHELL:

export ACL_WERROR := 1
export PIP_DISABLE_PIP_VERSION_CHECK := 1
export ORT_DISABLE_TELEMETRY := 1

WORK := .ci/work
ARM_WHEEL := wheelhouse/*_aarch64.whl
ARM_CPUS := cortex-a72 sve256 sve512 sve128 neoverse-n1
LONG_CPUS := a64fx sve2048 cortex-a53
X86_JOBS := $(if $(filter x86_64-%,$(MAKE_HOST)),nehalem)

.PHONY: all long install wheel-aarch64 wheel-x86_64 sysroot tests sanitized lint clang every-row pipelines
.PHONY: instructions nehalem $(ARM_CPUS) $(LONG_CPUS)

all: install sysroot wheel-aarch64 tests sanitized every-row clang $(X86_JOBS) lint pipelines
long: all $(LONG_CPUS) instructions

install:
	pip install -q --no-compile '.[test,examples]' -r .ci/requirements.txt
	# Only a CPU build: the plain name would bring gigabytes of CUDA.
	pip install -q --no-compile 'torch==2.13.0+cpu' || echo "No CPU build of PyTorch is on offer; its tests will skip."
	python -m build --sdist --no-isolation --outdir $(WORK)/clang . >/dev/null

tests: install
	acl info
	acl bench
	pytest -q --durations=10

sanitized: install
	tools/test-sanitized

lint: install
	ruff check .
	ruff format --check .
	find acl -name '*.pyx' -o -name '*.px[di]' | xargs cython-lint
	find acl bench csrc tests -name '*.[ch]' | xargs clang-format --dry-run --Werror
	mypy
	find acl -name '*.pyx' | sed 's/\.pyx$$//; s,/,.,g' | xargs python -m mypy.stubtest \
	    --allowlist .ci/stubtest-allowlist.txt --ignore-unused-allowlist

# From an sdist, with clang and without OpenMP, as on a stock Mac. -O1 halves the build's time.
clang: install
	CC=clang-19 ACL_OPENMP=0 ACL_CFLAGS=-O1 \
	    pip install -q --no-build-isolation --no-deps --target $(WORK)/clang/site $(WORK)/clang/*.tar.gz
	export PYTHONSAFEPATH=1 PYTHONPATH=$(WORK)/clang/site
	python -m acl info | grep 'without OpenMP'
	ACL_TEST_EMULATED=1 pytest -q -p no:cacheprovider tests/kernels tests/cli/test_commands.py

sysroot:
	tools/make-sysroot onnx

# The builds in this tree share build/, and so take turns.
wheel-aarch64: install sysroot
wheel-x86_64: wheel-aarch64
wheel-aarch64 wheel-x86_64:
	wheel=$$(tools/build-wheel $(@:wheel-%=%))
	echo $$wheel
	python .ci/check_wheel.py $$wheel

# Each CPU runs the rows that no lesser CPU can, and the tests of detection.
cortex-a53 cortex-a72: PICK :=
neoverse-n1: PICK := dot or fp16 and gemm or detection
sve256: PICK := sve or i8mm or bf16 or fhm or detection
# Other lengths run the tiles and one row of each other kind; the long run has them all.
KINDS := fp32_gemm or qs8_gemm or depthwise or pool or softmax or fp32_floor or fp16_sub or u8_nhwc_scale or copy
sve128 sve512: PICK := sve and ($(KINDS)) or detection
sve2048 a64fx: PICK := sve or detection
# Beyond the rows: a network, and on the Raspberry Pi 4's CPU every public function too.
neoverse-n1 sve256 cortex-a72: MORE := tests/graph/test_small_network.py
cortex-a72: MORE += tests/functions/test_rules.py::test_results_are_new_contiguous_arrays_and_inputs_stay
$(ARM_CPUS) $(LONG_CPUS): wheel-aarch64
	tools/test-emulated --wheel $(ARM_WHEEL) $@ tests/kernels $(MORE) -q \
	    -k '$(if $(PICK),$(PICK) or small_network)' --junitxml $(WORK)/reports/$@.xml

every-row: $(ARM_CPUS)
	tools/test-emulated --wheel $(ARM_WHEEL) sve256 --python .ci/check_rows.py $(WORK)/reports/*.xml

nehalem: wheel-x86_64
	tools/test-emulated --wheel wheelhouse/*_x86_64.whl nehalem tests/kernels -q

pipelines instructions: install wheel-aarch64
	python bench/arm/evidence.py --wheel $(ARM_WHEEL) --only $@
