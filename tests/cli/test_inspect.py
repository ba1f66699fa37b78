"""inspect, the compiler and its cache, with the real nvcc."""

import os
import shutil
import subprocess

import pytest
from harness import HAS_GPU, KERNELS, rules

RESOURCES = KERNELS / "resources.cu"
ARCH = ["--arch", "sm_90"]
STAGED = """__global__ void staged(float *data) {
    __shared__ float stage[WORDS];
    stage[threadIdx.x] = data[threadIdx.x];
    __syncthreads();
    data[threadIdx.x] = stage[WORDS - 1 - threadIdx.x];
}
"""


def kernels(gpulap, *words, **options):
    return {row["kernel"]: row for row in gpulap.tables("inspect", *words, **options)["kernels"]}


def shared_words(gpulap, *words, **options):
    return kernels(gpulap, *words, *ARCH, **options)["staged"]["shared_bytes"] // 4


def test_resources_follow_from_the_source(gpulap):
    tables = gpulap.tables("inspect", RESOURCES, *ARCH)
    rows = {row["kernel"]: row for row in tables["kernels"]}
    staged = rows["staged<10240>"]
    assert (staged["shared_bytes"], staged["constant_bytes"]) == (40960, 1024)
    assert (staged["occupancy"], staged["limiter"]) == (5 * 256 / 2048, "shared memory")
    assert (rows["uses_stack"]["stack_bytes"], rows["uses_stack"]["spill_bytes"]) == (400, 0)
    assert rows["spills"]["registers"] == 32 and rows["spills"]["spill_bytes"] > 0
    assert {(f["rule"], f["subject"]) for f in tables["findings"]} == {
        ("empty-kernel", "stores_nothing"),
        ("spills", "spills"),
    }


def test_occupancy_is_for_the_block_and_shared_memory(gpulap):
    def occupancy(*words):
        row = kernels(gpulap, RESOURCES, *ARCH, *words)["stores_once"]
        return row["occupancy"], row["limiter"]

    assert occupancy("--block", "32,32") == (1, "warps")
    assert occupancy("--block", "32") == (0.5, "blocks")
    assert occupancy("--block", "256", "--smem", "100*1024") == (0.25, "shared memory")
    assert occupancy("--smem", "300*1024") == (0, "shared memory")


def test_a_template_is_instantiated_on_request(gpulap):
    rows = kernels(
        gpulap, RESOURCES, "--arch", "sm_86", "-k", "staged<2*W>", "W=32", "--block", 1024
    )
    assert list(rows) == ["staged<64>"]
    assert (rows["staged<64>"]["shared_bytes"], rows["staged<64>"]["occupancy"]) == (256, 0.6667)
    assert "stores_once" in gpulap("inspect", RESOURCES, *ARCH, "-k", "absent", code=2).stderr


@pytest.fixture(scope="module")
def binaries(tmp_path_factory):
    folder = tmp_path_factory.mktemp("binaries")
    both = [
        "-gencode=arch=compute_80,code=[sm_80,compute_80]",
        "-gencode=arch=compute_90,code=sm_90",
    ]
    forms = {
        "k.cubin": ["-cubin", "-arch=sm_90"],
        "k.ptx": ["-ptx", "-arch=sm_90"],
        "k.o": ["-c", *both, "-Xfatbin=-compress-all"],
    }
    for name, flags in forms.items():
        subprocess.run(["nvcc", *flags, "-o", folder / name, RESOURCES], check=True)
    return folder


@pytest.mark.xdist_group("binaries")
@pytest.mark.parametrize("name", ["k.cubin", "k.ptx", "k.o"])
def test_binaries_show_what_the_source_does(gpulap, binaries, name):
    expected, rows = kernels(gpulap, RESOURCES, *ARCH), kernels(gpulap, binaries / name, *ARCH)
    if name != "k.ptx":
        expected = {kernel: {**row, "spill_bytes": None} for kernel, row in expected.items()}
    assert rows == expected


@pytest.mark.xdist_group("binaries")
def test_a_program_shows_the_code_that_would_run(gpulap, binaries):
    for architecture, spills_known in [("sm_86", False), ("sm_120", True)]:
        tables = gpulap.tables("inspect", binaries / "k.o", "--arch", architecture)
        assert {row["architecture"] for row in tables["kernels"]} == {architecture}
        assert ("spills" in rules(tables)) == spills_known and "empty-kernel" in rules(tables)
    assert (
        "no code that sm_75 runs"
        in gpulap("inspect", binaries / "k.o", "--arch", 75, code=2).stderr
    )
    (gpulap.folder / "cut.cubin").write_bytes((binaries / "k.cubin").read_bytes()[:3000])
    gpulap("inspect", "cut.cubin", code=2)


