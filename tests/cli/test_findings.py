"""Each rule on a simulated program, whose mended form says what the advice is worth."""

import pytest
from harness import DATA, rules
from simulated_runs import (
    DOWN,
    PAGEABLE,
    PINNED,
    UP,
    all_reduce,
    save,
    simulate,
    true_saving_ns,
)

STEPS = 20


def training(
    gpu, loader=0, reads=False, memory=PINNED, batch=10**5, product=("gemm", 300), blocks=999
):
    for _ in range(STEPS):
        gpu.line = 10
        gpu.host(loader)
        gpu.copy(UP, batch, memory)
        gpu.line = 20
        for _ in range(4):
            gpu.launch(*product)
            gpu.launch("norm", 20 + 100_000 / min(blocks, 132) / 8, blocks=blocks)
        with gpu.on_helper_thread():
            for _ in range(4):
                gpu.launch("backward", 500)
        gpu.line = 30
        for i in range(30):
            gpu.host(20)
            gpu.launch("sum", 5)
            if reads or i == 29:
                gpu.item()
        gpu.line = 40
        gpu.launch("update", 200)


def tiny_kernels(gpu, graph):
    kernels = [(f"op{i % 7}", 3) for i in range(100)]
    for _ in range(STEPS):
        if graph:
            gpu.launch_graph(kernels)
        for kernel in [] if graph else kernels:
            gpu.host(6)
            gpu.launch(*kernel)
        gpu.sync()


def allocating(gpu, each_time):
    for _ in range(STEPS):
        if each_time:
            gpu.call("cudaMalloc", 150)
        gpu.launch("fill", 300)
        gpu.launch("use", 400)
        if each_time:
            gpu.sync_device("cudaFree", 100)


def chunks(gpu, overlap):
    for _ in range(5 * STEPS):
        gpu.copy(UP, 20 * 10**6, stream=8 if overlap else 7)
        if overlap:
            gpu.wait(7, gpu.record(8))
        gpu.launch("process", 600)


def data_parallel(*ranks, slow=None, loader=0, transfer=100, overlap=False):
    for _ in range(STEPS):
        for gpu in ranks:
            gpu.host(loader * (gpu.number == slow))
            gpu.launch("forward", gpu.random.uniform(1900, 2100))
            gpu.launch("backward", 4000 if gpu.number == slow and not loader else 2000)
        all_reduce(ranks, transfer)
        for gpu in ranks:
            if not overlap:
                gpu.wait(7, gpu.record(20))
            gpu.launch("update", 300)
            gpu.sync()


def findings(gpulap, program, settings, ranks=1, **options):
    path = gpulap.folder / f"{len(list(gpulap.folder.glob('*.sqlite')))}.sqlite"
    save(path, *simulate(program, ranks, **settings), **options)
    return gpulap.tables("report", path)["findings"]


FP32, TF32 = ("ampere_sgemm_128x64_nn", 1800), ("tf32_gemm", 300)
PLANTED = {
    "gpu-idle": (training, {"loader": 3000}, {}, 10),
    "sync-in-loop": (training, {"reads": True}, {}, 30),
    "pageable-copy": (training, {"batch": 10**7, "memory": PAGEABLE}, {"batch": 10**7}, 10),
    "no-tensor-cores": (training, {"product": FP32}, {"product": TF32}, 20),
    "small-grid": (training, {"blocks": 8}, {}, 20),
    "launch-bound": (tiny_kernels, {"graph": False}, {"graph": True}, None),
    "alloc-in-loop": (allocating, {"each_time": True}, {"each_time": False}, None),
    "copy-bound": (chunks, {"overlap": False}, {"overlap": True}, None),
}


@pytest.mark.parametrize("rule", PLANTED)
def test_a_planted_problem_comes_first_with_its_line_and_saving(gpulap, rule):
    program, slow, mended, line = PLANTED[rule]
    first = findings(gpulap, program, slow)[0]
    assert (first["rule"], first["file"], first["line"]) == (rule, line and "train.py", line)
    truth_ns = true_saving_ns(program, slow, mended, traced=False)
    assert first["saving_ns"] == pytest.approx(truth_ns, rel=0.1)
    assert findings(gpulap, program, mended) == []


