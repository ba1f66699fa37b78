"""Counters against values that follow from the hardware's rules: 32 banks of 4 bytes, and sectors
of 32 bytes."""

import math
import subprocess

import pytest
from harness import EXAMPLES, KERNELS, PROGRAMS, picks, refusing_cupti, rules

PATTERNS = KERNELS / "access_patterns.cu"
ONE_WARP = ["--grid", 1, "--block", 32]


def line_of(tables, kernel, comment):
    """The row for the line that ends in the comment, whose number is checked against the file."""
    (row,) = (r for r in tables["lines"] if kernel in r["kernel"] and comment in r["source"])
    assert PATTERNS.read_text().splitlines()[row["line"] - 1].endswith(comment)
    return row


def messages(tables, kernel):
    return [row["message"] for row in tables["findings"] if kernel in row["subject"]]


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
        assert len(conflicts) == expected.count(1024)
    assert "unwritten-output" in rules(tables)


def test_code_without_line_information_is_shown_by_instruction(plain):
    nvcc = ["nvcc", "-cubin", "-arch=native", "-o", plain.folder / "bare.cubin"]
    subprocess.run([*nvcc, EXAMPLES / "shared_tiles.cu"], check=True)
    words = ["-k", "tile_col_col", "arg0=out[1024]", "--grid", 1, "--block", "32,32"]
    tables = plain.tables("explain", "bare.cubin", *words)
    assert [row["shared_wavefronts"] for row in tables["lines"]] == [1024, 1024, 0]
    assert all(row["line"] is None and row["offset"] for row in tables["lines"])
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
        found = messages(tables, kernel)
        assert len(found) == (2 if ways > 1 else 0)
        assert all(f" {ways}-way" in message for message in found)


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
        assert len(messages(tables, kernel)) == (stride > 1)


@pytest.mark.parametrize(
    ("kernel", "comment", "wavefronts"),
    [("wide_loads", "// wide load", 4), ("broadcast", "// broadcast load", 1)],
)
def test_wide_loads_and_broadcasts_are_no_conflicts(plain, kernel, comment, wavefronts):
    tables = plain.tables("explain", PATTERNS, "-k", kernel, "out=out[32]", *ONE_WARP)
    row = line_of(tables, kernel, comment)
    assert (row["shared_wavefronts"], row["shared_ideal"]) == (wavefronts, wavefronts)
    assert not rules(tables)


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
    counts = [(row["shared_wavefronts"], row["global_sectors"]) for row in tables["lines"]]
    assert counts == [(warps, 4 * warps)] * 2
    assert tables["explanations"][0]["dram_bytes_per_s"], tables["summary"]
    assert not rules(tables)
