"""Steps, the critical path and "what if", on simulated programs with seeded random shapes."""

import random
import subprocess

import pytest
from databases import KERNELS
from harness import DATA, PROGRAMS, summary
from simulated_runs import DOWN, PAGEABLE, UP, save, simulate, true_saving_ns

PARTS = ["compute_ns", "communication_ns", "copy_ns", "idle_ns"]


def report(gpulap, program, *words, seed=1, **settings):
    path = gpulap.folder / "run.sqlite"
    path.unlink(missing_ok=True)
    return gpulap.result("report", save(path, *simulate(program, seed=seed, **settings)), *words)


def model(gpu, steps=12, compile_us=0, pause_in=None, ranges=False):
    for _ in range(40):
        gpu.launch("init", 10)
    gpu.sync()
    for step in range(steps):
        with gpu.range("iteration" if ranges else "other"):
            gpu.host(compile_us * (step < 2) + 9000 * (step == pause_in))
            gpu.launch("embed", 100)
            for _ in range(6):
                gpu.launch("attention", 200)
                gpu.launch("mlp", 100)
            gpu.launch("head", 100)
        gpu.item()


def test_layers_are_no_steps(gpulap):
    result = report(gpulap, model)
    assert result["context"]["steps"] == len(result["tables"]["steps"]) == 12
    assert result["context"]["step_ns"] == pytest.approx(2.03e6, rel=0.01)
    for row, following in zip(result["tables"]["steps"], result["tables"]["steps"][1:]):
        assert sum(row[key] for key in PARTS) == row["wall_ns"]
        assert row["compute_ns"] == pytest.approx(2e6, rel=0.01)
        assert row["start_ns"] + row["wall_ns"] == following["start_ns"]


def recurrent(gpu, reads_loss):
    """A library runs each layer in a stream of its own, which is far busier than the main one."""

    def layers(name, streams):
        for _ in range(30):
            for stream in streams:
                gpu.launch(f"{name} product", 4, stream)
                gpu.launch(f"{name} cell", 2, stream)

    for _ in range(20):
        gpu.launch("embed", 5)
        layers("forward", [21, 22])
        gpu.launch("decode", 2000)
        with gpu.on_helper_thread():
            gpu.launch("decode backward", 3000)
            layers("backward", [31, 32])
        if reads_loss:
            gpu.item()
    for _ in range(70):  # a longer evaluation
        gpu.launch("embed", 5)
        layers("forward", [21, 22])
        gpu.launch("decode", 2000)


@pytest.mark.parametrize("reads_loss", [True, False])
def test_a_loop_in_a_librarys_own_streams_is_no_step(gpulap, reads_loss):
    result = report(gpulap, recurrent, reads_loss=reads_loss)
    assert result["context"]["steps"] in (19, 20)
    assert "lies outside these steps" in summary(result["tables"])


def test_a_stream_of_copies_alone_makes_no_steps(gpulap):
    def program(gpu):
        gpu.launch("render", 50_000)
        gpu.sync()
        for _ in range(90):
            gpu.host(500)
            gpu.copy(DOWN, 4096, stream=9)

    assert report(gpulap, program)["context"]["steps"] == 1


def test_one_checkpoint_is_an_odd_step_and_no_finding(gpulap):
    def program(gpu):
        for step in range(40):
            gpu.launch("forward", 1000)
            gpu.launch("backward", 2000)
            gpu.item()
            for _ in range(12 * (step == 20)):
                gpu.sync()
                gpu.host(30_000)
                gpu.copy(UP, 40_000_000, PAGEABLE)

    tables = report(gpulap, program)["tables"]
    assert "1 odd step" in summary(tables) and tables["findings"] == []


def test_slow_first_steps_are_warm_up_and_a_later_one_is_odd(gpulap):
    result = report(gpulap, model, compile_us=50_000, pause_in=8)
    assert (result["context"]["warm_up_steps"], result["context"]["steps"]) == (2, 10)
    assert [row["step"] for row in result["tables"]["steps"] if row["note"]] == [7]
    assert "1 odd step" in summary(result["tables"]) and result["tables"]["findings"] == []


