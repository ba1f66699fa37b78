#!/bin/bash
# `fuzz.sh [SECONDS [NAME...]]` runs libFuzzer on targets in tests/fuzz, one after another: by
# default all of them, for 10 minutes each. The corpus, and any input that fails, stay in
# build/fuzzing/work/NAME. Further options for libFuzzer go in FUZZ_OPTIONS.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD seconds=${1:-600} names=("${@:2}")
((${#names[@]})) || mapfile -t names < <(basename -s .c tests/fuzz/*.c)

make --no-print-directory all build/tools/installed
CC=clang CFLAGS=-fsanitize=fuzzer-no-link cmake -S . -B build/fuzzing -G Ninja --log-level=WARNING \
    -DGPULAP_TESTS=ON -DGPULAP_SANITIZE=ON -DGPULAP_LIBFUZZER=ON -DGPULAP_ARCHITECTURES=90 \
    -DNVCC="$(sed -n 's/^NVCC:FILEPATH=//p' build/release/CMakeCache.txt)"
cmake --build build/fuzzing --target "${names[@]/#/fuzz_}"

for name in "${names[@]}"; do
    work=build/fuzzing/work/$name
    tests/fuzz/support/seed.sh "$name" build/release "$work/corpus"
    read -ra options <<<"${FUZZ_OPTIONS:-}"
    [[ ! -f tests/fuzz/$name.dict ]] || options+=("-dict=$root/tests/fuzz/$name.dict")
    (cd "$work" && "../../fuzz/$name" -max_total_time="$seconds" -timeout=10 -rss_limit_mb=2048 \
        -malloc_limit_mb=512 -print_final_stats=1 "${options[@]}" corpus)
done
