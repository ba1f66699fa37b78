#!/bin/bash
# `seed.sh NAME BUILD FOLDER` fills a folder with a target's first inputs: the files in seeds/NAME/,
# and those that seeds/NAME.sh makes there, given $ROOT and $BUILD.
set -euo pipefail
ROOT=$(realpath "$(dirname "$0")/../../..") BUILD=$(realpath "$2")
export ROOT BUILD
seeds=$ROOT/tests/fuzz/seeds/$1
mkdir -p "$3"
cd "$3"
[[ ! -d $seeds ]] || cp "$seeds"/* .
[[ ! -f $seeds.sh ]] || bash -euo pipefail "$seeds.sh"
