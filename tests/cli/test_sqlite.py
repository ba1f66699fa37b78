"""Reading and writing Nsight Systems' SQLite schema."""

import os
import re
import shutil
from pathlib import Path

import pytest
from databases import (
    CALLS,
    COPIES,
    KERNELS,
    MEMORY,
    NVTX,
    ODD_NAMES,
    global_id,
    query,
    write_database,
    write_odd_names,
)
from harness import DATA, ROOT, rules

# A capture by Nsight Systems itself, which is not ours to ship.
CAPTURE = Path(os.environ.get("GPULAP_CAPTURE", ROOT.parent / "shared/data/h100_2gpu_1s.sqlite"))
ALL_TABLES = ",".join(
    ["summary", "findings", *(source.stem for source in ROOT.glob("src/report/**/tables/*.c"))]
)
KERNEL = {"start": 100, "end": 350, "demangledName": 0}
BLOCK = {"time": 5, "kind": "block", "bytes": 64}


def totals(rows, name, count):
    return {row[name]: (row[count], row["Total Time (ns)"]) for row in rows}


def sql_totals(path, table, name):
    names = f"JOIN StringIds ON id = {name}" if name.endswith(("Name", "Id")) else ""
    sql = f"SELECT {'value' if names else name}, count(*), sum(end - start) FROM {table} {names}"
    return {
        re.sub(r"_v\d{4,}$", "", str(key)): (count, total)
        for key, count, total in query(path, f"{sql} GROUP BY 1")
    }


def assert_totals_match_sql(gpulap, path):
    tables = gpulap.tables("report", path)
    kernels = totals(tables["cuda_gpu_kern_sum"], "Name", "Instances")
    assert kernels == sql_totals(path, KERNELS, "demangledName")
    assert totals(tables["cuda_api_sum"], "Name", "Num Calls") == sql_totals(path, CALLS, "nameId")
    stem = "':' || substr(text, 1, instr(text || ', op_id = ', ', op_id = ') - 1)"
    assert totals(tables["nvtx_sum"], "Range", "Instances") == sql_totals(path, NVTX, stem)
    copies = sql_totals(
        path,
        f"{COPIES} JOIN ENUM_CUDA_MEMCPY_OPER ON id = copyKind",
        "'[CUDA memcpy ' || label || ']'",
    )
    memsets = sql_totals(path, "CUPTI_ACTIVITY_KIND_MEMSET", "'[CUDA memset]'")
    assert totals(tables["cuda_gpu_mem_time_sum"], "Operation", "Count") == copies | memsets


def assert_round_trip(gpulap, *words):
    gpulap("export", *words, "-f", "-o", "copy.sqlite")
    original = gpulap.result("report", *words, "-r", ALL_TABLES)
    assert gpulap.result("report", "copy.sqlite", "-r", ALL_TABLES) == original


@pytest.mark.skipif(not CAPTURE.exists(), reason="needs GPULAP_CAPTURE")
def test_a_real_capture_gives_the_totals_of_plain_sql(gpulap):
    assert_totals_match_sql(gpulap, CAPTURE)
    assert_round_trip(gpulap, CAPTURE)


def test_an_export_answers_plain_sql(gpulap):
    gpulap("export", DATA / "training.gpulap", "-o", "run.sqlite")
    path = gpulap.folder / "run.sqlite"
    assert_totals_match_sql(gpulap, path)
    assert query(path, "PRAGMA integrity_check") == [("ok",)]
    assert "vectorized_elementwise_kernel" in sql_totals(path, KERNELS, "shortName")
    launched = f"{KERNELS} k JOIN {CALLS} c USING (correlationId)"
    joined = query(path, f"SELECT count(*) FROM {launched} WHERE globalTid >> 24 = globalPid >> 24")
    assert joined == query(path, f"SELECT count(*) FROM {KERNELS}")


@pytest.mark.parametrize("path", sorted(DATA.glob("*.gpulap")), ids=lambda path: path.stem)
def test_an_export_reports_as_its_trace_does(gpulap, path):
    assert_round_trip(gpulap, path)


def test_so_do_merged_and_cut_traces(gpulap):
    shutil.copy(DATA / "rank0.gpulap", gpulap.folder / "same_pid.gpulap")
    assert_round_trip(gpulap, DATA / "rank0.gpulap", DATA / "rank1.gpulap", "same_pid.gpulap")
    (gpulap.folder / "cut.gpulap").write_bytes((DATA / "training.gpulap").read_bytes()[:-100])
    assert_round_trip(gpulap, "cut.gpulap")
    assert "incomplete-trace" in rules(gpulap.tables("report", "copy.sqlite"))


