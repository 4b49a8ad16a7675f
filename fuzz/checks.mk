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
fuzz-jpeg: FUZZ_BUILD = --sanitizer address --target-dir $(FUZZ_BUILDS)/address
fuzz-%: FUZZ_WRAPPER = $(abspath fuzz/own-code-only.sh)
fuzz-jpeg: FUZZ_WRAPPER =

fuzz-%: fuzz-seeds $(PROGRAMS)/cargo-fuzz/ready
	cp Cargo.lock fuzz/Cargo.lock
	mkdir -p $(FUZZ_SCRATCH)/$*
	-PATH="$(PROGRAMS)/cargo-fuzz/bin:$$PATH" TMPDIR=$(FUZZ_SCRATCH)/$* RUSTC_BOOTSTRAP=1 RUSTC_WRAPPER=$(FUZZ_WRAPPER) \
		cargo fuzz run --codegen-units 16 $(FUZZ_BUILD) $* -- $(FUZZ_FLAGS)
	rm -rf $(FUZZ_SCRATCH)/$*

$(PROGRAMS)/cargo-fuzz/ready:
	cargo install cargo-fuzz@0.13.2 --locked --debug --root $(@D)
	touch $@
