"""Traces of programs like those in benchmarks/scoreboard, from an H100.

The expected times are the programs' own."""

import pytest
from harness import DATA


def report(gpulap, name):
    return gpulap.result("report", DATA / "scoreboard" / f"{name}.gpulap", "-r", "findings")


@pytest.mark.parametrize(
    "name, rule, line, saved_ms",
    [
        ("jax_fp32", "no-tensor-cores", 22, 4.71),  # no call shows its wait for the last step
        ("jax_loader", "gpu-idle", 13, 7.87),
        ("torch_empty_cache", "alloc-in-loop", 17, 3.99),
        ("cpp_small_grid", "small-grid", 26, 1.23),
        ("jax_slow_waking", "sync-in-loop", 9, 6.94),  # on a machine that takes 0.7 ms to wake it
        ("jax_upload", "pageable-copy", 8, 9.55),  # which JAX stages by itself
    ],
)
def test_the_line_and_the_untraced_saving(gpulap, name, rule, line, saved_ms):
    found = report(gpulap, f"{name}.slow")["tables"]["findings"][0]
    assert (found["rule"], found["line"]) == (rule, line)
    assert found["step_saving_ns"] == pytest.approx(saved_ms * 1e6, rel=0.1)


@pytest.mark.parametrize(
    "name, step_ms",
    [
        ("cpp_launches", 0.830),  # tracing its graph leaves the GPU idle for 45% of that
        ("cpp_serial_copies", 0.795),  # three streams take turns
        ("torch_serial_copies", 1.786),  # only a copy in another stream tells a step from a layer
        ("jax_loader", 4.993),  # waking its threads takes 0.5 ms
        ("jax_read_back", 6.778 / 16),  # it pauses for seconds, after 32 of these
    ],
)
def test_a_fixed_form_has_its_steps_and_no_finding(gpulap, name, step_ms):
    result = report(gpulap, f"{name}.fixed")
    mean_ns = result["context"]["steady_ns"] / result["context"]["steps"]
    assert mean_ns == pytest.approx(step_ms * 1e6, rel=0.02)
    assert result["tables"]["findings"] == []