@pytest.mark.parametrize(
    "choice",
    ["--range backward", "-k nvjet*", "--from 11s", "--from 5s --to 11s", "--from 99s"],
)
def test_so_do_filtered_traces(gpulap, choice):
    assert_round_trip(gpulap, DATA / "training.gpulap", *choice.split())


def test_work_that_outlasts_the_filter_does_not_lengthen_the_export(gpulap):
    path = write_database(gpulap.folder / "one.db", ["k"], **{KERNELS: [KERNEL]})
    assert_round_trip(gpulap, path, "--to", "50ns")
    assert gpulap.result("report", "copy.sqlite")["context"]["wall_ns"] == 50


def test_a_trace_without_cuda_is_not_taken_for_another_profilers(faked):
    faked("trace", "-o", "run.gpulap", "true")
    assert_round_trip(faked, "run.gpulap")


def test_the_documented_query_gives_the_peak(gpulap):
    (sql,) = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/memory.md").read_text(), re.DOTALL)
    gpulap("export", DATA / "peak_memory.gpulap", "-o", "run.sqlite")
    result = gpulap.result("report", DATA / "peak_memory.gpulap")
    row = result["tables"]["memory_sum"][0]
    peak = row["pid"], row["device"], result["context"]["peak_bytes"]
    assert query(gpulap.folder / "run.sqlite", sql) == [peak]


def test_merged_exports_keep_their_memory_apart(gpulap):
    traces = DATA / "peak_memory.gpulap", DATA / "captured_graph.gpulap"
    assert_round_trip(gpulap, *traces)
    for number, trace in enumerate(traces):
        gpulap("export", trace, "-o", f"{number}.sqlite")
    assert gpulap.result("report", "0.sqlite", "1.sqlite") == gpulap.result("report", *traces)


def test_three_columns_of_memory_are_enough(gpulap):
    rows = [BLOCK, {**BLOCK, "bytes": 36}, {**BLOCK, "bytes": -64}]
    path = write_database(gpulap.folder / "few.db", ["k"], **{KERNELS: [KERNEL], MEMORY: rows})
    (row,) = gpulap.tables("report", path)["memory_sum"]
    assert (row["bytes_at_peak"], row["allocations"], row["never_freed_bytes"]) == (100, 2, 36)


def test_odd_names_come_through_unchanged(gpulap):
    gpulap("export", write_odd_names(gpulap.folder / "file:odd ?.db"), "-o", "copy.sqlite")
    assert set(sql_totals(gpulap.folder / "copy.sqlite", NVTX, "text")) == set(ODD_NAMES)
    assert_round_trip(gpulap, "file:odd ?.db")


@pytest.mark.parametrize(
    "row",
    [
        KERNEL,
        {"start": "100", "end": 350.0, "SHORTNAME": 0},
        {"start": -250, "end": 0, "mangledName": 1, "gridX": None, "streamId": ""},
    ],
)
def test_a_few_columns_are_enough(gpulap, row):
    path = write_database(gpulap.folder / "few.db", ["k()", "_Z1kv"], **{KERNELS: [row]})
    rows = gpulap.tables("report", path)["cuda_gpu_kern_sum"]
    assert totals(rows, "Name", "Instances") == {"k()": (1, 250)}


def test_nvtx_domains_open_ranges_and_other_events(gpulap):
    columns = "start", "end", "eventType", "text", "domainId", "globalTid"
    events = [
        (10, 30, 59, "reduce", 1, global_id(5, 6)),
        (10, 90, 60, "reduce", 1, global_id(7, 7)),
        (20, None, 59, "never ended", 0, global_id(5, 6)),
        (25, None, 34, "a mark", 0, global_id(5, 6)),
        (0, None, 33, "a category", 0, global_id(5, 6)),
        (0, None, 75, "NCCL", 1, global_id(5, 5)),
        (0, None, 75, "Mine", 1, global_id(7, 7)),
    ]
    rows = [dict(zip(columns, event, strict=True)) for event in events]
    path = write_database(gpulap.folder / "nvtx.db", **{NVTX: rows})
    assert totals(gpulap.tables("report", path)["nvtx_sum"], "Range", "Style") == {
        "NCCL:reduce": ("PushPop", 20),
        "Mine:reduce": ("StartEnd", 80),
        ":never ended": ("PushPop", 10),
    }


