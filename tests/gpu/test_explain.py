"""Counters against values that follow from the hardware's rules: 32 banks of 4 bytes, and sectors
of 32 bytes."""

import math
import shutil
import subprocess

import pytest
from harness import EXAMPLES, KERNELS, PROGRAMS, picks, refusing_cupti, rules

PATTERNS = KERNELS / "access_patterns.cu"
CAUSES = KERNELS / "causes.cu"
ONE_WARP = ["--grid", 1, "--block", 32]


def line_of(tables, kernel, comment):
    """The row for the line that ends in the comment, whose number is checked against the file."""
    (row,) = (r for r in tables["lines"] if kernel in r["kernel"] and comment in r["source"])
    assert PATTERNS.read_text().splitlines()[row["line"] - 1].endswith(comment)
    return row


def messages(tables, kernel):
    return [row["message"] for row in tables["findings"] if kernel in row["subject"]]


def with_traffic(tables):
    return [row for row in tables["lines"] if row["shared_wavefronts"] or row["global_sectors"]]


def instances(name, strides):
    return picks(f"{name}<{stride}>" for stride in strides)


def test_the_tile_layouts_with_and_without_their_slips(plain):
    tiles = EXAMPLES / "shared_tiles.cu"
    words = ["out=out[1024]", "--grid", 1, "--block", "32,32", "--smem", 4096]
    tables = plain.tables("explain", tiles, *words)
    # Each of 32 warps takes 1 wavefront along a row or for a broadcast, and 32 down a column.
    stores_and_loads = {
        "tile_row_row": [32, 32],
        "tile_col_col": [1024, 1024],
        "tile_row_col": [32, 1024],
        "tile_dynamic": [32, 1024],
        "tile_padded": [32, 32],
        "slip_row_row": [32, 32],
        "slip_row_col": [32, 1024],
        "slip_dynamic": [32, 32],
    }
    text = tiles.read_text().splitlines()
    for kernel, expected in stores_and_loads.items():
        rows = [r for r in tables["lines"] if r["kernel"] == kernel and r["shared_wavefronts"]]
        assert [row["shared_wavefronts"] for row in rows] == expected, kernel
        assert [row["shared_ideal"] for row in rows] == [32, 32]
        first = next(n for n, line in enumerate(text, 1) if f"void {kernel}(" in line)
        assert [row["line"] - first for row in rows] == [3, 5]
        conflicts = [message for message in messages(tables, kernel) if "32-way" in message]
        assert len(conflicts) == (1024 in expected), kernel
    assert "unwritten-output" in rules(tables)


def test_code_without_line_information_is_shown_by_instruction(plain):
    nvcc = ["nvcc", "-cubin", "-arch=native", "-o", plain.folder / "bare.cubin"]
    subprocess.run([*nvcc, EXAMPLES / "shared_tiles.cu"], check=True)
    words = ["-k", "tile_col_col", "arg0=out[1024]", "--grid", 1, "--block", "32,32"]
    tables = plain.tables("explain", "bare.cubin", *words)
    assert [row["shared_wavefronts"] for row in with_traffic(tables)] == [1024, 1024, 0]
    assert all(row["line"] is None and row["offset"] for row in with_traffic(tables))
    assert "-lineinfo" in tables["explanations"][0]["verdict"]


def test_the_matrix_sum_moves_three_matrices(plain):
    (row,) = plain.tables("explain", "-k", "*", "--", PROGRAMS / "matrix_sum")["explanations"]
    seconds, cells = row["median_ns"] / 1e9, 4096 * 4096
    assert row["flop_per_s"] * seconds == pytest.approx(cells, rel=0.01)
    # The last of what it writes is still in L2 when it ends.
    assert row["dram_bytes_per_s"] * seconds == pytest.approx(12 * cells, rel=0.3)


def test_a_stride_conflicts_by_its_common_factor_with_32(plain):
    strides = range(1, 34)
    words = instances("shared_stride", strides)
    tables = plain.tables("explain", PATTERNS, *words, "out=out[32]", *ONE_WARP)
    for stride in strides:
        kernel, ways = f"<{stride}>", math.gcd(stride, 32)
        for comment in ("// strided store", "// strided load"):
            row = line_of(tables, kernel, comment)
            assert (row["shared_wavefronts"], row["shared_ideal"]) == (ways, 1)


