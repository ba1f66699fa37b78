"""The gate on traces: simulated programs, and runs that went wrong on an H100."""

import pytest
from harness import DATA
from simulated_runs import save, simulate


def program(gpu, steps=20, host=300, work=3000, large=1, extra=0, fault=0):
    for _ in range(steps):
        gpu.line = 7
        with gpu.range("step"):
            gpu.host(host)
            gpu.launch("main", work)
            gpu.line = 8
            for _ in range(large):
                gpu.launch("scale", 100, blocks=4000)
            gpu.launch("scale", 10, blocks=400)
        gpu.sync()
    if extra:
        gpu.launch("extra", extra)
    gpu.call("cudaMalloc", result=fault)


def compare(gpulap, base, new, code):
    paths = [
        save(gpulap.folder / f"{seed}.sqlite", *simulate(program, seed=seed, **settings))
        for seed, settings in enumerate([base, new])
    ]
    tables = gpulap.tables("compare", *paths, "--fail-slower=3%", code=code)
    return {row["name"]: row for row in tables["changes"]}, tables["causes"]


@pytest.mark.parametrize(
    "new, code, slower",
    [
        ({}, 0, set()),
        ({"work": 3170}, 1, {"step", "GPU work"}),
        ({"host": 470}, 1, {"step"}),
        ({"steps": 40}, 1, {"GPU work"}),
        ({"extra": 20_000}, 1, {"GPU work"}),
        ({"fault": 2}, 1, set()),
        ({"host": 0, "work": 3120}, 0, {"GPU work"}),  # the GPU takes over from the host
    ],
)
def test_the_gate_judges_the_step_and_the_gpus_work(gpulap, new, code, slower):
    changes, _ = compare(gpulap, {}, new, code)
    assert {name for name in ("step", "GPU work") if changes[name]["verdict"] == "slower"} == slower


@pytest.mark.parametrize(
    "noisy_base, extra_us, code", [(False, 0, 0), (True, 0, 0), (False, 200, 1), (True, 200, 1)]
)
def test_a_noisy_host_neither_fails_the_gate_nor_hides_a_change(gpulap, noisy_base, extra_us, code):
    def training(gpu, noisy, extra_us):
        for _ in range(30):
            gpu.host(extra_us)
            for layer in range(4):
                gpu.host(60 + 110 * (noisy and gpu.random.random() < 0.7))
                gpu.launch(f"layer{layer}", 900)
                gpu.sync()

    runs = [(noisy_base, 0), (not noisy_base, extra_us)]
    paths = [
        save(gpulap.folder / f"{i}", *simulate(training, seed=i, noisy=noisy, extra_us=extra))
        for i, (noisy, extra) in enumerate(runs)
    ]
    done = gpulap("compare", *paths, "--fail-slower=2%", code=code)
    assert ("slower" in done.stdout.partition("All the GPU")[0]) == bool(code)


def test_a_stall_in_some_steps_fails_the_gate(gpulap):
    def training(gpu, stall_us):
        for step in range(200):
            gpu.host(stall_us * (step % 4 == 3))
            gpu.launch("main", 2000)
            gpu.sync()

    paths = [save(gpulap.folder / f"{us}", *simulate(training, stall_us=us)) for us in (0, 2000)]
    gpulap("compare", *paths, "--fail-slower=2%", code=1)


def test_the_causes_are_named(gpulap):
    _, causes = compare(gpulap, {}, {"work": 4000, "host": 800}, 1)
    found = {(row["kind"], row["name"]): row["change_ns"] for row in causes}
    assert found["kernel", "main"] == found["line", "train.py:7"] == pytest.approx(20e6, rel=0.05)
    assert found["idle", "the GPU, in the steps"] == pytest.approx(10e6, rel=0.1)
    assert ("kernel", "scale") not in found


def test_another_mix_of_shapes_does_not_change_a_kernel(gpulap):
    changes, _ = compare(gpulap, {}, {"large": 9}, 1)
    assert changes["scale"]["ratio"] == pytest.approx(1, abs=0.01)


def test_a_range_lasts_until_its_work_ends(gpulap):
    changes, _ = compare(gpulap, {}, {"host": 30}, 0)
    assert changes[":step"]["ratio"] == pytest.approx(1, abs=0.1)


def test_a_fault_that_the_baseline_has_too_passes(gpulap):
    compare(gpulap, {"fault": 2}, {"fault": 2}, 0)


def test_a_cut_trace_fails(gpulap):
    (gpulap.folder / "cut").write_bytes((DATA / "rank0.gpulap").read_bytes()[:-30])
    for base in DATA / "rank0.gpulap", "cut":
        assert "incomplete" in gpulap("compare", base, "cut", "--fail-slower=50%", code=1).stderr


def test_a_trace_that_is_cut_before_its_work_is_called_incomplete(gpulap):
    whole = DATA / "training.gpulap"
    (gpulap.folder / "cut").write_bytes(whole.read_bytes()[:2000])
    assert "second is incomplete" in gpulap("compare", whole, "cut", code=2).stderr


def batches(gpu, size, start_up_us):
    gpu.launch("init", 10)
    gpu.host(start_up_us)
    for _ in range(400 // size):
        for item in range(size):
            gpu.launch(f"item{item}", 100)
        gpu.sync()
        gpu.host(300)


@pytest.mark.parametrize("base, new, code", [(10, 1, 1), (1, 10, 0)])
def test_start_up_does_not_decide_between_steps_of_different_sizes(gpulap, base, new, code):
    paths = [
        save(gpulap.folder / f"{size}", *simulate(batches, size=size, start_up_us=size * 1e6))
        for size in (base, new)
    ]
    changes = gpulap.tables("compare", *paths, "--fail-slower=3%", code=code)["changes"]
    verdicts = {row["name"]: row["verdict"] for row in changes}
    assert verdicts["whole loop"] == ("slower" if code else "faster")
