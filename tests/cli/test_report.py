"""Traces that were recorded on an H100."""

import csv
import io
import json
import statistics

import pytest
from harness import DATA, EXAMPLES, counts, rules

MATRIX_SUM = EXAMPLES / "matrix_sum.gpulap"
S = "Avg (ns),Med (ns),Min (ns),Max (ns),StdDev (ns)"
STAGES = ",".join(stage + column for stage in "TAQK" for column in S.split(","))
HEADERS = {
    "cuda_api_sum": f"Time (%),Total Time (ns),Num Calls,{S},Name",
    "osrt_sum": f"Time (%),Total Time (ns),Num Calls,{S},Name",
    "cuda_gpu_kern_sum": f"Time (%),Total Time (ns),Instances,{S},Name",
    "cuda_gpu_mem_time_sum": f"Time (%),Total Time (ns),Count,{S},Operation",
    "cuda_gpu_mem_size_sum": "Total (MB),Count," + S.replace("ns", "MB") + ",Operation",
    "nvtx_sum": f"Time (%),Total Time (ns),Instances,{S},Style,Range",
    "cuda_gpu_trace": "Start (ns),Duration (ns),CorrId,GrdX,GrdY,GrdZ,BlkX,BlkY,BlkZ,Reg/Trd,"
    "StcSMem (MB),DymSMem (MB),Bytes (MB),Throughput (MB/s),SrcMemKd,DstMemKd,Device,Ctx,"
    "GreenCtx,Strm,Name",
    "cuda_kern_exec_sum": f"PID,TID,DevId,Count,QCount,{STAGES},API Name,Kernel Name",
    "nvtx_gpu_proj_sum": "Range,Style,Total Proj Time (ns),Total Range Time (ns),Range Instances,"
    "Proj Avg (ns),Proj Med (ns),Proj Min (ns),Proj Max (ns),Proj StdDev (ns),Total GPU Ops,"
    "Avg GPU Ops,Avg Range Lvl,Avg Num Child",
    "findings": "rule,subject,cost_ns,message,file,line,saving_ns,step_saving_ns,saving_share",
    "steps": "step,start_ns,wall_ns,compute_ns,communication_ns,copy_ns,idle_ns,note",
}


def table(gpulap, name, path, *words):
    return gpulap.tables("report", path, "-r", name, *words)[name]


@pytest.mark.parametrize("name", HEADERS)
def test_csv_is_a_header_and_rows(gpulap, name):
    text = gpulap("report", DATA / "training.gpulap", "-r", name, "--format", "csv").stdout
    rows = list(csv.reader(io.StringIO(text)))
    assert ",".join(rows[0]) == HEADERS[name] and {len(row) for row in rows} == {len(rows[0])}
    assert len(rows) - 1 == len(table(gpulap, name, DATA / "training.gpulap"))


@pytest.mark.parametrize("width", [60, 80, 200])
def test_text_fits_the_terminal(gpulap, width):
    for path in MATRIX_SUM, DATA / "training.gpulap":
        lines = gpulap("report", path, env={"COLUMNS": width}).stdout.splitlines()
        assert max(map(len, lines)) <= width and (width < 80 or len(lines) <= 60)


def test_summaries_follow_from_the_single_kernels(gpulap):
    durations = {}
    for row in table(gpulap, "cuda_gpu_trace", DATA / "training.gpulap"):
        if row["GrdX"]:
            durations.setdefault(row["Name"], []).append(row["Duration (ns)"])
    rows = table(gpulap, "cuda_gpu_kern_sum", DATA / "training.gpulap")
    assert len(rows) == len(durations) > 10
    for row in rows:
        values = durations[row["Name"]]
        assert (row["Total Time (ns)"], row["Instances"]) == (sum(values), len(values))
        assert row["Med (ns)"] == statistics.median(values)
        assert row["StdDev (ns)"] == pytest.approx(
            statistics.stdev(values * (1 + (len(values) < 2))), abs=0.051
        )


def test_launches_are_joined_to_their_kernels(gpulap):
    path = DATA / "storm.gpulap"
    calls = {row["CorrID"]: row for row in table(gpulap, "cuda_api_trace", path)}
    waits = [
        row["Start (ns)"]
        - calls[row["CorrId"]]["Start (ns)"]
        - calls[row["CorrId"]]["Duration (ns)"]
        for row in table(gpulap, "cuda_gpu_trace", path)
    ]
    (row,) = table(gpulap, "cuda_kern_exec_sum", path)
    assert (row["Count"], row["QCount"]) == (5000, sum(wait > 0 for wait in waits))
    assert (row["QMax (ns)"], row["API Name"]) == (max(waits), "cudaLaunchKernel")


