"""probe's usage errors, and the text view of its results."""

import json


def test_an_unknown_probe_is_refused_before_the_gpu_is_needed(gpulap):
    assert "'cache' is not a probe" in gpulap("probe", "cache", code=2).stderr


def test_curves_stand_side_by_side_and_first_calls_share_a_line(gpulap):
    def row(probe, case, value, unit, **more):
        return {"probe": probe, "case": case, "value": value, "unit": unit, **more}

    rows = [
        row("api", "cudaFree", 100, "ns", low=99, high=101),
        row("api", "cudaFree, first call", 5000, "ns"),
        row("memory", "DRAM read", None, "GB/s", note="\x1b[2Jno room"),
    ]
    for curve, rate in [("up", 10), ("down", 2000)]:
        points = [{"curve": curve, "x": x, "x_unit": "bytes"} for x in (4096, 1 << 20)]
        rows += [row("copy", curve, rate, "GB/s", **point) for point in points]
    saved = {"format_version": 1, "context": {}, "tables": {"probes": rows}}
    (gpulap.folder / "saved.json").write_text(json.dumps(saved))
    lines = [" ".join(line.split()) for line in gpulap("report", "saved.json").stdout.splitlines()]
    assert "cudaFree 100 ns ±1.0% first 5.00 µs" in lines
    assert "DRAM read unknown \\x1b[2Jno room" in lines
    assert lines[-3:] == ["bytes up down", "4 KiB 10.0 GB/s 2.00 TB/s", "1 MiB 10.0 GB/s 2.00 TB/s"]