def test_each_process_numbers_its_own_devices(gpulap):
    tables = {
        KERNELS: [{**KERNEL, "deviceId": 0, "globalPid": global_id(pid)} for pid in (5, 6)],
        "TARGET_INFO_GPU": [{"id": id, "name": "H100"} for id in (0, 1)],
        "TARGET_INFO_CUDA_DEVICE": [{"gpuId": id, "cudaId": 0, "pid": 5 + id} for id in (0, 1)],
    }
    path = write_database(gpulap.folder / "two.db", ["k"], **tables)
    assert "Each of 2 GPUs" in gpulap("report", path).stdout


@pytest.mark.parametrize(
    "tables",
    [
        {KERNELS: [KERNEL, {**KERNEL, "end": 5}]},
        {KERNELS: [KERNEL, {**KERNEL, "start": 2**63 - 9, "end": 2**63 - 1}]},
        {KERNELS: [KERNEL, {**KERNEL, "end": None}]},
        {KERNELS: [KERNEL], "CUPTI_ACTIVITY_KIND_GRAPH_TRACE": [{"start": 1, "end": 9}]},
    ],
)
def test_what_cannot_be_summed_is_reported(gpulap, tables):
    found = gpulap.tables("report", write_database(gpulap.folder / "odd.db", ["k"], **tables))
    assert totals(found["cuda_gpu_kern_sum"], "Name", "Instances") == {"k": (1, 250)}
    assert "incomplete-trace" in rules(found)


ENDLESS = (
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i start, i end FROM n"
)
LONG_DEFAULT = f"ALTER TABLE {NVTX} ADD COLUMN text DEFAULT '{'x' * 100_000}'"


@pytest.mark.parametrize(
    ("tables", "script", "message"),
    [
        ({"people": [{"age": 3}]}, "", "no trace"),
        ({KERNELS: [{"start": 1}]}, "", "has no column end"),
        ({KERNELS: [KERNEL, {**KERNEL, "end": "soon"}]}, "", f"row 2 of {KERNELS}: end is not a"),
        ({KERNELS: [{**KERNEL, "demangledName": 9}]}, "", "number 9, is not in StringIds"),
        ({}, f"CREATE VIEW {KERNELS} AS {ENDLESS}", "is a view"),
        ({}, f"CREATE TABLE {KERNELS} (start, end AS (start + 1))", "has no column end"),
        ({NVTX: [{"start": 1}] * 5000}, LONG_DEFAULT, "more data than a file of its size"),
    ],
    ids=["other", "column", "number", "name", "view", "generated", "swollen"],
)
def test_a_bad_database_is_refused_with_the_cause(gpulap, tables, script, message):
    path = write_database(gpulap.folder / "bad.db", ["k"], script, **tables)
    error = gpulap("report", path, code=2, timeout=20).stderr
    assert message in error and "bad.db" in error


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"kind": "heap"}, "its kind is not"),
        ({"kind": None}, "its kind is not"),
        ({"time": None}, "its time is missing"),
        ({"time": 2**63 - 1}, "its time is missing or impossible"),
        ({"bytes": "many"}, "bytes is not a number"),
        ({"bytes": 2**63 - 1}, "it takes more memory than any GPU has"),
        ({"bytes": -65}, "it frees more"),
        ({"bytes": -(2**63)}, "it frees more"),
        ({"bytes": -1, "kind": "tensor"}, "it frees more"),
        ({"bytes": -1, "kind": "refused"}, "it was refused a negative size"),
    ],
    ids=str,
)
def test_impossible_memory_is_refused_with_its_row(gpulap, change, message):
    tables = {KERNELS: [KERNEL], MEMORY: [BLOCK, BLOCK | change]}
    path = write_database(gpulap.folder / "bad.db", ["k"], **tables)
    assert f"bad.db, row 2 of {MEMORY}: {message}" in gpulap("report", path, code=2).stderr


def test_a_cut_database_is_refused(gpulap):
    gpulap("export", DATA / "training.gpulap", "-o", "cut.sqlite")
    os.truncate(gpulap.folder / "cut.sqlite", 100_000)
    assert "malformed" in gpulap("report", "cut.sqlite", code=2).stderr


def test_strings_that_no_span_uses_stay_out_of_an_export(gpulap):
    write_database(gpulap.folder / "in.sqlite", ["tick", "/home/me/log"], **{KERNELS: [KERNEL]})
    gpulap("export", "in.sqlite", "-o", "out.sqlite")
    exported = (gpulap.folder / "out.sqlite").read_bytes()
    assert b"tick" in exported and b"/home/me" not in exported