def test_projection(gpulap):
    rows = {row["Range"]: row for row in table(gpulap, "nvtx_gpu_proj_sum", DATA / "ranges.gpulap")}
    work = {name: row["Total GPU Ops"] for name, row in rows.items()}
    assert work == {":全部": 39, ":step": 9, "Solver:inner": 3}
    kernels = table(gpulap, "cuda_gpu_kern_sum", DATA / "ranges.gpulap", "-k", "other")
    assert rows["Solver:inner"]["Total Proj Time (ns)"] == kernels[0]["Total Time (ns)"]
    rows = {r["Range"]: r for r in table(gpulap, "nvtx_gpu_proj_sum", DATA / "training.gpulap")}
    assert (rows[":measured"]["Avg Num Child"], rows[":forward"]["Avg Range Lvl"]) == (3, 0.5)


@pytest.mark.parametrize(
    "path, expected",
    [
        (MATRIX_SUM, {"pageable-copy", "first-launch", "sync-in-timing"}),
        ("queue_depth", {"queue-full"}),
        ("set_device", {"failed-call"}),
        ("grid_stride", {"small-grid", "first-launch"}),
        ("storm", {"launch-bound"}),
        ("idle", {"gpu-idle"}),
        ("allocate", {"alloc-in-loop"}),
        ("bad_launch", {"failed-call"}),
        ("device_fault", {"failed-call", "incomplete-trace"}),
        ("plain", set()),
        ("graph", set()),
        ("managed", set()),
    ],
)
def test_findings(gpulap, path, expected):
    path = DATA / f"{path}.gpulap" if isinstance(path, str) else path
    assert rules(gpulap.tables("report", path)) == expected


@pytest.mark.parametrize(
    "words, kernels",
    [
        (["-k", "other<1>"], {"other<1>": 3}),
        (["-k", "t*", "--range", "step"], {"tick": 6}),
        (["--range", "Solver:*"], {"other<1>": 3}),
        (["--process", "known_*", "--device", "0"], {"tick": 37, "other<1>": 3}),
        (["--device", "1"], {}),
        (["--to", "1ms"], {}),
    ],
)
def test_filters(gpulap, words, kernels):
    assert counts(gpulap.tables("report", DATA / "ranges.gpulap", *words)) == kernels


@pytest.mark.parametrize("words", [["--to", "1ms"], ["--from", "60s"]])
def test_a_time_without_work_is_not_blamed_on_the_recording(gpulap, words):
    text = gpulap("report", DATA / "ranges.gpulap", *words).stdout
    assert "The filters chose" in text and "was recorded" not in text


def test_the_help_names_every_table(gpulap):
    tables = gpulap("report", DATA / "plain.gpulap", "-r", "?", code=2).stderr.split("are:")[1]
    words = gpulap("report", "--help").stdout.replace(",", " ").replace(".", " ").split()
    assert set(tables.split()) <= set(words)


def test_a_time_splits_a_trace_in_two(gpulap):
    path = DATA / "storm.gpulap"
    middle = f"{table(gpulap, 'cuda_gpu_trace', path)[1234]['Start (ns)']}ns"
    assert counts(gpulap.tables("report", path, "--to", middle)) == {"tick": 1234}
    assert counts(gpulap.tables("report", path, "--from", middle)) == {"tick": 3766}


def test_a_filter_that_matches_nothing_lists_what_there_is(gpulap):
    for option, listed in ("-k", "tick(int*)"), ("--range", ":step"), ("--process", "known_counts"):
        assert listed in gpulap("report", DATA / "ranges.gpulap", option, "x", code=2).stderr


def test_printed_json_opens_again_however_it_was_saved(gpulap):
    text = gpulap("report", MATRIX_SUM, "--format", "json").stdout
    (gpulap.folder / "a b.json").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    assert gpulap.result("report", "a b.json") == json.loads(text)


@pytest.mark.parametrize(
    "content, message",
    [
        (b"", "is empty"),
        (b"\x7fELF", "is not a gpulap trace"),
        (b"\x89PNG\r\n\x1a\n" + bytes(20), "is not a gpulap trace"),
        (b"\x89GPULAP\n\x02" + bytes(7), "newer trace format (version 2"),
        (b"\x89GPU", "cut short"),
        (b'{\n "tables": {,}', "file:2:13: broken JSON"),
        (b'{"format_version": 2}', "result format 2"),
        (b'{"traceEvents": []}', "not a gpulap result"),
        ("{}".encode("utf-16"), "UTF-16"),
    ],
)
def test_other_files_are_refused_by_name(gpulap, content, message):
    (gpulap.folder / "file").write_bytes(content)
    assert message in gpulap("report", "file", code=2).stderr


def test_a_cut_file_opens_as_far_as_it_is_good(gpulap):
    whole = (DATA / "rank0.gpulap").read_bytes()
    (gpulap.folder / "cut").write_bytes(whole[:-30])
    tables = gpulap.tables("report", "cut")
    assert counts(tables)["tick"] == 100 and "incomplete-trace" in rules(tables)


@pytest.mark.parametrize("name", ["bench", "tune"])
def test_results_of_the_first_format_open_whole(gpulap, name):
    saved = json.loads((DATA / f"{name}.json").read_text())
    opened = gpulap.result("report", DATA / f"{name}.json")
    assert opened["context"] == saved["context"]
    for table_name, rows in saved["tables"].items():
        for row, again in zip(rows, opened["tables"][table_name], strict=True):
            assert row.items() <= again.items()
