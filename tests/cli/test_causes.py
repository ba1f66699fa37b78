"""Verdicts on evidence that an H100 gave for pairs of benchmarks/causes, without a GPU."""

import copy
import gzip
import json
import random
import re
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

CODE, FILE, COUNTS, SAMPLES = 1, 2, 4, 5  # the fields of a saved instruction
LDSM, LDG, LDS, ATOMS, LDGDEPBAR, UTMALDG = 0x03B, 0x181, 0x184, 0x18C, 0x1AF, 0x1B4
EXIT, RET = 0x14D, 0x150
ALL_BUT_RUNS = 0xFF8  # of `known_counts`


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


def without_counts(kernel):
    kernel = copy.deepcopy(kernel)
    kernel["facts"] |= {"known_counts": 0, "watched": 0}
    kernel["missing"] = "no Sanitizer library"
    for instruction in kernel["instructions"]:
        instruction[COUNTS] = []
    return kernel


def without_counters(kernel, **facts):
    kernel = copy.deepcopy(kernel)
    kernel["facts"] |= {"sampled": 0, **facts}
    kernel["metrics"] = {}
    for instruction in kernel["instructions"]:
        instruction[SAMPLES] = []
    return kernel


def with_opcode(kernel, old, new):
    kernel = copy.deepcopy(kernel)
    for instruction in kernel["instructions"]:
        code = int.from_bytes(bytes.fromhex(instruction[CODE]), "little")
        if code % 512 == old:
            instruction[CODE] = (code - old + new).to_bytes(16, "little").hex()
    return kernel


def test_what_was_not_counted_does_not_read_as_zero(gpulap, evidence):
    tables = judge(
        gpulap, [without_counts(evidence[name]) for name in ("total_slow", "votes_slow")]
    )
    assert "Threads make many atomic updates" in tables["explanations"][0]["verdict"]
    assert {row["global_sectors"] for row in tables["lines"]} == {None}
    assert "Sectors" not in gpulap("report", "judged.json", "-r", "source").stdout
    assert verdict_of(gpulap, without_counters(evidence["repeats_slow"]))["flop_per_s"] is None


def test_with_only_loads_and_stores_counted_an_atomic_is_no_bank_conflict(gpulap, evidence):
    def verdict(kernel):
        return verdict_of(gpulap, without_counters(kernel, known_counts=ALL_BUT_RUNS))

    for name in ("transpose", "smooth"):
        row = verdict(evidence[f"{name}_slow"])
        assert row["cause"] == PLANTED[name][0] and "Only its loads and stores" in row["verdict"]
    assert verdict(with_opcode(evidence["smooth_slow"], LDS, ATOMS))["cause"] != "bank-conflict"


def test_a_conflict_in_ldmatrix_is_padded_by_a_whole_vector(gpulap, evidence):
    row = verdict_of(gpulap, with_opcode(evidence["smooth_slow"], LDS, LDSM))
    assert "pad each row by one vector" in row["verdict"]


def test_waiting_for_asynchronous_copies_is_not_put_down_to_narrow_loads(gpulap, evidence):
    kernel = with_opcode(evidence["one_load_slow"], LDG, LDGDEPBAR)
    kernel["facts"] |= {"occupancy.fraction": 1, "occupancy.blocks": 1}
    for instruction in kernel["instructions"]:  # which has no size
        instruction[CODE] = instruction[CODE][:18] + "00" + instruction[CODE][20:]
    row = verdict_of(gpulap, kernel)
    assert row["cause"] == "memory-latency" and "under 4 bytes" not in row["verdict"]


def test_data_is_said_to_be_read_twice_only_if_the_loads_can_have_done_that(gpulap, evidence):
    scattered = copy.deepcopy(evidence["two_passes_fixed"])
    scattered["metrics"]["dram__bytes_read.sum"] *= 2
    copies_in_bulk = with_opcode(evidence["two_passes_fixed"], EXIT, UTMALDG)
    copies_in_bulk["facts"]["read_bytes"] = 32
    rows = judge(gpulap, [evidence["two_passes_slow"], scattered, copies_in_bulk])["explanations"]
    assert ["L2 has lost" in row["verdict"] for row in rows] == [True, False, False]


def test_without_counters_a_guess_about_dram_is_said_to_be_one(gpulap, evidence):
    cold, hot, shared = (without_counters(evidence["two_passes_fixed"]) for _ in range(3))
    hot["facts"]["hot_cache"] = 1
    del shared["facts"]["peaks.dram_bytes_per_s"]
    cold, hot, shared = (verdict_of(gpulap, kernel)["verdict"] for kernel in (cold, hot, shared))
    assert "as good as it gets" in cold and "hot cache" not in cold
    assert "as good as it gets" not in hot and "hot cache" in hot
    assert "does not show its use of DRAM" in shared


def test_no_ratio_of_precisions_is_made_up_for_an_unknown_gpu(gpulap, evidence):
    kernel = copy.deepcopy(evidence["pressure_slow"])
    assert "2 times as fast" in verdict_of(gpulap, kernel)["verdict"]
    del kernel["facts"]["peaks.fp64_flop_per_s"]
    assert "times as fast" not in verdict_of(gpulap, kernel)["verdict"]


def test_without_counts_the_samples_still_give_the_limit_and_the_gap_is_said(gpulap, evidence):
    row = verdict_of(gpulap, without_counts(evidence["harmonics_slow"]))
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


def test_registers_that_a_called_function_saves_are_no_spill(gpulap, evidence):
    called = with_opcode(evidence["spills_slow"], EXIT, RET)
    assert "not inlined" in verdict_of(gpulap, called)["verdict"]


def test_without_counters_only_as_much_stays_in_l2_as_fits(gpulap, evidence):
    def percent(l2_bytes):
        kernel = without_counters(evidence["two_passes_fixed"], **{"peaks.l2_bytes": l2_bytes})
        kernel["facts"] |= {"read_bytes": 6e7, "written_bytes": 6e7}
        return int(re.search(r"at (\d+)%", verdict_of(gpulap, kernel)["verdict"])[1])

    assert percent(0) / percent(1e9) == pytest.approx(4 / 3, rel=0.03)


def test_a_small_grid_with_one_busy_block_is_an_imbalance(gpulap, evidence):
    kernel = copy.deepcopy(evidence["few_blocks_slow"])
    kernel["metrics"]["sm__cycles_active.avg"] /= 5
    assert verdict_of(gpulap, kernel)["cause"] == "imbalance"


def test_a_build_folder_from_another_machine_is_not_shown(gpulap, evidence):
    kernel = copy.deepcopy(evidence["spills_slow"])
    for instruction in kernel["instructions"]:
        instruction[FILE] = "/tmp/absent-user/project/kernel.cu"
    assert {row["file"] for row in judge(gpulap, [kernel])["lines"]} == {"kernel.cu"}
