#!/bin/bash
# Installs what is missing, on Debian or Ubuntu: `build` for what the build needs, CUDA's compiler
# and headers included, or `tools` for the tests and linters. requirements/ lists the packages.
set -euo pipefail
cd "$(dirname "$0")/.."

install_packages() {
    local missing=() package as_root=()
    command -v dpkg-query >/dev/null || return 0
    for package; do
        dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    echo "Installing ${missing[*]}" >&2
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

pip_install() {
    install_packages python3-venv
    [[ -x build/tools/bin/pip ]] || python3 -m venv build/tools
    build/tools/bin/pip install --quiet --disable-pip-version-check "$@"
}

if [[ $1 == build ]]; then
    install_packages $(cat scripts/requirements/build*.apt)
    if ! command -v nvcc >/dev/null && [[ ! -x ${CUDA_HOME:-/usr/local/cuda}/bin/nvcc ]]; then
        echo "Installing NVIDIA's CUDA wheels into build/cuda" >&2
        pip_install --target build/wheels 'cuda-toolkit[nvcc,cudart,cccl,cupti,nvtx]==13.0.*' \
            'nvidia-nvvm==13.0.*' 'nvidia-cuda-crt==13.0.*'
        ln -sfn wheels/nvidia/cu13 build/cuda
        ln -sfn lib build/cuda/lib64
        ln -sfn libcudart.so.13 build/cuda/lib/libcudart.so
    fi
else
    install_packages $(cat scripts/requirements/tools*.apt)
    pip_install $(cat scripts/requirements/*.pip)
fi
