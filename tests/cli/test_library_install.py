"""An installed libgpulap, moved elsewhere, is found by pkg-config and by CMake."""

import os
import re
import subprocess

import pytest
from harness import BUILDS, ROOT

C_PROGRAM = """#include <gpulap.h>
static int nothing(gpulap_stream stream, void *argument) { return stream || argument; }
int main(void) {
    gpulap *lap = gpulap_open();
    return gpulap_bench_host(lap, "nothing", nothing, 0, 0) || gpulap_save(lap, "out.json", 0);
}
"""
CPP_PROGRAM = """#include <gpulap.h>
int main() { return gpulap_bench(gpulap_open(), "none", [](gpulap_stream) {}); }
"""
CMAKE = """cmake_minimum_required(VERSION 3.20)
project(user CXX)
find_package(gpulap 0.1 REQUIRED)
add_executable(user user.cpp)
target_link_libraries(user gpulap::gpulap)
"""


def shell(command, folder, **env):
    done = subprocess.run(
        command, shell=True, cwd=folder, env={**os.environ, **env}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    shell('cmake --install "$BUILD" --prefix first && mv first moved', folder, BUILD=str(BUILDS[0]))
    return folder / "moved"


def test_c_with_pkg_config(prefix, tmp_path):
    (tmp_path / "user.c").write_text(C_PROGRAM)
    paths = {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig", "LD_LIBRARY_PATH": f"{prefix}/lib"}
    flags = "-std=c99 -pedantic -Wall -Werror $(pkg-config --cflags --libs gpulap)"
    shell(f"cc user.c {flags} && ./a.out", tmp_path, **paths)
    assert '"kernel": "nothing"' in (tmp_path / "out.json").read_text()


def test_cpp_with_cmake_and_no_gpu(prefix, tmp_path):
    (tmp_path / "user.cpp").write_text(CPP_PROGRAM)
    (tmp_path / "CMakeLists.txt").write_text(CMAKE)
    shell(
        "cmake -G Ninja -DCMAKE_CXX_STANDARD=11 . && ninja", tmp_path, CMAKE_PREFIX_PATH=str(prefix)
    )
    assert shell("./user; echo $?", tmp_path, CUDA_VISIBLE_DEVICES="") == "3\n"


def test_it_exports_what_the_header_declares_and_no_more(prefix):
    symbols = shell("nm -D --defined-only lib/libgpulap.so", prefix).split()[2::3]
    declared = re.findall(
        r"^\w[\w *]*\b(gpulap_\w+)\(", (ROOT / "include/gpulap.h").read_text(), re.M
    )
    assert {s.split("@")[0] for s in symbols if "@" in s} == set(declared) - {"gpulap_work"}