def test_a_range_names_the_steps(gpulap):
    assert report(gpulap, model, steps=2)["context"]["steps"] != 2
    context = report(gpulap, model, "--step", "iter*", steps=2, ranges=True)["context"]
    assert (context["steps"], context["step_ns"]) == (2, pytest.approx(2.03e6, rel=0.01))
    assert "no NVTX range" in gpulap("report", "run.sqlite", "--step", "x", code=2).stderr


def test_a_program_without_a_loop_is_one_step(gpulap):
    result = gpulap.result("report", DATA / "grid_stride.gpulap")
    (step,) = result["tables"]["steps"]
    assert (result["context"]["steps"], result["context"]["step_ns"]) == (1, step["wall_ns"])
    assert step["compute_ns"] + step["copy_ns"] == result["context"]["gpu_busy_ns"]
    assert gpulap.result("report", DATA / "set_device.gpulap")["context"]["step_ns"] is None


def test_a_step_takes_the_gpus_time_when_the_host_runs_ahead(gpulap):
    def program(gpu):
        for _ in range(30):
            with gpu.range("step"):
                gpu.launch("a", 300)
                gpu.launch("b", 700)

    for words in [], ["--step", "step"]:
        assert report(gpulap, program, *words)["context"]["step_ns"] == pytest.approx(1e6, rel=0.01)


def random_program(gpu, shape, speed_up=1):
    """Three streams with events between them, and every way to wait."""
    for _ in range(8):
        choose, stream = random.Random(shape), 7
        for i in range(30):
            name, us = choose.choice(["hot", f"k{i}"]), choose.uniform(20, 400)
            gpu.host(choose.choice([2, 10, 150]))
            gpu.launch(name, us / speed_up if name == "hot" else us, stream)
            action = choose.randrange(16)
            if action < 2:
                event, stream = gpu.record(stream), choose.choice([7, 7, 8, 9])
                gpu.wait(stream, event)
            elif action == 2:
                gpu.copy(choose.choice([UP, DOWN]), 10**6, choose.randrange(2), stream)
            elif action == 3:
                choose.choice([gpu.sync, gpu.poll])(stream)
            elif action == 4:
                gpu.sync_event(gpu.record(stream))
            elif action == 5:
                with gpu.on_helper_thread():
                    gpu.launch("helper", 100, stream)
        gpu.sync_device()


@pytest.mark.parametrize("shape", range(12))
def test_a_prediction_matches_the_program_run_again(gpulap, shape):
    speed_up = [2, 10, 0.5][shape % 3]
    question = f"kernel:hot={speed_up}x"
    result = report(gpulap, random_program, "--what-if", question, shape=shape)
    changed = {"shape": shape, "speed_up": speed_up}
    truth_ns = true_saving_ns(random_program, {"shape": shape}, changed)
    assert result["context"]["steps"] == 8
    assert result["tables"]["what_if"][0]["saving_ns"] == pytest.approx(truth_ns, rel=0.05)


@pytest.mark.parametrize("name", ["storm", "queue_depth", "idle", "allocate", "graph", "training"])
def test_a_real_trace_replays_as_it_ran(gpulap, name):
    words = ["-r", "critical_path,what_if", "--what-if", "kernel:*=1x"]
    result = gpulap.result("report", DATA / f"{name}.gpulap", *words)
    context, tables = result["context"], result["tables"]
    path_ns = sum(row["time_ns"] for row in tables["critical_path"])
    assert path_ns == pytest.approx(context["steady_ns"], rel=0.015)
    assert tables["what_if"][0]["step_ns"] == pytest.approx(context["step_ns"], rel=0.015)


