"""probe's figures beside a plain loop and PyTorch's copy. Needs `make programs` and PyTorch."""

import statistics

import torch
from measuring import BUILD, output, show, tables, with_wall_ms


def torch_copy_gb_per_s(gib: int) -> float:
    import gpulap  # which `measuring` has put on the path

    source = torch.rand(gib << 28, device="cuda")
    target = torch.empty_like(source)
    timing = gpulap.bench(lambda: target.copy_(source), cache="hot")
    return float(2 * source.nbytes / timing.median_ns)


def set_device_ns() -> tuple[float, float]:
    """probe's figure and the loop's, in turns, since the host's speed differs between processes."""
    probed, looped = [], []
    for _ in range(5):
        rows = tables("probe", "api")["probes"]
        probed += [row["value"] for row in rows if row["case"] == "cudaSetDevice"]
        looped.append(float(output(BUILD / "programs" / "set_device_loop")))
    return statistics.median(probed), statistics.median(looped)


def main() -> None:
    found, wall_ms = with_wall_ms(lambda: tables("probe"))
    values = {row["case"]: row["value"] for row in found["probes"]}
    print(f"The whole of probe took {wall_ms / 1e3:.1f} s.")
    values["cudaSetDevice"], loop_ns = set_device_ns()
    peers = {
        "cudaSetDevice": ("a plain loop, ns", loop_ns),
        "DRAM copy": ("PyTorch's copy of 2 GiB, GB/s", torch_copy_gb_per_s(2)),
    }
    show(
        "Beside other measurements:",
        "Case|probe|Other|Its value|Ratio",
        (
            [case, values[case], what, f"{other:.1f}", f"{values[case] / other:.3f}"]
            for case, (what, other) in peers.items()
        ),
    )
    show(
        "The queue and the memory:",
        "Case|Value|Low|High|Unit|Of peak",
        (
            [*(row[key] for key in ("case", "value", "low", "high", "unit")), row["of_peak"] or ""]
            for row in found["probes"]
            if row["probe"] in ("queue", "memory") and not row["curve"]
        ),
    )


if __name__ == "__main__":
    main()
