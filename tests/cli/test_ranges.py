"""Which work a range gets when several threads launch, and how rows are named."""

import re

import pytest
from databases import CALLS, KERNELS, NVTX, global_id, write_database
from harness import DATA, ROOT, counts, summary

CASES = ROOT.parent / "shared" / "cases" / "traces"
needs_cases = pytest.mark.skipif(not CASES.is_dir(), reason="needs the shared traces")
MAIN, PUSHED, STARTED = 10, 59, 60


def write_threads(path, launches, ranges):
    """Launches are (thread, time), each of a kernel named after its thread."""
    names = ["cudaLaunchKernel", *(f"from{thread}" for thread, _ in launches)]
    calls, kernels = [], []
    for id, (thread, time) in enumerate(launches, 1):
        span = {"start": time, "end": time + 1, "correlationId": id}
        calls.append({**span, "globalTid": global_id(MAIN, thread), "nameId": 0})
        kernels.append({**span, "globalPid": global_id(MAIN), "demangledName": id})
    nvtx = [
        {
            "text": name,
            "globalTid": global_id(MAIN, thread),
            "start": start,
            "end": end,
            "eventType": style,
        }
        for name, thread, start, end, style in ranges
    ]
    return write_database(path, names, **{CALLS: calls, KERNELS: kernels, NVTX: nvtx})


LAUNCHES = [(MAIN, 110), (11, 200), (11, 300), (11, 400), (MAIN, 2000), (MAIN, 2100), (11, 2200)]
OUTER = ("outer", MAIN, 100, 1000, PUSHED)
BOTH = {"from10": 1, "from11": 3}


@pytest.mark.parametrize(
    "ranges, expected",
    [
        ([OUTER], {"outer": BOTH}),
        (
            [OUTER, ("library", 11, 105, 210, PUSHED)],
            {"outer": BOTH, "library": {"from11": 1}},
        ),
        (
            [OUTER, ("peer", 11, 105, 500, PUSHED)],
            {"outer": {"from10": 1}, "peer": {"from11": 3}},
        ),
        (
            [("outer", MAIN, 100, 1000, STARTED), ("peer", 11, 150, 500, PUSHED)],
            {"outer": BOTH},
        ),
        (
            [OUTER, ("autograd::engine::evaluate_function: Mm, op_id = 1", 11, 150, 500, PUSHED)],
            {"outer": BOTH},
        ),
    ],
    ids=["no ranges", "few ranges", "peer", "started", "backward"],
)
def test_filter_and_projection_agree_on_other_threads(gpulap, ranges, expected):
    path = write_threads(gpulap.folder / "a.sqlite", LAUNCHES, ranges)
    rows = gpulap.tables("report", path, "-r", "nvtx_gpu_proj_sum")["nvtx_gpu_proj_sum"]
    projected = {row["Range"]: row["Total GPU Ops"] for row in rows}
    for name, kernels in expected.items():
        assert counts(gpulap.tables("report", path, "--range", name)) == kernels
        assert projected[f":{name}"] == sum(kernels.values())


def test_emit_nvtx_names_group_by_operator(gpulap):
    names = ["aten::mm, seq = 3, op_id = 7", "aten::mm, op_id = 9, sizes = [[2, 2]]", "a, b = 1"]
    ranges = [(name, MAIN, 100 * at, 100 * at + 50, PUSHED) for at, name in enumerate(names, 1)]
    path = write_threads(gpulap.folder / "a.sqlite", LAUNCHES, ranges)
    assert counts(gpulap.tables("report", path), "nvtx_sum") == {":aten::mm": 2, ":a, b = 1": 1}
    assert counts(gpulap.tables("report", path, "--range", "aten::mm")) == {
        "from10": 1,
        "from11": 1,
    }


@pytest.mark.parametrize("width", [80, 120])
def test_printed_names_differ_and_pick_their_kernels(gpulap, width):
    path, words = DATA / "training.gpulap", ["-r", "cuda_gpu_kern_sum"]
    full = [row["Name"] for row in gpulap.tables("report", path, *words)["cuda_gpu_kern_sum"]]
    lines = gpulap("report", path, *words, env={"COLUMNS": width}).stdout.splitlines()[2:]
    printed = [re.split(r"  +", line)[-1] for line in lines]
    assert len(set(printed)) == len(full) and sum("…" in name for name in printed) > 5
    for name, brief in zip(full, printed, strict=True):
        picked = gpulap.tables("report", path, "-k", brief)["cuda_gpu_kern_sum"]
        assert name in [row["Name"] for row in picked]


def test_kernels_by_launch_shape(gpulap):
    tables = gpulap.tables(
        "report", DATA / "training.gpulap", "-r", "cuda_gpu_trace,cuda_gpu_kern_gb_sum"
    )
    expected = {}
    for row in tables["cuda_gpu_trace"]:
        if row["GrdX"]:
            grid, block = (" ".join(str(row[of + axis]) for axis in "XYZ") for of in ("Grd", "Blk"))
            key = row["Name"], grid, block
            expected[key] = expected.get(key, 0) + row["Duration (ns)"]
    rows = tables["cuda_gpu_kern_gb_sum"]
    assert {
        (r["Name"], r["GridXYZ"], r["BlockXYZ"]): r["Total Time (ns)"] for r in rows
    } == expected
    assert len(rows) > len({row["Name"] for row in rows})


@needs_cases
def test_a_recorded_backward_pass(gpulap):
    result = gpulap.result("report", CASES / "slow.gpulap", "--range", "backward")
    assert sum(counts(result["tables"]).values()) == 8380
    assert round(result["context"]["kernel_ns"] / 1e6) == 276


@needs_cases
def test_a_device_that_is_described_after_its_first_work(gpulap):
    tables = gpulap.tables("report", CASES / "phantom_gpu.gpulap")
    assert "The GPU was busy for 66.0 ms" in summary(tables)