def test_two_problems_promise_no_time_twice(gpulap):
    slow, mended = {"loader": 3000, "reads": True}, {}
    found = findings(gpulap, training, slow)
    assert [row["rule"] for row in found] == ["gpu-idle", "sync-in-loop"]
    truth_ns = true_saving_ns(training, slow, mended, traced=False)
    assert sum(row["saving_ns"] for row in found) == pytest.approx(truth_ns, rel=0.1)


def test_host_code_that_the_gpu_hides_is_no_finding(gpulap):
    def program(gpu, kernel_us):
        for _ in range(STEPS):
            gpu.launch("long", kernel_us)
            gpu.host(3000)

    assert findings(gpulap, program, {"kernel_us": 4000}) == []
    assert findings(gpulap, program, {"kernel_us": 1000})[0]["rule"] == "gpu-idle"


def test_a_wait_without_a_call_is_not_taken_for_host_code(gpulap):
    def program(gpu):
        for _ in range(STEPS):
            gpu.launch("step", 2000)
            gpu.now = gpu.end() + 150

    assert findings(gpulap, program, {}) == []


def test_reads_through_a_callback_and_a_helper_thread(gpulap):
    def program(gpu, each):
        for _ in range(STEPS):
            gpu.launch("prepare", 50)
            for batch in range(8):
                gpu.launch("score", 400)
                gpu.call("cuLaunchHostFunc")
                if not each and batch < 7:
                    continue
                gpu.sampled_host(gpu.end() - gpu.now, line=12)
                with gpu.on_helper_thread():
                    gpu.copy(DOWN, 4, stream=9)
                    gpu.call("cuLaunchHostFunc")

    (found,) = findings(gpulap, program, {"each": True})
    assert (found["rule"], found["line"]) == ("sync-in-loop", 12)
    truth_ns = true_saving_ns(program, {"each": True}, {"each": False}, traced=False)
    assert found["saving_ns"] == pytest.approx(truth_ns, rel=0.2)
    assert findings(gpulap, program, {"each": False}) == []


def test_samples_tell_a_wait_without_a_call_from_the_host_code_after_it(gpulap):
    def program(gpu, loader_ms, product):
        for _ in range(STEPS):
            gpu.launch(*product)
            gpu.call("cuLaunchHostFunc")
            while gpu.now < gpu.end():
                gpu.sampled_host(min(gpu.end() - gpu.now + 100, 1000), line=12)
            for _ in range(loader_ms):
                gpu.sampled_host(1000, line=13)

    slow = {"loader_ms": 2, "product": ("ampere_sgemm_128x64_nn", 8000)}
    found = {row["rule"]: row for row in findings(gpulap, program, slow)}
    assert found["gpu-idle"]["line"] == 13
    assert found["no-tensor-cores"]["saving_share"] > 0.6


def test_a_graph_also_saves_the_sending_of_scalars(gpulap):
    def program(gpu):
        for _ in range(STEPS):
            for i in range(30):
                gpu.host(20)
                gpu.copy(UP, 4)
                gpu.launch(f"op{i}", 2)

    assert findings(gpulap, program, {})[0]["saving_share"] > 0.7


@pytest.mark.parametrize("where, expected", [("train.py", ["gpu-idle"]), ("torch/optim.py", [])])
def test_a_frameworks_short_pauses_are_not_the_users(gpulap, where, expected):
    def program(gpu):
        for _ in range(STEPS):
            gpu.sampled_host(700, line=5)
            gpu.launch("update", 300)

    assert [row["rule"] for row in findings(gpulap, program, {}, file=where)] == expected


@pytest.mark.parametrize(
    "where, fix",
    [
        ("train.py", "out of the loop"),
        ("torch/optim/adam.py", "fused=True"),
        ("torch/multiprocessing/reductions.py", "pin_memory=True"),
        ("torch/nn/utils/clip_grad.py", "in the framework's code"),
    ],
)
def test_a_long_pause_gets_the_fix_for_the_code_that_it_is_in(gpulap, where, fix):
    def program(gpu):
        for _ in range(STEPS):
            gpu.sampled_host(3000, line=5)
            gpu.launch("update", 300)

    assert fix in findings(gpulap, program, {}, file=where)[0]["message"]


