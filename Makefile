PYTHON ?= python3
TARGET := $(or $(CARGO_TARGET_DIR),target)
DEV := .venvs/dev/bin
ARM := $(abspath $(TARGET))/arm
PEERS := mindspore dali tfdata torch training
PROGRAMS := $(abspath target)
UV := .venvs/uv/bin/uv

.PHONY: test test-storage test-training test-candle test-peers test-install test-packages test-arm lint format develop generate bench bench-kernels

## The Rust and Python tests.
test: develop .venvs/dev/ready
	cargo test --workspace
	$(DEV)/python -m pytest $(addprefix --ignore python/tests/,peers storage training)

## Sources by URL, from an S3 server and a web server on loopback.
test-storage: develop .venvs/dev/ready $(PROGRAMS)/rclone/ready
	PATH="$(PROGRAMS)/rclone/bin:$$PATH" $(DEV)/python -m pytest python/tests/storage

$(PROGRAMS)/rclone/ready $(PROGRAMS)/seaweedfs/ready:
	micromamba create --yes --quiet --prefix $(@D) --channel conda-forge $(filter $(notdir $(@D))=%,rclone=1.73.3 seaweedfs=4.18)
	touch $@

## PyTorch, Lightning, Accelerate, JAX and Ray, with the examples. It downloads two models.
test-training: develop .venvs/training/ready
	.venvs/training/bin/python -m pytest python/tests/training

## The pool's hand-over and shutdown, under shuttle. FOREBAY_CASES tries more schedules.
.PHONY: test-pool
test-pool:
	cargo fmt --manifest-path tests/pool/Cargo.toml --check
	cargo test --locked --manifest-path tests/pool/Cargo.toml --target-dir $(TARGET)/pool

## Mixed pipelines in one process under signals, forks, deaths and a full disk, for SOAK_SECONDS. It needs `unshare`.
SOAK_SECONDS ?= 1200
SOAK_SEED ?= 0
.PHONY: soak
soak: develop .venvs/dev/ready
	PYTHONPATH=python:python/tests $(DEV)/python python/tests/soak/soak.py --seconds $(SOAK_SECONDS) --seed $(SOAK_SEED)

test-candle:
	cargo fmt --manifest-path examples/candle/Cargo.toml --check
	cargo run --locked --manifest-path examples/candle/Cargo.toml --target-dir $(TARGET)/candle

## The comparisons with MindSpore, OpenCV and Pillow. This environment has NumPy 1, and the other NumPy 2.
test-peers: develop .venvs/mindspore/ready
	.venvs/mindspore/bin/python -m pytest python/tests/peers

## Installs the package as a user would, and runs the main job with it, outside the checkout.
## It checks the packaging alone, so the tests' build will do.
test-install: develop .venvs/forebay/ready
	MATURIN_PEP517_ARGS="--profile dev" .venvs/forebay/bin/python -m pip install --quiet --force-reinstall --no-deps .
	cd / && $(CURDIR)/.venvs/forebay/bin/forebay run $(CURDIR)/datasets/train.json
	cd / && $(CURDIR)/.venvs/forebay/bin/python $(CURDIR)/examples/train.py $(CURDIR)/datasets/shapes

## Every way to install: a wheel, the source distribution, a git URL and the packaged crate. Run it before a release.
test-packages:
	tests/packages/check

## The kernels' tests for 64-bit ARM, under emulation. It needs Debian's qemu-user, gcc-aarch64-linux-gnu and
## libc6-dev-arm64-cross. The photographs would take too long.
test-arm: export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER = aarch64-linux-gnu-gcc
test-arm: export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER = qemu-aarch64 -L /usr/aarch64-linux-gnu
test-arm: $(ARM)/rust/ready
	@command -v qemu-aarch64 >/dev/null && command -v aarch64-linux-gnu-gcc >/dev/null || \
		{ echo "test-arm needs the packages qemu-user, gcc-aarch64-linux-gnu and libc6-dev-arm64-cross"; exit 1; }
	PATH="$(ARM)/rust/bin:$$PATH" cargo test --package forebay --lib --no-default-features --features all-transforms \
		--target aarch64-unknown-linux-gnu --target-dir $(ARM) -- --skip the_photographs

$(ARM)/rust/ready:
	@command -v micromamba >/dev/null || { echo "test-arm needs micromamba on PATH, to install Rust for ARM"; exit 1; }
	micromamba create --yes --quiet --prefix $(@D) --channel conda-forge \
		rust=1.94.0 rust-std-aarch64-unknown-linux-gnu=1.94.0
	touch $@

lint: .venvs/dev/ready
	cargo fmt --all --check
	cargo fmt --manifest-path fuzz/Cargo.toml --check
	cargo clippy --workspace --all-targets -- -D warnings
	RUSTDOCFLAGS="-D warnings" cargo doc --workspace --no-deps
	$(DEV)/ruff check
	$(DEV)/ruff format --check
	$(DEV)/mypy

format: .venvs/dev/ready
	cargo fmt --all
	cargo fmt --manifest-path fuzz/Cargo.toml
	$(DEV)/ruff check --fix-only --quiet
	$(DEV)/ruff format

## Builds the native module into python/forebay, for use with PYTHONPATH=python. Building the examples too gives
## the dependencies the features that they have in the tests, so that they are compiled once.
develop:
	cargo build --workspace --lib --examples
	install $(TARGET)/debug/lib_native.so python/forebay/_native.abi3.so

## Writes the transforms' Python classes and docs/reference from the catalog.
generate: develop .venvs/dev/ready
	$(DEV)/python python/tools/generate.py

## forebay beside its peers. ARGS goes to benches/compare.py, as in ARGS="--photos DIR train". For single
## transforms, see bench-kernels.
bench: $(PEERS:%=.venvs/%/ready) .venvs/forebay/ready $(PROGRAMS)/seaweedfs/ready
	.venvs/forebay/bin/python -m pip install --quiet --force-reinstall --no-deps .
	.venvs/training/bin/python -m pip install --quiet --force-reinstall --no-deps .
	.venvs/forebay/bin/python benches/compare.py $(ARGS)

## The most used transforms beside OpenCV and Pillow, on one thread. ARGS goes to benches/kernels.py.
bench-kernels: .venvs/kernels/ready
	.venvs/kernels/bin/python -m pip install --quiet --force-reinstall --no-deps .
	.venvs/kernels/bin/python benches/kernels.py $(ARGS)

include capi/checks.mk
include fuzz/checks.mk

$(UV):
	$(PYTHON) -m venv .venvs/uv
	.venvs/uv/bin/python -m pip install --quiet uv

.venvs/%/ready: requirements/%.txt | $(UV)
	$(PYTHON) -m venv .venvs/$*
	$(UV) pip install --quiet --python .venvs/$*/bin/python --requirement $<
	touch $@