def test_bad_input(gpulap):
    (gpulap.folder / "notes.txt").write_text("not a program")
    (gpulap.folder / "wide.cu").write_text(STAGED, encoding="utf-16")
    for words, cause in [
        (["absent.cu"], "No such file"),
        (["notes.txt"], "not a program"),
        ([shutil.which("true")], "no CUDA device code"),
        (["wide.cu"], "UTF-16"),
        ([RESOURCES, "--arch", "hopper"], "sm_90"),
        ([RESOURCES, *ARCH, "--block", "64,64"], "1024 threads"),
        ([RESOURCES, "-D", "1=2"], "NAME=VALUE"),
        *([] if HAS_GPU else [([RESOURCES], "--arch")]),
    ]:
        assert cause in gpulap("inspect", *words, code=2).stderr
    assert (
        "nvcc" in gpulap("inspect", RESOURCES, *ARCH, env={"GPULAP_NVCC": "/absent"}, code=3).stderr
    )


def test_a_compile_error_is_at_the_users_line(plain):
    (plain.folder / "sizes.h").write_text("#define WORDS \\\n    64\nint broken = ;\n")
    (plain.folder / "k.cu").write_text(
        '#include "sizes.h"\n' + STAGED.replace("__syncthreads", "absent")
    )
    message = plain("inspect", "k.cu", *ARCH, "-D", "WORDS=32", code=2).stderr
    assert (
        "sizes.h(3): error" in message and "k.cu(5): error" in message and "gpulap-" not in message
    )


def test_the_cache_sees_every_change(plain):
    (plain.folder / "lib").mkdir()
    (plain.folder / "k.cu").write_text(
        '#define HEADER "computed.h"\n#include HEADER\n#include <sizes.h>\n' + STAGED
    )
    header, computed = plain.folder / "lib" / "sizes.h", plain.folder / "computed.h"
    header.write_text("constexpr int WORDS = 64 * FACTOR;")
    computed.write_text("#define FACTOR 1")
    nvcc, calls = plain.folder / "nvcc", plain.folder / "calls"
    nvcc.write_text(f'#!/bin/sh\necho "$1" >> {calls}\nexec {shutil.which("nvcc")} "$@"\n')
    nvcc.chmod(0o755)

    def words():
        return shared_words(
            plain, "k.cu", "-I", "lib", env={"GPULAP_NVCC": nvcc, "XDG_CACHE_HOME": plain.folder}
        )

    assert (words(), words(), calls.read_text().count("-cubin")) == (64, 64, 1)
    stamp = header.stat()
    header.write_text("constexpr int WORDS = 96 * FACTOR;")
    os.utime(header, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert words() == 96
    computed.write_text("#define FACTOR 2")
    assert words() == 192
    for entry in (plain.folder / "gpulap").iterdir():
        entry.write_bytes(entry.read_bytes()[:-100])
    assert words() == 192


def test_files_as_people_save_them(plain):
    folder = plain.folder / 'a "b", $(touch ran) 核'
    folder.mkdir()
    (folder / "sizes.h").write_bytes(
        b"\xef\xbb\xbf#define WORDS \\\r\n  64 // \xb4\xf3\xd0\xa1\r\n"
    )
    (folder / "k `1`.cu").write_bytes(
        b"\xef\xbb\xbf" + ('#include "sizes.h"\n' + STAGED).replace("\n", "\r\n").encode()
    )
    assert shared_words(plain, folder / "k `1`.cu", "-I", folder, "-D", "WORDS=48") == 48
    assert not (plain.folder / "ran").exists()


def test_a_short_macro_does_not_break_the_toolkits_headers(plain):
    (plain.folder / "k.cu").write_text("#include <cuda.h>\n" + STAGED.replace("WORDS", "N"))
    assert shared_words(plain, "k.cu", "-D", "N=40") == 40


def test_shared_memory_before_linking(plain):
    (plain.folder / "k.cu").write_text(
        RESOURCES.read_text() + STAGED.replace("WORDS", "512").replace("staged", "plain")
    )
    rows = kernels(plain, "k.cu", *ARCH, "--nvcc-flag=-rdc=true")
    assert (rows["staged<10240>"]["shared_bytes"], rows["plain"]["shared_bytes"]) == (40960, 2048)