def test_an_autotuner_that_loads_each_candidate_is_start_up(gpulap):
    def program(gpu):
        for _ in range(10):
            gpu.call("cuModuleLoadData")
            for i in range(20):
                gpu.launch(f"check{i}", 500)
            gpu.sync()
        for _ in range(STEPS):
            gpu.launch("ampere_sgemm_128x64_nn", 6000)
            gpu.launch("update", 50)
            gpu.sync()

    result = gpulap.result("report", save(gpulap.folder / "run", *simulate(program)))
    assert result["context"]["steps"] == STEPS and rules(result["tables"]) == {"no-tensor-cores"}


def test_a_side_stream_that_starts_late_does_not_pin_the_replay(gpulap):
    def program(gpu, product):
        for _ in range(STEPS):
            gpu.launch(*product)
            gpu.wait(8, gpu.record(7) + 30)
            gpu.launch(
                "flip", 60
            )  # so the wait does not come just before the launch that it is for
            gpu.launch("transform", 100, stream=8)
            gpu.wait(7, gpu.record(8))
            gpu.launch("multiply", 100)

    (found,) = findings(gpulap, program, {"product": FP32})
    truth_ns = true_saving_ns(program, {"product": FP32}, {"product": TF32}, traced=False)
    assert found["saving_ns"] == pytest.approx(truth_ns, rel=0.1)


def test_start_up_is_not_judged(gpulap):
    def program(gpu):
        for _ in range(100):
            gpu.host(5000)
            gpu.copy(UP, 2 * 10**6, PAGEABLE)
        training(gpu)

    assert findings(gpulap, program, {}) == []


def test_host_code_without_samples_is_placed_between_two_lines(gpulap):
    found = findings(gpulap, training, {"loader": 3000})[0]
    assert found["line"] == 10 and "between train.py:40 and this line" in found["message"]


def test_a_pinned_copy_no_longer_blocks_its_asynchronous_call(gpulap):
    def program(gpu, memory):
        for _ in range(STEPS):
            for stream in 7, 8:
                gpu.copy(UP, 10**7, memory, stream)
                gpu.launch("process", 100, stream)
            gpu.host(300)
            gpu.sync_device()

    found = findings(gpulap, program, {"memory": PAGEABLE})[0]
    truth_ns = true_saving_ns(program, {"memory": PAGEABLE}, {"memory": PINNED}, traced=False)
    assert found["saving_ns"] == pytest.approx(truth_ns, rel=0.05)


def test_copies_that_dwarf_the_loop_are_judged(gpulap):
    def program(gpu):
        gpu.copy(UP, 2 * 10**9, PAGEABLE)
        training(gpu)

    (found,) = findings(gpulap, program, {})
    assert (found["rule"], found["step_saving_ns"]) == ("pageable-copy", None)


def test_copies_with_little_to_hide_behind_should_stay_on_the_gpu(gpulap):
    def program(gpu):
        for _ in range(STEPS):
            gpu.copy(UP, 10**8)
            gpu.launch("process", 50)

    (found,) = findings(gpulap, program, {})
    assert "keep the data on the GPU" in found["message"] and found["saving_share"] > 0.9


def test_a_loader_shows_without_the_calls(gpulap):
    first = findings(gpulap, training, {"loader": 3000}, calls=False)[0]
    assert first["rule"] == "gpu-idle" and first["step_saving_ns"] == pytest.approx(2.8e6, rel=0.1)


def test_waiting_for_a_timers_events_is_no_finding(gpulap):
    def program(gpu, reads):
        for _ in range(200):
            gpu.record()
            gpu.launch("timed", 30)
            gpu.sync_event(gpu.record())
            if reads:
                gpu.call("cudaEventElapsedTime")

    assert findings(gpulap, program, {"reads": True}) == []
    assert findings(gpulap, program, {"reads": False})[0]["rule"] == "sync-in-loop"


def test_a_full_queue_counts_only_if_the_host_had_other_work(gpulap):
    def program(gpu, host_us):
        for _ in range(4):
            for _ in range(2000):
                gpu.launch("relax", 100)
            gpu.host(host_us)
            gpu.copy(DOWN, 8)
            gpu.sync()

    assert findings(gpulap, program, {"host_us": 0}) == []
    found = findings(gpulap, program, {"host_us": 190_000})
    assert {row["rule"] for row in found} & {"queue-full", "gpu-idle"}
    assert sum(row["saving_ns"] for row in found) == pytest.approx(4 * 90e6, rel=0.15)


