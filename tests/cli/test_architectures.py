"""Occupancy and metric names for each GPU, without one."""

import os
import subprocess

import pytest
from harness import KERNELS, PROGRAMS, ROOT

TARGETS = subprocess.check_output(["nvcc", "--list-gpu-code"], text=True).split()
needs_cuda_13 = pytest.mark.skipif("sm_110" not in TARGETS, reason="needs the chips of CUDA 13")


@pytest.fixture(scope="module")
def cubins(tmp_path_factory):
    """A cubin for the first GPU of each generation, which the later ones run too."""
    folder = tmp_path_factory.mktemp("cubins")
    for target in {"sm_80", "sm_100", "sm_110", "sm_120"}.intersection(TARGETS):
        words = ["-cubin", f"-arch={target}", "-o", folder / f"{target}.cubin"]
        subprocess.run(["nvcc", *words, KERNELS / "resources.cu"], check=True)
    return folder


# The limits are those of libcu++'s cuda::arch_traits.
@pytest.mark.parametrize(
    "number, blocks, threads, shared_kib",
    [
        (80, 32, 2048, 164),
        (88, 16, 1536, 100),
        (103, 32, 2048, 228),
        (110, 24, 1536, 228),
        (120, 24, 1536, 100),
        (121, 24, 1536, 100),
    ],
)
def test_a_cubin_has_the_occupancy_of_the_gpu(gpulap, cubins, number, blocks, threads, shared_kib):
    cubin = cubins / f"sm_{number // 10}0.cubin"
    if not cubin.exists():
        pytest.skip("this nvcc is too old")

    def row(*words):
        words = [cubin, "-k", "stores_once", "--arch", f"sm_{number}", "--block", 32, *words]
        return gpulap.tables("inspect", *words)["kernels"][0]

    small = row()
    assert (small["architecture"], small["blocks_per_sm"]) == (f"sm_{number}", blocks)
    assert small["occupancy"] == pytest.approx(blocks * 32 / threads, abs=1e-3)
    # With the kilobyte that the driver reserves, a block takes 16.
    assert row("--smem", 15 << 10)["blocks_per_sm"] == shared_kib // 16


def planned(chip, *names, **env):
    """The counters behind each metric that the verdict needs, DRAM's first, and then the names."""
    words = [PROGRAMS / "plan_metrics", chip, *names]
    printed = subprocess.check_output(words, text=True, env={**os.environ, **env})
    return [line.split() for line in printed.splitlines()]


@needs_cuda_13
@pytest.mark.parametrize(
    "chip, pairs, reads",
    [
        ("GH100", 0, "dram__bytes_read.sum"),
        ("GB110", 4, "dram__bytes_read.sum"),  # sm_103
        ("GB10B", 0, "lts__d_sectors_fill_sysmem.sum"),  # sm_110
        ("GB202", 0, "dram__bytes_op_read.sum"),  # sm_120
        ("GB20B", 0, "lts__d_sectors_fill_sysmem.sum"),  # sm_121
    ],
)
def test_each_chip_has_the_metrics_in_its_own_terms(chip, pairs, reads):
    dram, _, *others, flops, read_bytes = planned(chip, "flop_count_sp", "dram_read_bytes")
    of_units, of_tensor_cores = others[:14], sum(others[14:], [])
    assert all(of_units) and bool(dram) == reads.startswith("dram")
    assert any("_src_fp16" in name for name in of_tensor_cores)
    assert sum("_ffma2_" in term for term in flops) == pairs
    assert read_bytes == [reads]


def test_the_cupti_of_cuda_12_plans_the_same_counters():
    old = str(next(ROOT.glob("build/cupti12/**/libcupti.so.12")))
    names = ["gld_efficiency", "sm__throughput", "dram__bytes_read.sum.per_second"]
    assert planned("GH100", *names, GPULAP_CUPTI=old) == planned("GH100", *names)


@needs_cuda_13
def test_a_name_with_several_forms_is_listed_once(plain):
    words = ["--list-metrics", "--chip", "GB110", "flop_count_sp"]
    (row,) = plain.tables("explain", *words)["metric_names"]
    assert "pair" in row["description"]


def test_an_unknown_chip_is_told_the_known_ones(plain):
    assert " GH100 " in plain("explain", "--list-metrics", "--chip", "sm_90", code=2).stderr
