#!/bin/bash
# Traces the matrix-sum example with its mistakes on, or without a GPU reports on its saved trace.
set -euo pipefail
cd "$(dirname "$0")/.."
gpulap=build/release/bin/gpulap

if $gpulap doctor >/dev/null; then
    cmake --build build/release --target program_matrix_sum >/dev/null
    command=($gpulap trace -f -o build/demo.gpulap -- build/release/programs/matrix_sum --mistake)
else
    echo "This machine has no usable GPU (\`$gpulap doctor\` says why), so here is the trace of"
    echo "examples/matrix_sum.cu as it was recorded on an H100."
    command=($gpulap report examples/matrix_sum.gpulap)
fi
printf '\n$ %s\n' "${command[*]}"
"${command[@]}"