@pytest.mark.parametrize("orders_streams, expected", [(False, ["queue-full"]), (True, [])])
def test_only_a_timers_events_are_blamed_for_a_full_queue(gpulap, orders_streams, expected):
    def program(gpu):
        for _ in range(3000):
            gpu.launch("relax", 100)
            event = gpu.record()
            if orders_streams:
                gpu.wait(9, event)

    assert [row["rule"] for row in findings(gpulap, program, {})] == expected


def test_a_sample_of_a_large_trace_has_the_mix_of_the_whole(gpulap):
    def program(gpu):
        for step in range(100_000):
            gpu.launch("prepare", 20)
            gpu.launch("ampere_sgemm_128x64_nn", 1000 if step < 10_000 else 30)

    (row,) = (r for r in findings(gpulap, program, {}) if r["rule"] == "no-tensor-cores")
    assert row["cost_ns"] == pytest.approx(1e4 * 1e6 + 9e4 * 3e4, rel=0.1)


def test_a_call_that_lets_the_queue_run_empty_did_not_wait_for_room(gpulap):
    def program(gpu):
        for _ in range(4):
            for _ in range(500):
                gpu.launch("relax", 20)
            gpu.call("cudaLaunchKernel", 50_000)
            gpu.run("relax", gpu.now + 5, gpu.now + 25, 7)
            gpu.host(30_000)
            gpu.sync()

    assert "queue-full" not in {row["rule"] for row in findings(gpulap, program, {})}


@pytest.mark.parametrize("started, expected", [(True, ["first-launch"]), (False, [])])
def test_starting_cuda_is_not_taken_for_loading_a_kernel(gpulap, started, expected):
    def program(gpu):
        if started:
            gpu.call("cudaMalloc", 300_000)
        gpu.call("cudaLaunchKernel", 2_000_000)
        gpu.run("first", gpu.now + 5, gpu.now + 25, 7)

    (rank,) = simulate(program)
    rank.tables["ANALYSIS_DETAILS"].append({"duration": 3 * 10**9, "windowStart": 0})
    found = gpulap.tables("report", save(gpulap.folder / "run", rank))["findings"]
    assert [row["rule"] for row in found] == expected


@pytest.mark.parametrize("ranks", [2, 5])
@pytest.mark.parametrize("loader, cause", [(0, "computes for longer"), (2000, "idles for longer")])
def test_a_straggler_is_named_with_its_cause(gpulap, ranks, loader, cause):
    slow = {"slow": 1, "loader": loader}
    found = findings(gpulap, data_parallel, slow, ranks)
    (straggler,) = (row for row in found if row["rule"] == "straggler")
    assert "pid 101" in straggler["subject"] and cause in straggler["message"]
    truth_ns = true_saving_ns(data_parallel, slow, {}, ranks=ranks)
    assert straggler["saving_ns"] == pytest.approx(truth_ns, rel=0.1)


def test_a_straggler_has_the_line_on_which_it_alone_loses_time(gpulap):
    def program(*ranks):
        for _ in range(STEPS):
            for gpu in ranks:
                gpu.sampled_host(3000, line=10)
                gpu.sampled_host(2000 if gpu.number == 2 else 50, line=11)
                gpu.launch("backward", 4000)
            all_reduce(ranks, 50, stream=7)
            for gpu in ranks:
                gpu.sync()

    (found,) = (row for row in findings(gpulap, program, {}, 4) if row["rule"] == "straggler")
    assert (found["subject"], found["line"]) == ("process (pid 102)", 11)


@pytest.mark.parametrize("seed", range(5))
def test_even_ranks_raise_nothing(gpulap, seed):
    path = save(gpulap.folder / "run", *simulate(data_parallel, 2 + seed, seed))
    assert gpulap.tables("report", path)["findings"] == []


@pytest.mark.parametrize(
    "ranks, steps, late, found", [(2, 4, 0, 0), (8, 4, 0, 0), (2, 100, 200, 8)]
)
def test_a_straggler_is_told_from_noise(gpulap, ranks, steps, late, found):
    def program(*gpus):
        for _ in range(steps):
            for gpu in gpus:
                gpu.launch("backward", gpu.random.gauss(3000, 200) + late * gpu.number)
            all_reduce(gpus, 50, stream=7)
            for gpu in gpus:
                gpu.sync()

    paths = (save(gpulap.folder / f"{i}", *simulate(program, ranks, i)) for i in range(8))
    assert sum("straggler" in rules(gpulap.tables("report", path)) for path in paths) == found


