"""A job with too many records to merge is read file by file, and must say the same."""

import pytest
from harness import DATA, summary
from simulated_runs import DOWN, UP, all_reduce, save, simulate

RANKS, LATE, FAILING = 12, 7, 10
FEW = "--max-records=2000"
SUMS = [
    *("process_sum", "rank_sum", "memory_sum", "line_sum", "op_sum", "cuda_api_sum", "osrt_sum"),
    *("cuda_gpu_kern_sum", "cuda_gpu_mem_time_sum", "cuda_gpu_mem_size_sum", "nvtx_sum"),
]


def training(*ranks):
    for step in range(20):
        for gpu in ranks:
            gpu.line = 10
            gpu.copy(UP, 1000 * (1 + gpu.number + step))
            gpu.line = 20
            with gpu.range("model"):
                gpu.launch("forward", gpu.random.uniform(1900, 2100))
                gpu.launch("backward", 4000 if gpu.number == LATE else 2000)
        all_reduce(ranks, 100)
        for gpu in ranks:
            gpu.wait(7, gpu.record(20))
            gpu.copy(DOWN, 4)
            gpu.sync()
    ranks[FAILING].call("cudaMemset", result=1)


@pytest.fixture
def files(gpulap):
    ranks = simulate(training, RANKS)
    return [save(gpulap.folder / f"{rank.number}.sqlite", rank) for rank in ranks]


def rows_of(result, name):
    return sorted(map(str, result["tables"].get(name, [])))


def test_the_late_and_the_failing_rank_are_among_those_merged(gpulap, files):
    whole, sampled = (gpulap.result("report", *files, *words) for words in ([], [FEW]))
    assert "of the 12 files" in summary(sampled["tables"])
    assert "1 had errors" in summary(sampled["tables"])
    assert "files" not in summary(whole["tables"])

    expected, found = (result["tables"]["findings"] for result in (whole, sampled))
    assert [row["subject"] for row in found] == ["cudaMemset", "process (pid 107)"]
    assert found[1]["saving_ns"] == pytest.approx(expected[1]["saving_ns"], rel=0.05)
    for key in "wall_ns", "gpu_busy_ns", "kernel_ns", "copy_ns", "steps":
        assert sampled["context"][key] == whole["context"][key]
    for name in SUMS:
        assert rows_of(sampled, name) == rows_of(whole, name), name


def test_the_sums_of_recorded_traces_are_those_of_a_merge(gpulap):
    names = "training peak_memory ranges allocate captured_graph managed storm"
    paths = [DATA / f"{name}.gpulap" for name in names.split()]
    whole, sampled = (gpulap.result("report", *paths, *words) for words in ([], [FEW]))
    assert sampled["context"]["peak_bytes"] == whole["context"]["peak_bytes"]
    for name in set(SUMS) - {"rank_sum"}:  # these runs share no steps
        assert rows_of(sampled, name) == rows_of(whole, name), name


@pytest.mark.parametrize("words", [["-r", "cuda_kern_exec_sum"], ["--kernel", "forward"]])
def test_other_tables_and_filters_get_all_files(gpulap, files, words):
    assert gpulap.tables("report", *files, *words, FEW) == gpulap.tables("report", *files, *words)