def test_strided_global_loads_take_exact_sectors(plain):
    strides = [1, 2, 3, 4, 8, 33]
    words = instances("global_stride", strides)
    tables = plain.tables("explain", PATTERNS, *words, "in=rand[2048]", "out=out[32]", *ONE_WARP)
    for stride in strides:
        kernel = f"<{stride}>"
        load = line_of(tables, kernel, "// global load")
        sectors = len({thread * stride // 8 for thread in range(32)})
        assert (load["global_sectors"], load["global_ideal"]) == (sectors, 4)
        assert line_of(tables, kernel, "// global store")["global_sectors"] == 4


@pytest.mark.parametrize(
    ("kernel", "comment", "wavefronts"),
    [("wide_loads", "// wide load", 4), ("broadcast", "// broadcast load", 1)],
)
def test_wide_loads_and_broadcasts_are_no_conflicts(plain, kernel, comment, wavefronts):
    tables = plain.tables("explain", PATTERNS, "-k", kernel, "out=out[32]", *ONE_WARP)
    row = line_of(tables, kernel, comment)
    assert (row["shared_wavefronts"], row["shared_ideal"]) == (wavefronts, wavefronts)
    assert not {"bank-conflict", "uncoalesced"} & set(rules(tables))


def test_without_permission_all_else_is_shown_with_the_fix(plain):
    cupti = refusing_cupti(plain.folder)
    words = ["-k", "broadcast", "out=out[32]", *ONE_WARP, "--metrics", "ipc"]
    tables = plain.tables("explain", PATTERNS, *words, env={"GPULAP_CUPTI": cupti})
    (row,) = tables["explanations"]
    assert row["median_ns"] > 0 and row["occupancy"] > 0 and row["dram_of_peak"] is None
    assert tables["lines"] and tables["metrics"][0]["value"] is None
    assert sum("NVreg_Restrict" in row["message"] for row in tables["summary"]) == 1


def test_nvprof_names_read_as_textbooks_say(plain):
    names = "shared_load_transactions_per_request,gst_efficiency,smsp__inst_executed_op_shared_st"
    words = ["-k", "shared_stride<8>", "out=out[32]", *ONE_WARP, "--metrics", names]
    tables = plain.tables("explain", PATTERNS, *words)
    assert [row["value"] for row in tables["metrics"]] == [8, 100, 1]


def test_a_programs_kernel_is_explained_on_its_own_lines(plain):
    tables = plain.tables("explain", "-k", "*", "--", PROGRAMS / "replay_cases", "transpose")
    warps = 256 * 256 // 32
    counts = [(row["shared_wavefronts"], row["global_sectors"]) for row in with_traffic(tables)]
    assert counts == [(warps, 4 * warps)] * 2
    assert tables["explanations"][0]["dram_bytes_per_s"], tables["summary"]
    assert not {"bank-conflict", "uncoalesced"} & set(rules(tables))


def test_a_stall_is_charged_to_the_load_that_it_waits_for(plain):
    words = ["-k", "waits_for_load", "next=zeros[1<<23]", "out=out[1<<14]", "--threads", 1 << 14]
    tables = plain.tables("explain", CAUSES, *words, "--block", 64)
    hottest = max(tables["lines"], key=lambda row: row["time_share"])
    assert "// the load" in hottest["source"] and hottest["stall"] == "global load"
    assert hottest["time_share"] > 0.8
    assert sum(row["time_share"] for row in tables["instructions"]) == pytest.approx(1, abs=0.02)
    assert tables["explanations"][0]["cause"] == "memory-latency"
    if shutil.which("nvdisasm"):
        assert "LDG" in max(tables["instructions"], key=lambda row: row["time_share"])["text"]


def test_the_roofline_counts_the_operations_of_each_precision(plain):
    threads = 1 << 20
    expected = {
        "tensor_products": ("tensor-fp16", threads // 32 * 1000 * 2 * 16**3),
        "multiply_adds<float>": ("fp32", threads * 8000),
        "multiply_adds<double>": ("fp64", threads * 8000),
    }
    words = [*picks(expected), f"out=out[{threads}]", "--threads", threads]
    tables = plain.tables("explain", CAUSES, *words)
    for row in tables["explanations"]:
        precision, flops = expected.pop(row["kernel"])
        roof = next(roof for roof in tables["roofline"] if roof["kernel"] == row["kernel"])
        assert row["precision"] == roof["precision"] == precision
        assert roof["flop_per_s"] * row["median_ns"] / 1e9 == pytest.approx(flops, rel=0.01)
        assert 0 < roof["of_roof"] <= 1
    assert not expected


def test_a_metric_that_patches_code_is_read_for_kernel_after_kernel(plain):
    words = ["-k", "add<1?>", "--metrics", "flop_count_sp", "--", PROGRAMS / "many_kernels"]
    tables = plain.tables("explain", *words)
    assert [row["value"] for row in tables["metrics"]] == [1 << 20] * 10