def test_a_large_trace_is_sampled_and_scaled(gpulap):
    savings_ns = []
    for launches in 100_000, 400_000:
        path = gpulap.folder / f"{launches}.gpulap"
        subprocess.run([PROGRAMS / "synthetic", path, str(launches)], check=True)
        (answer,) = gpulap.tables("report", path, "--what-if", "kernel:*=0.5x")["what_if"]
        savings_ns.append(answer["saving_ns"] / launches)
    assert savings_ns[0] < 0 and savings_ns[1] == pytest.approx(savings_ns[0], rel=0.02)


def side_stream(gpu):
    for _ in range(10):
        gpu.line = 5
        gpu.launch("side", 500, stream=8)
        with gpu.range("work"):
            gpu.line = 6
            gpu.launch("main", 2000)
            gpu.sync_device()
        with gpu.range("log"):
            gpu.host(1000)


def test_hidden_work_is_not_on_the_critical_path(gpulap):
    rows = report(gpulap, side_stream, "-r", "critical_path")["tables"]["critical_path"]
    assert [(row["part"], row["name"]) for row in rows[:2]] == [
        ("GPU work", "main"),
        ("host code before", "cudaLaunchKernel"),
    ]
    assert "side" not in {row["name"] for row in rows}


@pytest.mark.parametrize(
    "questions, step_us",
    [
        (["kernel:side=removed"], 3020),
        (["kernel:main=2x"], 2020),
        (["kernel:main=100x"], 1520),  # the side stream then decides
        (["line:train.py:6=2x"], 2020),
        (["range:log=removed"], 2020),
        (["range:log=2x", "range:work=2x"], 1520),
    ],
)
def test_what_if(gpulap, questions, step_us):
    words = [word for question in questions for word in ("--what-if", question)]
    tables = report(gpulap, side_stream, *words)["tables"]
    assert tables["what_if"][-1]["step_ns"] == pytest.approx(step_us * 1e3, rel=0.02)
    assert "a step would take" in tables["summary"][-1]["message"]


@pytest.mark.parametrize("change, step_us", [("5=removed", 3020), ("5=2x", 4520), ("6=2x", 5520)])
def test_what_if_changes_the_host_code_that_was_sampled_at_a_line(gpulap, change, step_us):
    def loading(gpu):
        for _ in range(10):
            gpu.sampled_host(3000, line=5)
            gpu.sampled_host(1000, line=6)
            gpu.launch("main", 2000)
            gpu.sync()

    tables = report(gpulap, loading, "--what-if", f"line:train.py:{change}")["tables"]
    assert tables["what_if"][0]["step_ns"] == pytest.approx(step_us * 1e3, rel=0.02)


@pytest.mark.parametrize(
    "words, message",
    [
        (["tick=2x"], "takes kernel:NAME"),
        (["kernel:tick=2"], "takes kernel:NAME"),
        (["kernel:tick=0x"], "takes kernel:NAME"),
        (["kernel:=2x"], "takes kernel:NAME"),
        (["kernel:tock=2x"], "cuda_gpu_kern_sum"),
        (["op:aten::mm=2x"], "op_sum"),
        (["kernel:tick=2x", "-k", "tick"], "whole timeline"),
    ],
)
def test_questions_that_cannot_be_answered(gpulap, words, message):
    assert message in gpulap("report", DATA / "storm.gpulap", "--what-if", *words, code=2).stderr


def test_the_order_of_names_in_a_file_does_not_change_the_steps(gpulap):
    def program(gpu):
        """Its two streams differ only in their kernels' names, which are many."""
        for name in range(70):
            gpu.launch(f"init{name}", 1, stream=9)
        for _ in range(100):
            gpu.launch("left", 100)
            gpu.launch("right", 100, stream=8)

    (rank,) = simulate(program)
    found = []
    for between in range(60, 68):
        rows = sorted(rank.tables[KERNELS], key=lambda row: row["start"])
        rank.tables[KERNELS] = [rows[70], *rows[:between], *rows[71:], *rows[between:70]]
        found.append(gpulap.tables("report", save(gpulap.folder / f"{between}", rank))["steps"])
    assert len(found[0]) > 90 and all(steps == found[0] for steps in found)