def test_waiting_is_told_from_transfer_whatever_the_clocks_say(gpulap):
    ranks = simulate(data_parallel, 2, slow=1, transfer=500)
    for rows in ranks[0].tables.values():
        for row in rows:
            row["start"], row["end"] = row["start"] + 3_000_000, row["end"] + 3_000_000
    tables = gpulap.tables("report", save(gpulap.folder / "run", *ranks))
    late, early = tables["rank_sum"]
    assert (late["pid"], late["waiting_ns"]) == (101, 0)
    assert early["waiting_ns"] == pytest.approx(2e6, rel=0.05)
    assert early["transfer_ns"] == pytest.approx(5e5, rel=0.06)
    assert tables["findings"][0]["step_saving_ns"] == pytest.approx(2e6, rel=0.1)


def test_a_rank_that_is_filtered_out_does_not_count(gpulap):
    def program(*ranks):
        for gpu in ranks:
            chunks(gpu, overlap=False)

    ranks = simulate(program, 2)
    both = gpulap.tables("report", save(gpulap.folder / "both", *ranks), "--process", 100)
    alone = gpulap.tables("report", save(gpulap.folder / "alone", ranks[0]))
    assert rules(alone) == {"copy-bound"} and both["findings"] == alone["findings"]


def test_exposed_communication(gpulap):
    slow, mended = {"transfer": 2000}, {"transfer": 2000, "overlap": True}
    (found,) = findings(gpulap, data_parallel, slow, 2)
    assert found["rule"] == "exposed-communication"
    truth_ns = true_saving_ns(data_parallel, slow, mended, ranks=2)
    assert found["saving_ns"] == pytest.approx(truth_ns, rel=0.1)
    assert findings(gpulap, data_parallel, mended, 2) == []


@pytest.mark.parametrize(
    "call, code, is_finding",
    [
        ("cudaFuncGetAttributes", 209, False),
        ("cudaLaunchKernel", 209, True),
        ("cudaFuncGetAttributes", 700, True),
    ],
)
def test_asking_what_is_supported_is_no_failure(gpulap, call, code, is_finding):
    found = findings(gpulap, lambda gpu: (gpu.launch("k", 5), gpu.call(call, result=code)), {})
    assert [row["rule"] for row in found] == ["failed-call"] * is_finding


def test_errors_come_first_and_mistakes_in_timing_last(gpulap):
    def program(gpu):
        training(gpu, loader=3000)
        gpu.record()
        gpu.launch("update", 10)
        gpu.sync()
        gpu.record()
        gpu.call("cudaEventElapsedTime")
        gpu.call("cudaMalloc", result=2)

    found = [(row["rule"], row["saving_ns"]) for row in findings(gpulap, program, {})]
    assert [rule for rule, _ in found] == ["failed-call", "gpu-idle", "sync-in-timing"]
    assert (found[0][1], found[2][1]) == (None, 0)


def test_a_filter_keeps_the_rules_about_single_kernels(gpulap):
    tables = gpulap.tables("report", DATA / "grid_stride.gpulap", "-k", "scale_add")
    assert rules(tables) == {"small-grid"}


@pytest.mark.parametrize("width", [50, 100])
def test_text_leads_with_the_steps_and_the_saving(gpulap, width):
    path = save(gpulap.folder / "run", *simulate(training, loader=3000))
    lines = gpulap("report", path, "-r", "summary,findings", env={"COLUMNS": width}).stdout
    assert "20 steps of" in lines.splitlines()[0] and max(map(len, lines.splitlines())) <= width
    assert "gpu-idle  saves 2." in lines and "ms a step (" in lines and "train.py:10" in lines


def test_a_program_without_a_loop_is_not_told_to_change_its_loop(gpulap):
    def program(gpu):
        gpu.launch("first", 1000)
        gpu.host(90_000)
        gpu.launch("second", 1000)

    (found,) = findings(gpulap, program, {})
    assert found["rule"] == "gpu-idle" and "loop" not in found["message"]
