"""torch.profiler's JSON as input, and the tables and exports that come from stacks."""

import gzip
import json
import subprocess

import pytest
from databases import CALLS, KERNELS, NVTX, ODD_NAMES, global_id, query, write_database
from harness import DATA, counts, rules, summary
from torch_sums import plain_sums, table_sums
from torch_traces import (
    AUTOGRAD,
    ENGINE,
    PID,
    backward,
    event,
    function,
    launch,
    operator,
    trace_text,
    training_step,
    write_trace,
)

STACK_TABLES = ["-r", "line_sum,op_sum,call_tree"]


@pytest.fixture
def step(gpulap):
    return write_trace(gpulap.folder / "step.json", training_step())


def by_line(gpulap, path, *words, key="gpu_ns"):
    rows = gpulap.tables("report", path, "-r", "line_sum", *words)["line_sum"]
    return {f"{row['file']}:{row['line']}": row[key] // 1000 for row in rows if row[key]}


def by_operator(gpulap, path):
    rows = gpulap.tables("report", path, "-r", "op_sum")["op_sum"]
    return {row["op"]: row["gpu_ns"] // 1000 for row in rows}


def test_backward_work_counts_for_its_forward_line(gpulap, step):
    expected = {"models/net.py:8": 1 + 8, "loss.py:3": 2 + 4, "train.py:30": 16, "log.py:5": 32}
    assert by_line(gpulap, step) == expected
    assert by_line(gpulap, step, key="wait_ns") == {"log.py:5": 70 + 3}
    assert by_operator(gpulap, step) == {"aten::addmm": 1, "aten::tanh": 2, "aten::mul": 4 + 8 + 16}


def test_the_first_screen_has_lines_only_where_there_are_stacks(gpulap, step):
    text = gpulap("report", step).stdout
    assert text.index("models/net.py") < text.index("aten::mul") < text.index("cudaLaunchKernel")
    assert "line_sum" not in gpulap.tables("report", DATA / "training.gpulap")


def test_filters_keep_the_lines(gpulap, step):
    expected = {"models/net.py:8": 8, "loss.py:3": 4, "train.py:30": 16}
    assert by_line(gpulap, step, "--range", "backward") == expected
    # The run begins with its first range, and the first kernel starts 20 µs later, after its call.
    assert by_line(gpulap, step, "--from", "18us", "--to", "30us") == {"models/net.py:8": 1}


def test_the_call_tree_adds_up_and_folds(gpulap, step):
    rows = gpulap.tables("report", step, "-r", "call_tree")["call_tree"]
    assert [(row["function"], row["gpu_ns"]) for row in rows[:2]] == [
        ("step", 63000),
        ("log", 32000),
    ]
    leaves, path = [], []
    for at, row in enumerate(rows):
        below = next((r for r in rows[at + 1 :] if r["depth"] <= row["depth"]), None)
        inside = rows[at + 1 : rows.index(below, at + 1) if below else None]
        children = [r["gpu_ns"] for r in inside if r["depth"] == row["depth"] + 1]
        assert children == sorted(children, reverse=True)
        assert sum(children) == (0 if row["kind"] == "gpu" else row["gpu_ns"])

        place = f" ({row['file']}:{row['line']})" if row["file"] else ""
        path[row["depth"] :] = [row["function"] + place]
        if row["kind"] == "gpu":
            leaves.append(f"{';'.join(path)} {row['gpu_ns']}")

    gpulap("export", step, "-o", "a.folded")
    assert (gpulap.folder / "a.folded").read_text().splitlines() == leaves
    tanh = f"loss (loss.py:3);aten::tanh;{ENGINE}TanhBackward0;TanhBackward0;aten::mul"
    assert f"step (train.py:30);{tanh};kernel 4000" in leaves
    assert "loss.py:3" in gpulap("report", step, "-r", "call_tree").stdout
    assert "no stacks" in gpulap("export", DATA / "plain.gpulap", "-o", "b.folded", code=2).stderr


def test_an_arrow_tells_threads_with_equal_sequence_numbers_apart(gpulap):
    events = backward("MulBackward0", 5, 500, 8)
    for tid, name in (PID, "first"), (102, "second"):
        events.append(function(f"{name}.py(1): run", tid, 50, tid))
        events.append(operator("aten::mul", tid + 1, 9, tid, Sequence_number=5))
    for phase, tid, start in ("s", PID, PID + 1), ("f", AUTOGRAD, 501):
        events.append({"ph": phase, "cat": "fwdbwd", "id": 1, "pid": PID, "tid": tid, "ts": start})
    assert by_line(gpulap, write_trace(gpulap.folder / "a.json", events)) == {"first.py:1": 8}


def test_the_profilers_own_link_beats_a_skewed_clock(gpulap):
    events = [
        operator("aten::add", 100, 20, External_id=1),
        operator("aten::mul", 120, 20, External_id=2),
        *launch(118, 1, External_id=2),
        launch(130, 2, External_id=1)[1],
    ]
    path = write_trace(gpulap.folder / "a.json", events)
    assert by_operator(gpulap, path) == {"aten::mul": 1, "aten::add": 2}
    expected = plain_sums(path)
    assert expected.items() <= table_sums(gpulap.tables("report", path)).items()


def test_kernels_and_copies_keep_their_details(gpulap, step):
    rows = gpulap.tables("report", step, "-r", "cuda_gpu_trace")["cuda_gpu_trace"]
    kernel = {"GrdX": 4, "GrdY": 2, "BlkX": 128, "Reg/Trd": 32, "Strm": 7, "Start (ns)": 20000}
    copy = {"SrcMemKd": "Device", "DstMemKd": "Pageable", "Name": "[CUDA memcpy Device-to-Host]"}
    assert kernel.items() <= rows[0].items() and copy.items() <= rows[-1].items()
    assert rows[0]["Device"] == "Made-up GPU (0)"


@pytest.mark.parametrize(
    "first, second, apart_ns",
    [
        ("1700000000000000.001", "1700000000000000.002", 1),
        ("1.7e15", "1700000000000001", 1000),
        ("0", "15E-4", 2),
        ("-1", '"2"', 3000),
        ("1", "1.99999999999999999999999999", 1000),
    ],
)
def test_times_are_read_exactly(gpulap, first, second, apart_ns):
    kernels = [
        f'{{"ph":"X","cat":"kernel","name":"k","ts":{ts},"dur":1}}' for ts in (first, second)
    ]
    (gpulap.folder / "a.json").write_text(f"[{','.join(kernels)}]")
    rows = gpulap.tables("report", "a.json", "-r", "cuda_gpu_trace")["cuda_gpu_trace"]
    assert [row["Start (ns)"] for row in rows] == [0, apart_ns]


def test_the_format_of_old_versions(gpulap):
    stack = "/opt/lib/python3.7/site-packages/torch/nn/conv.py(9): forward;old.py(46): <module>"
    call, kernel = launch(110, 4, tid=str(PID))
    events = [
        event("Operator", "ProfilerStep#3", 90, 99, str(PID)),
        event("Operator", "aten::conv2d", 100, 50, str(PID), Call_stack=stack),
        event("Operator", "aten::cudnn", 101, 40, str(PID), Call_stack=stack),
        {**call, "cat": "Runtime"},
        {**kernel, "cat": "Kernel", "tid": "stream 7"},
    ]
    (gpulap.folder / "a.json").write_text(json.dumps(events))
    gpulap("export", "a.json", "-o", "a.folded")
    assert (gpulap.folder / "a.folded").read_text() == (
        "<module> (old.py:46);forward (torch/nn/conv.py:9);aten::conv2d;aten::cudnn;kernel 4000\n"
    )
    assert counts(gpulap.tables("report", "a.json"), "nvtx_sum") == {":ProfilerStep#3": 1}


def test_emit_nvtx_ranges_give_operators(gpulap):
    def on(tid, text, start, end):
        return {"text": text, "globalTid": global_id(PID, tid), "start": start, "end": end}

    ranges = [
        on(PID, "forward, op_id = 1", 100, 900),
        on(PID, "aten::mm, seq = 7, op_id = 2", 200, 300),
        on(AUTOGRAD, ENGINE + "MmBackward0, op_id = 3", 1000, 1300),
        on(AUTOGRAD, "MmBackward0, seq = 7, op_id = 4", 1010, 1290),
    ]
    span = {"start": 1100, "end": 1105, "correlationId": 1}
    tables = {
        NVTX: ranges,
        CALLS: [dict(span, globalTid=global_id(PID, AUTOGRAD), nameId=0)],
        KERNELS: [dict(span, globalPid=global_id(PID), demangledName=1)],
    }
    path = write_database(gpulap.folder / "a.sqlite", ["cudaLaunchKernel", "k"], **tables)
    gpulap("export", path, "-o", "a.folded")
    folded = (gpulap.folder / "a.folded").read_text()
    assert folded == f"aten::mm;{ENGINE}MmBackward0;MmBackward0;k 5\n"


def test_ranks_merge_on_one_clock(gpulap):
    for rank in 0, 1:
        header = {"distributedInfo": {"rank": rank}, "baseTimeNanoseconds": 10**18 + rank * 10**6}
        write_trace(gpulap.folder / f"{rank}.json", launch(100, 10 + rank), **header)
    tables = gpulap.tables("report", "0.json", "1.json", "-r", "summary,process_sum,cuda_gpu_trace")
    assert {r["Rank"]: r["Kernel Time (ns)"] for r in tables["process_sum"]} == {0: 10000, 1: 11000}
    assert [row["Start (ns)"] for row in tables["cuda_gpu_trace"]] == [5000, 1005000]
    assert "Each of 2 GPUs" in summary(tables)


def test_compare_takes_two(gpulap):
    for name, gpu_us in ("a", 100), ("b", 200):
        events = [each for at in range(1, 50) for each in launch(1000 * at, gpu_us)]
        write_trace(gpulap.folder / name, events)
    gpulap("compare", "a", "b", "--fail-slower", "5%", code=1)
    gpulap("compare", "b", "a", "--fail-slower", "5%")


def test_the_sqlite_export_keeps_the_stacks(gpulap, step):
    gpulap("export", step, "-o", "a.sqlite")
    expected = gpulap.tables("report", step, *STACK_TABLES)
    assert gpulap.tables("report", "a.sqlite", *STACK_TABLES) == expected
    # The columns that nsys-ai asks for.
    columns = "name, smCount, busLocation, totalMemory, chipName, memoryBandwidth"
    rows = query(gpulap.folder / "a.sqlite", f"SELECT {columns} FROM TARGET_INFO_GPU")
    assert rows == [("Made-up GPU", 132, None, None, None, None)]


@pytest.mark.parametrize(
    "path, shown, own",
    [
        ("/home/alice/project/net.py", "net.py", True),
        ("../../alice/net.py", "net.py", True),
        ("C:\\Users\\alice\\net (1).py", "net (1).py", True),
        ("{here}/models/net.py", "models/net.py", True),
        ("/home/alice/.venv/lib/python3.12/site-packages/some/ops.py", "some/ops.py", False),
        ("/home/alice/conda/lib/python3.12/runpy.py", "runpy.py", False),
        ("/tmp/torchinductor_alice/xy/cxyz.py", "cxyz.py", False),
        ("transformers/trainer.py", "transformers/trainer.py", False),
        ("<string>", "<string>", False),
        ("<eval_with_key>.7", "<eval_with_key>.7", False),
    ],
)
def test_no_output_names_a_folder(gpulap, path, shown, own):
    name = path.format(here=gpulap.folder) + "(7): run"
    trace = write_trace(gpulap.folder / "a.json", [function(name, 90, 50), *launch(100, 1)])
    tables = gpulap.tables("report", trace, *STACK_TABLES)
    assert tables["call_tree"][0]["file"] == shown and len(tables["line_sum"]) == own
    gpulap("export", trace, "-o", "a.sqlite")
    saved = (gpulap.folder / "a.sqlite").read_bytes()
    assert b"alice" not in saved and bytes(gpulap.folder) not in saved


def test_names_from_stacks_stay_text(gpulap):
    events = []
    for at, name in enumerate([*ODD_NAMES, "a;b\nc 5"], 1):
        frames = function(f"{name}(1): {name}", 100 * at, 50), operator(name, 100 * at + 1, 40)
        events += [*frames, *launch(100 * at + 2, 1)]
    path = write_trace(gpulap.folder / "a.json", events)

    printed = {
        form: gpulap("report", path, *STACK_TABLES, "--format", form).stdout
        for form in ("text", "csv", "md")
    }
    assert not any("\x1b" in text or "\x07" in text for text in printed.values())
    assert ",=1+1" not in printed["csv"] and "<img" not in printed["md"]
    gpulap("export", path, "-o", "a.html")
    assert "<img" not in (gpulap.folder / "a.html").read_text()
    gpulap("export", path, "-o", "a.folded")
    lines = (gpulap.folder / "a.folded").read_text().splitlines()
    assert [line.count(";") for line in lines] == [2] * 5


def test_it_opens_however_it_was_saved(gpulap, step):
    text, expected = step.read_bytes(), gpulap.tables("report", step)
    forms = [
        gzip.compress(text),
        gzip.compress(text[:999]) + gzip.compress(text[999:]),
        b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"),
        json.dumps(json.loads(text), sort_keys=True).encode(),
    ]
    for content in forms:
        (gpulap.folder / "a b").write_bytes(content)
        assert gpulap.tables("report", "a b") == expected
        with subprocess.Popen(["cat", gpulap.folder / "a b"], stdout=subprocess.PIPE) as pipe:
            assert gpulap.tables("report", "/dev/stdin", stdin=pipe.stdout) == expected


def test_what_is_missing_is_reported(gpulap, step):
    text = step.read_bytes()
    window = event("Trace", "PyTorch Profiler (0)", 10**12, 100)
    cases = [
        (text[: text.index(b"log.py")], 5),
        (gzip.compress(text, 0)[: text.index(b"log.py")], 5),
        (trace_text([*launch(100, 1), *launch(200, -1)]).encode(), 1),
        (trace_text([window, *launch(10**12, 1), *launch(1, 1)]).encode(), 1),
    ]
    for content, kernels in cases:
        (gpulap.folder / "a").write_bytes(content)
        tables = gpulap.tables("report", "a")
        assert counts(tables) == {"kernel": kernels} and "incomplete-trace" in rules(tables)


def deep_stack():
    return [*(function("a.py(1): f", at, 20000 - 2 * at) for at in range(5000)), *launch(9000, 1)]


@pytest.mark.parametrize(
    "make, message",
    [
        (lambda: b'{"traceEvents": [\n\n{"ph" 1}]}', "a:3: broken JSON"),
        (lambda: b'{"traceEvents": [{"ph": "X", "cat": "v8"}]}', "none of torch.profiler's"),
        (lambda: b'{"traceEvents": ' + b"[" * 1000, "more than 128 deep"),
        (lambda: gzip.compress(b'{"traceEvents": ["' + b"a" * 2**25, 1), "more than 16 MiB"),
        (lambda: gzip.compress(b'{"traceEvents": []}')[:-8] + bytes(8), "data is damaged"),
        (lambda: gzip.compress(b""), "unpacks to nothing"),
        (lambda: trace_text(deep_stack()).encode(), "more than 4096 frames"),
        (
            lambda: trace_text([operator("a", 1, 1), operator("a", 1, 1, pid=5)]).encode(),
            "mixes processes 100 and 5",
        ),
    ],
)
def test_bad_input_is_refused_by_its_cause(gpulap, make, message):
    (gpulap.folder / "a").write_bytes(make())
    assert message in gpulap("report", "a", code=2).stderr


def test_its_own_timeline_is_not_read_back(gpulap):
    gpulap("export", DATA / "plain.gpulap", "-o", "a.json")
    assert "name the trace that it came from" in gpulap("report", "a.json", code=2).stderr


@pytest.mark.parametrize("name, tunable", [("aten::batch_norm", False), ("mine::norm", True)])
def test_a_small_grid_of_pytorchs_own_is_not_sent_to_tune(gpulap, name, tunable):
    path = write_trace(gpulap.folder / "small.json", [operator(name, 10, 20), *launch(15, 5000)])
    (found,) = gpulap.tables("report", path)["findings"]
    assert found["rule"] == "small-grid"
    assert ("gpulap tune" in found["message"], name in found["message"]) == (tunable, not tunable)


@pytest.mark.parametrize(
    "name, fix", [("aten::add", "reduce-overhead"), ("aten::_cudnn_rnn", "make_graphed_callables")]
)
def test_a_script_is_told_the_graph_that_suits_its_operators(gpulap, name, fix):
    events = [function("train.py(1): <module>", 0, 20_000)]
    for start in range(10, 15_000, 30):
        events += [operator(name, start, 10), *launch(start + 1, 2)]
    tables = gpulap.tables("report", write_trace(gpulap.folder / "loop.json", events))
    assert summary(tables).startswith("train.py: ") and fix in tables["findings"][0]["message"]
