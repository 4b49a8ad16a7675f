#!/bin/bash
# A RUSTC_WRAPPER that builds other people's crates as a release does: without coverage, assertions and overflow
# checks. The fuzzer then spends its time on forebay's code, and the build is far shorter.
[[ $CARGO_PKG_NAME == forebay* ]] && exec "$@"
kept=()
for argument; do
    [[ $argument =~ ^-C(passes=sancov|llvm-args=|debug-assertions$) ]] || kept+=("$argument")
done
exec "${kept[@]}"
