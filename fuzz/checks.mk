# Fuzzing, and the check of the unsafe code. Both are too long for CI. fuzz/README.md describes them.

FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?= $(basename $(notdir $(wildcard fuzz/fuzz_targets/*.rs)))
FUZZ_BUILDS := $(abspath $(TARGET))/fuzz
# Each input is written to files, so this is in memory.
FUZZ_SCRATCH := /dev/shm/forebay-fuzz-$(shell id -u)
# With -fork, a run goes on after a finding.
FUZZ_FLAGS = -max_total_time=$(FUZZ_SECONDS) -max_len=8192 -timeout=5 -rss_limit_mb=1024 \
	-fork=1 -ignore_crashes=1 -ignore_ooms=1 -ignore_timeouts=1

.PHONY: fuzz fuzz-seeds

## Runs each of FUZZ_TARGETS for FUZZ_SECONDS. It fails if fuzz/artifacts then holds an input.
fuzz: $(FUZZ_TARGETS:%=fuzz-%)
	@! find fuzz/artifacts -type f ! -name 'slow-unit-*' | grep .

fuzz-seeds: develop .venvs/dev/ready
	cd fuzz && PYTHONPATH=../python ../$(DEV)/python -m seeds

# Only the JPEG decoder has much unsafe code, and only it is built with the sanitiser.
FUZZ_BUILD = --sanitizer none --features whole-crate --target-dir $(FUZZ_BUILDS)/plain
FUZZ_WRAPPER = $(abspath fuzz/own-code-only.sh)
fuzz-jpeg: FUZZ_BUILD = --sanitizer address --target-dir $(FUZZ_BUILDS)/address
fuzz-jpeg: FUZZ_WRAPPER =
CARGO_FUZZ = PATH="$(PROGRAMS)/cargo-fuzz/bin:$$PATH" RUSTC_BOOTSTRAP=1 RUSTC_WRAPPER=$(FUZZ_WRAPPER) cargo fuzz

fuzz-%: fuzz-seeds $(PROGRAMS)/cargo-fuzz/ready
	cp Cargo.lock fuzz/Cargo.lock
	$(CARGO_FUZZ) build --codegen-units 16 $(FUZZ_BUILD) $*
	mkdir -p $(FUZZ_SCRATCH)/$*
	-TMPDIR=$(FUZZ_SCRATCH)/$* $(CARGO_FUZZ) run --codegen-units 16 $(FUZZ_BUILD) $* -- $(FUZZ_FLAGS)
	rm -rf $(FUZZ_SCRATCH)/$*

$(PROGRAMS)/cargo-fuzz/ready:
	cargo install cargo-fuzz@0.13.2 --locked --debug --root $(@D)
	touch $@

HOST := $(shell uname -m)-unknown-linux-gnu
MEMCHECK := PYTHONMALLOC=malloc valgrind --quiet --error-exitcode=1 --fair-sched=yes --undef-value-errors=no \
	--suppressions=fuzz/valgrind.supp

.PHONY: test-memory test-memory-simd test-memory-foreign

## The unsafe code. That of the C library is under valgrind in test-small and test-capi.
test-memory: test-memory-simd test-memory-foreign

# Under AddressSanitizer, since valgrind knows no AVX-512. These tests run each kernel at each level.
test-memory-simd:
	ASAN_OPTIONS=allocator_may_return_null=1 RUSTC_BOOTSTRAP=1 RUSTFLAGS=-Zsanitizer=address \
		cargo test --package forebay --lib --no-default-features --features records --target $(HOST) \
		--target-dir $(TARGET)/address -- kernels:: tensor:: pinned varint --skip the_photographs

# Arrays that Python shares, batches, the cache's mappings, plugins and the DVPP calls.
test-memory-foreign: develop .venvs/dev/ready
	$(MEMCHECK) $(DEV)/python -m pytest -q $(addprefix python/tests/,$(file < fuzz/foreign-tests.txt))
