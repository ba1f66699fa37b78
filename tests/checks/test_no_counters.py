"""explain from the accesses. On the simulated device only a kernel's totals mean anything."""

import json

import pytest
from harness import CHECKED, TWICE, refusing_cupti, summary

SIDE = 64
SQUARE = [CHECKED, "-k", "square", f"n={SIDE}", "in=rand[n*n]", "out=out[n*n]", "--threads", "n,n"]
TOTAL = [CHECKED, "-k", "total", "n=512", "in=rand[n]", "out=zeros[1]", "--threads", "n"]
TOTAL += ["--block", 128, "--smem", 512]


def totals(tables, *keys):
    return [sum(row[key] for row in tables["lines"]) for key in keys]


def with_evidence(device, *words, **env):
    saved = device.folder / "evidence.jsonl"
    saved.unlink(missing_ok=True)
    result = device.result(
        "explain", "--no-counters", *words, env={"GPULAP_EVIDENCE": saved, **env}
    )
    return result, json.loads(saved.read_text())


def test_a_transpose_is_uncoalesced_and_moves_each_byte_once(device):
    result, evidence = with_evidence(device, *SQUARE, "--block", "32,2")
    warps = SIDE * SIDE // 32
    assert totals(result["tables"], "global_sectors", "global_ideal") == [36 * warps, 8 * warps]
    assert result["context"]["evidence"] == "accesses"
    assert "Counters are missing" not in summary(result["tables"])
    facts = evidence["facts"]
    assert facts["read_bytes"] == facts["written_bytes"] == 4 * SIDE * SIDE


def test_refused_counters_lead_to_the_accesses(device):
    env = {"GPULAP_CUPTI": refusing_cupti(device.folder)}
    result = device.result("explain", *TWICE, env=env)
    assert result["context"]["evidence"] == "accesses"
    assert "NVreg_Restrict" in summary(result["tables"])
    assert totals(result["tables"], "global_sectors") == [2 * 1024 // 8]


def test_without_the_sanitizer_library_the_verdict_says_what_is_missing(simulated):
    env = {"GPULAP_SANITIZER": "/nowhere.so"}
    tables = simulated.tables("explain", "--no-counters", *TWICE, env=env)
    assert tables["lines"] == [] and "Sanitizer" in tables["explanations"][0]["verdict"]


def test_a_kernel_that_faults_with_marks_is_counted_without(simulated):
    tables = simulated.tables("explain", "--no-counters", *TWICE, env={"SIM_BLOCKS": -1})
    assert totals(tables, "global_sectors") == [2 * 1024 // 8] and "missing" not in summary(tables)


def test_warps_wait_at_a_barrier_for_the_longest_of_their_block(simulated):
    first, *others = with_evidence(simulated, *TOTAL, SIM_BLOCKS=5)[1]["blocks"]
    each = others[0][1]
    assert each > 0 and others == [[4 * each, each, 0]] * 3
    assert first == [(5 + 3) * each, 5 * each, 3 * 4 * each]


def test_one_long_warp_is_an_imbalance_and_equal_ones_are_not(simulated):
    def causes(first_rounds):
        words = ["explain", "--no-counters", *TWICE, "--block", 64]
        tables = simulated.tables(*words, env={"SIM_BLOCKS": first_rounds})
        assert sum(row["time_share"] for row in tables["lines"]) == pytest.approx(1, abs=0.01)
        return {row["rule"] for row in tables["findings"]}

    assert "imbalance" in causes(100) - causes(1)


@pytest.mark.parametrize(("grid", "block", "scaled"), [(2048, 32, True), (8, 1024, False)])
def test_a_long_launch_is_scaled_up_only_from_many_blocks(simulated, grid, block, scaled):
    words = [CHECKED, "-k", "strided", "n=65536", "in=rand[n]", "out=out[n]", "--no-counters"]
    # The patches read the clock at about one access in 64, and it moves on by this much each time.
    env = {"SIM_WATCH_NS": 3_000_000 if scaled else 300_000_000}
    tables = simulated.tables("explain", *words, "--grid", grid, "--block", block, env=env)
    assert ("are scaled up from" in summary(tables)) == scaled
    if scaled:
        assert totals(tables, "global_sectors") == [pytest.approx(2 * 65536 // 8, rel=0.2)]
    else:
        assert "raise --timeout" in summary(tables) and not tables["lines"]
