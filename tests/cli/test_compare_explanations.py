"""compare on two results of explain."""

import json

from harness import summary

STORE, LOAD = "tile[y][x] = in[i];", "out[i] = tile[x][y];"


def explained(ns, *, kernel="flip", first_line=7, load_share=0.5, wavefronts=32, rules=(), **more):
    timing = {"kernel": kernel, "median_ns": ns, "ci_low_ns": ns, "ci_high_ns": ns, "check": "ok"}
    line = {"kernel": kernel, "file": "flip.cu", "global_sectors": 128}
    lines = [
        {**line, "line": first_line, "source": STORE, "time_share": 1 - load_share},
        {**line, "line": first_line + 2, "source": LOAD, "time_share": load_share},
    ]
    lines[1]["shared_wavefronts"] = wavefronts
    place = {"subject": kernel, "file": "flip.cu", "line": first_line + 2}
    return {
        "timings": [{**timing, "block": "32,32,1"}],
        "explanations": [{"kernel": kernel, "median_ns": ns, "cause": (*rules, "dram")[0], **more}],
        "findings": [{**place, "rule": rule} for rule in rules],
        "lines": lines,
        "source": lines,
    }


SLOW = explained(100_000, load_share=0.8, wavefronts=1024, rules=["bank-conflict"], l2_hit_rate=0.5)
FIXED = explained(40_000, first_line=9, l2_hit_rate=0.52)


def compare(gpulap, base, new, evidence=("counters", "counters")):
    for name, tables, kind in zip(("base", "new"), (base, new), evidence, strict=True):
        saved = {"format_version": 1, "context": {"evidence": kind}, "tables": tables}
        (gpulap.folder / f"{name}.json").write_text(json.dumps(saved))
    return gpulap.tables("compare", "base.json", "new.json")


def test_a_fix_is_named_with_the_counts_and_the_line_that_changed(gpulap):
    tables = compare(gpulap, SLOW, FIXED)
    assert (
        "flip took 100 µs, and now takes 40.0 µs: 2.50× as fast. Gone: bank-conflict at flip.cu:9. "
        "What changed most: shared wavefronts from 1,024 to 32."
    ) in summary(tables)
    figures = {row["figure"]: (row["base"], row["new"]) for row in tables["kernel_changes"]}
    assert figures == {"cause": ("bank-conflict", "dram"), "shared wavefronts": ("1,024", "32")}
    # The store takes as long as it did, though its line has moved.
    (line,) = tables["causes"]
    assert (line["name"], line["change_ns"]) == (f"flip.cu:11 {LOAD}", -60_000)


def test_a_regression_names_what_is_new(gpulap):
    text = summary(compare(gpulap, FIXED, SLOW))
    assert "150.0% slower. New: bank-conflict at flip.cu:9." in text and "Gone" not in text


def test_the_only_kernel_is_followed_to_its_new_name(gpulap):
    text = summary(compare(gpulap, SLOW, explained(40_000, kernel="padded")))
    assert "flip, now padded, took 100 µs" in text and "Gone: bank-conflict" in text


def test_no_reason_is_made_up(gpulap):
    assert summary(compare(gpulap, SLOW, SLOW)) == "1 same."
    text = summary(compare(gpulap, explained(40_000), explained(50_000), ("counters", "accesses")))
    assert "Nothing that was counted accounts for that." in text
    assert "Only one of the two had counters" in text


def test_a_fault_has_not_gone_because_nothing_was_counted(gpulap):
    uncounted = explained(100_000)
    for line in uncounted["lines"]:
        line["global_sectors"] = line["shared_wavefronts"] = None
    assert summary(compare(gpulap, SLOW, uncounted)) == "1 same."


def test_a_whole_programs_list_does_not_pass_for_a_change(gpulap):
    shaped = explained(40_000, rules=["launch-shape"], cause="small-blocks")
    assert summary(compare(gpulap, shaped, explained(40_000, rules=["small-blocks"]))) == "1 same."
    other = {**explained(10_000, kernel="other"), "busiest": [{"kernel": "other"}]}
    assert summary(compare(gpulap, SLOW, other)) == "1 added, 1 removed."
