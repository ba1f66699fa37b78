"""Verdicts on evidence that an H100 gave for pairs of benchmarks/causes, without a GPU."""

import copy
import gzip
import json
import random
import statistics
import subprocess

import pytest
from harness import DATA

# The fault that was planted in each slow kernel, and its line at the time.
PLANTED = {
    "transpose": ("uncoalesced", 9),
    "smooth": ("bank-conflict", 71),
    "votes": ("local-memory", 143),
    "spills": ("local-memory", 199),
    "phases": ("constant-memory", 250),
    "weights": ("texture", 305),
    "total": ("atomics", 256),
    "block_sum": ("atomics", 335),
    "literals": ("double-precision", 161),
    "pressure": ("double-precision", 110),  # which calls a subroutine of the compiler's
    "trips": ("divergence", 43),
    "eight_threads": ("small-blocks", 93),
    "one_warp": ("small-blocks", 136),
    "turns": ("barrier", 177),
    "few_blocks": ("small-grid", 125),
    "extra_blocks": ("tail", 103),
    "triangle": ("imbalance", 254),
    "two_passes": ("dram", 169),
    "moments": ("l2", 12),
    "product": ("l1", 111),
    "one_load": ("memory-latency", 119),
    "digits": ("integer", 69),
    "harmonics": ("special-function", 118),
    "chain": ("arithmetic", 41),
    "repeats": ("tensor", 211),
    "rows": ("launch", 275),
}


@pytest.fixture(scope="module")
def evidence():
    with gzip.open(DATA / "evidence.jsonl.gz") as lines:
        return {kernel["kernel"]: kernel for kernel in map(json.loads, lines)}


def judge(gpulap, kernels, nvdisasm="/none"):
    """The tables, which are also saved as judged.json."""
    saved = gpulap.folder / "evidence.jsonl"
    saved.write_text("".join(json.dumps(kernel) + "\n" for kernel in kernels))
    words = [gpulap.build / "programs" / "judge_evidence", saved]
    printed = subprocess.check_output(words, env={**gpulap.env, "GPULAP_NVDISASM": str(nvdisasm)})
    (gpulap.folder / "judged.json").write_bytes(printed)
    return json.loads(printed)["tables"]


def verdict_of(gpulap, kernel):
    (row,) = judge(gpulap, [kernel])["explanations"]
    return row


def test_each_planted_fault_is_named_at_its_line_and_not_once_it_is_fixed(gpulap, evidence):
    tables = judge(gpulap, evidence.values())
    rows = {row["kernel"]: row for row in tables["explanations"]}
    found = {(row["subject"], row["rule"]) for row in tables["findings"]}
    errors = []
    for name, (cause, line) in PLANTED.items():
        slow, fixed = rows[f"{name}_slow"], rows.get(f"{name}_fixed")
        lines = [row for row in tables["lines"] if row["kernel"] == slow["kernel"]]
        assert (slow["cause"], slow["line"]) == (cause, line), name
        assert max(lines, key=lambda row: row["time_share"])["line"] == line, name
        assert (f"{name}_fixed", cause) not in found
        if fixed and slow["saving_ns"] and cause != "launch":
            errors.append(abs(slow["saving_ns"] / (slow["median_ns"] - fixed["median_ns"]) - 1))
    assert statistics.median(errors) < 0.07


def test_the_fix_suits_the_case(gpulap, evidence):
    advice = {
        "votes_slow": "indexed at run time",
        "spills_slow": "__launch_bounds__",
        "total_slow": "one update for each address",
        "block_sum_slow": "__shfl_down_sync",
        "digits_slow": "divisor",
        "repeats_slow": "wgmma",
        "two_passes_fixed": "as good as it gets",
    }
    for row in judge(gpulap, [evidence[name] for name in advice])["explanations"]:
        assert advice[row["kernel"]] in row["verdict"]


def test_waste_that_costs_no_time_is_marked_but_is_no_finding(gpulap, evidence):
    tables = judge(gpulap, [evidence["repeats_slow"]])
    assert any(row["global_sectors"] >= 2 * row["global_ideal"] > 0 for row in tables["lines"])
    assert tables["findings"] == []


def test_the_roofline_counts_the_tensor_cores_operations(gpulap, evidence):
    tables = judge(gpulap, [evidence["repeats_slow"]])
    (row,), roof = tables["explanations"], tables["roofline"][0]
    warps, products = 1 << 15, 256
    flops = roof["flop_per_s"] * row["median_ns"] / 1e9
    assert flops == pytest.approx(warps * products * 2 * 16**3, rel=1e-3)
    assert row["precision"] == roof["precision"] == "tensor-fp16"
    assert roof["peak_flop_per_s"] == pytest.approx(4096 * 132 * 2e9, rel=0.03)


def test_without_counts_the_samples_still_give_the_limit_and_the_gap_is_said(gpulap, evidence):
    kernel = copy.deepcopy(evidence["harmonics_slow"])
    kernel["facts"] |= {"known_counts": 0, "watched": 0}
    kernel["missing"] = "no Sanitizer library"
    for instruction in kernel["instructions"]:
        instruction[4] = []
    row = verdict_of(gpulap, kernel)
    assert row["cause"] == "special-function" and row["flop_per_s"] is None
    assert "missing: no Sanitizer library" in row["verdict"]


def test_time_that_the_evidence_does_not_explain_is_unknown(gpulap, evidence):
    kernel = copy.deepcopy(evidence["harmonics_slow"])
    kernel["facts"]["median_ns"] *= 20
    kernel["metrics"] = {}
    row = verdict_of(gpulap, kernel)
    assert row["cause"] == "unknown" and row["saving_ns"] is None


def test_odd_evidence_never_yields_a_saving_beyond_the_kernels_time(gpulap, evidence):
    generator = random.Random(1)
    kernels = []
    for number in range(100):
        kernel = copy.deepcopy(generator.choice(list(evidence.values())))
        kernel["kernel"] = str(number)
        kernel["facts"]["median_ns"] *= 2 ** generator.uniform(-4, 4)
        kernel["facts"]["shape.grid[0]"] = generator.choice([1, 131, 133, 1 << 20])
        kernel["metrics"] = {
            name: value * generator.choice([0, 0.1, 1, 1, 3])
            for name, value in kernel["metrics"].items()
            if generator.random() < 0.8
        }
        kernels.append(kernel)

    tables = judge(gpulap, kernels)
    assert all(0 < row["saving_share"] <= 1 for row in tables["findings"])
    for row in tables["explanations"]:
        assert not {"nan", "-nan", "inf"} & set(row["verdict"].replace("%", " ").split())
        shares = [line["time_share"] for line in tables["lines"] if line["kernel"] == row["kernel"]]
        assert sum(shares) == pytest.approx(1, abs=0.01)


def test_machine_code_is_shown_under_its_line_where_there_is_a_disassembler(gpulap, evidence):
    stand_in = gpulap.folder / "nvdisasm"
    stand_in.write_text(
        "#!/bin/sh\necho '/*' ; echo '/*ffffff0*/ X ;'; echo '   /*00f0*/    STG.E [R4], R9 ;'\n"
    )
    stand_in.chmod(0o755)
    judge(gpulap, [evidence["transpose_slow"]], stand_in)
    text = gpulap("report", "judged.json", "-r", "instructions").stdout
    (line,) = (line for line in text.splitlines() if "STG" in line)
    assert "% global store" in line and line.endswith("! 0x00f0  STG.E [R4], R9")
