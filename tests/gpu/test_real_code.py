"""Checks of code that the simulated device cannot run: short types, libraries, linking."""

import subprocess
import sys

import pytest
from harness import (
    CHECKED,
    FRAMEWORKS,
    KERNELS,
    PROGRAMS,
    by_kernel,
    ranked,
    rules,
    summary,
    threads_of,
)

REAL = KERNELS / "real_hardware.cu"
LINKED = [KERNELS / "linked" / "kernels.cu", KERNELS / "linked" / "functions.cu"]
DATA = [REAL, "n=1<<20", "in=rand(0.5,1)[n]", "out=out[n]", "--threads", "n"]


def built(plain, *words):
    program = plain.folder / "program"
    subprocess.run(["nvcc", "-arch=native", *words, "-o", program], check=True)
    return program


def blocks(tables):
    return {threads_of(row)[0] for row in ranked(tables)}


def test_a_short_type_does_not_hide_skipped_work(plain):
    rows = ranked(plain.tables("tune", *DATA, "-k", "decay", "data=rand(0.1,1)[n]"))
    assert len(rows) >= 10 and all(threads_of(row)[1] >= 1 << 20 for row in rows)


def test_nor_a_few_wrong_elements(plain):
    assert blocks(plain.tables("tune", *DATA, "-k", "add_left", "--block", 64)) == {64}


def test_a_block_that_overruns_its_tile_is_tried_once(plain):
    tables = plain.tables("tune", *DATA, "-k", "mirror_warps", "--block", 32)
    assert {row["block"].split(",")[0] for row in ranked(tables)} == {"32"}
    # A second warp stores the same values as the first, which is no race.
    assert "32,2,1" in {row["block"] for row in ranked(tables)}
    rejected = [row["block"] for row in tables["timings"] if not row["rank"]]
    assert rejected and len(rejected) == len(set(rejected))


def test_a_cooperative_kernel_is_tuned_and_launched_as_one(plain):
    words = ["-k", "count_then_reverse", "scratch=out[n]", "--grid", 16, "--cooperative"]
    tables = plain.tables("tune", *DATA[:-2], *words)
    assert len(ranked(tables)) > 10 and "cudaLaunchCooperativeKernel" in summary(tables)


def test_the_heap_and_printf_are_no_stray_accesses(plain):
    tables = plain.tables("tune", *DATA, "n=1024", "-k", "uses_the_heap")
    assert {row["check"] for row in tables["timings"]} == {"ok"} and not rules(tables)


def test_a_kernel_that_fills_the_heap_is_not_timed(plain):
    (row,) = plain.tables("bench", *DATA, "n=1024", "-k", "fills_the_heap", code=1)["timings"]
    assert row["median_ns"] is None and "never frees" in row["reason"]


def test_a_librarys_reduction_has_no_finding(plain):
    tables = plain.tables("bench", *DATA, "out=out[n/256]", "-k", "library_sums")
    assert tables["timings"][0]["rank"] == 1 and not rules(tables)


def test_a_debug_build_is_named(plain):
    tables = plain.tables("bench", "--with", REAL, "--", built(plain, "-G", REAL))
    assert "debug-build" in rules(tables)
    assert all(row["rank"] for row in tables["timings"])


def test_a_file_is_linked_with_those_that_it_calls(plain):
    words = ["-k", "by_name", "-k", "by_pointer", "out=out[4096]", "--grid", 16]
    tables = plain.tables("bench", LINKED[0], *words, "--link", LINKED[1])
    assert all(row["rank"] for row in tables["timings"]) and not rules(tables)


@pytest.mark.parametrize("words", [["-rdc=true", *LINKED], LINKED[:1]], ids=["linked", "whole"])
def test_calls_through_pointers_and_objects_replay(plain, words):
    program = built(plain, *words)
    rows = by_kernel(plain.tables("bench", "--", program))
    assert {name for name, row in rows.items() if row["rank"]} == {
        "by_name",
        "by_pointer",
        "construct",
        "by_object",
    }


def test_a_green_context_keeps_its_sms(plain):
    program = PROGRAMS / "partition"
    (traced,) = plain.tables("trace", "--", program)["cuda_gpu_kern_sum"]
    tables = plain.tables("bench", "--", program)
    assert tables["timings"][0]["median_ns"] == pytest.approx(traced["Med (ns)"], rel=0.1)
    assert "16 SMs" in summary(tables)


def test_a_pytorch_update_keeps_all_of_its_grid(plain):
    pytest.importorskip("torch")
    script = "import torch; w, g = torch.rand(2, 1 << 22, device='cuda'); w.add_(g, alpha=-1e-5)"
    tables = plain.tables("tune", "-k", "*elementwise*add*", "--", sys.executable, "-c", script)
    (original,) = (row for row in tables["timings"] if row["variant"] == "original")
    assert original["check"] == "ok"
    assert all(threads_of(row)[1] >= threads_of(original)[1] for row in ranked(tables))


def test_a_triton_kernel_has_its_shape_compiled_in(plain):
    pytest.importorskip("triton")
    tables = plain.tables("tune", "-k", "doubled", "--", *FRAMEWORKS, "triton")
    assert "compiled in" in summary(tables) and "best of" not in summary(tables)


PASTED = """#include "{file}"
int main() {{
    float *data;
    int n = 4096;
    cudaMalloc(&data, 2 * n * sizeof *data);
    float *in = data, *out = data + n;
    void *args[] = {{&in, &out, &n}};
    {line}
    return cudaGetLastError() || cudaDeviceSynchronize();
}}
"""


@pytest.mark.parametrize("words", [[], ["--cooperative"], ["--cluster", 2], ["--smem", 60000]])
def test_the_launch_line_works_when_pasted(plain, words):
    data = ["n=4096", "in=rand[n]", "out=out[n]", "--threads", "n"]
    tables = plain.tables("tune", CHECKED, "-k", "twice", *data, *words)
    (line,) = (row["message"] for row in tables["summary"] if row["message"].startswith("Launch"))
    line = line.removeprefix("Launch: ").replace("…", "in, out, n")
    (plain.folder / "pasted.cu").write_text(PASTED.format(file=CHECKED, line=line))
    subprocess.run([built(plain, plain.folder / "pasted.cu")], check=True)
