"""Traces several blocks of one process, with graphs in between and torch.profiler afterwards."""

import gpulap
import torch

weight = torch.rand(1024, 1024, device="cuda", requires_grad=True)
kept = torch.empty(100 << 20, dtype=torch.uint8, device="cuda")
counter = torch.zeros(1, device="cuda")


def capture():
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(10):
            counter.add_(1)  # captured
    return graph


def step():
    with torch.cuda.nvtx.range("step"):
        loss = (weight @ weight).sum()  # forward
        loss.backward()


def launches(trace):
    with open(__file__) as source:
        marks = ["", *(line.partition("# ")[2].strip() for line in source)]
    return {marks[row["line"]]: row["launches"] for row in trace.rows("line_sum")}


step()
earlier = capture()
earlier.replay()
for number, graphs in enumerate(["nodes", "sampled", "whole", "nodes", "sampled"]):
    torch.cuda.reset_peak_memory_stats()
    with gpulap.trace(graphs=graphs) as trace:
        step()
        peak = torch.cuda.max_memory_allocated()
        later = capture()
        for _ in range(40):
            earlier.replay()  # earlier
            later.replay()  # later
    print(trace, flush=True)

    found = launches(trace)
    if graphs == "whole":
        assert (found["earlier"], found["later"]) == (400, 40), found
    else:
        assert found["earlier"] == found["captured"] == 400, found
    assert found["forward"] >= 4 and "aten::mm" in [row["op"] for row in trace.rows("op_sum")]
    assert [row["Instances"] for row in trace.rows("nvtx_sum")] == [1]
    assert sum(row["bytes_at_peak"] for row in trace.rows("memory_sum")) >= peak
    assert "incomplete-trace" not in [row["rule"] for row in trace.rows("findings")]
    assert torch.cuda.get_device_name() in str(trace)

    earlier.replay(), later.replay()
    assert counter.item() == 10 + (number + 1) * 820

with torch.profiler.profile() as profiler:
    step()
    torch.cuda.synchronize()
assert any(event.self_device_time_total for event in profiler.key_averages())
