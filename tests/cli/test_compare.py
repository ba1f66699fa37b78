import json

import pytest
from harness import DATA


def timing(kernel, ns, margin=0.002, **more):
    low, high = ns * (1 - margin), ns * (1 + margin)
    row = {"kernel": kernel, "median_ns": ns, "ci_low_ns": low, "ci_high_ns": high, "check": "ok"}
    return {**row, "block": "32,1,1", "samples": 20, **more}


def save(gpulap, name, rows, table="timings", **context):
    document = {"format_version": 1, "context": context, "tables": {table: rows}}
    (gpulap.folder / name).write_text(json.dumps(document, indent=1))
    return name


def changes(gpulap, base, new, table="timings"):
    files = save(gpulap, "base.json", base, table), save(gpulap, "new.json", new, table)
    return {row["name"]: row for row in gpulap.tables("compare", *files)["changes"]}


@pytest.mark.parametrize(
    ("base", "new", "margin", "verdict"),
    [
        (50_000, 51_500, 0.002, "slower"),
        (50_000, 48_500, 0.002, "faster"),
        (50_000, 50_400, 0.0001, "same"),  # tight intervals apart, but within drift
        (1_000, 1_100, 0.03, "same"),  # a short kernel moves by more than its share
        (50_000, 55_000, 0.2, "unsure"),
        (50_000, 100_000, 0.2, "slower"),
    ],
)
def test_verdict(gpulap, base, new, margin, verdict):
    row = changes(gpulap, [timing("k", base, margin)], [timing("k", new, margin)])["k"]
    assert row["verdict"] == verdict
    assert row["low"] < row["ratio"] == pytest.approx(new / base, abs=1e-4)
    assert (row["low"] <= 1 <= row["high"]) == (verdict in ("same", "unsure"))


def test_added_removed_and_wrong_rows_have_no_ratio(gpulap):
    base = [timing("old", 1e4), timing("broken", 1e4)]
    new = [timing("fresh", 1e4), timing("broken", 10, check="wrong")]
    found = {name: (row["ratio"], row["note"]) for name, row in changes(gpulap, base, new).items()}
    assert found == {
        "old": (None, "removed"),
        "fresh": (None, "added"),
        "broken": (None, "is wrong"),
    }


def test_the_gate_stops_a_kernel_that_has_broken(gpulap):
    good = save(gpulap, "good.json", [timing("a", 1e4), timing("b", 1e4)])
    bad = save(gpulap, "bad.json", [timing("a", 1e4), timing("b", 10, check="wrong")])
    assert "wrong or failed" in gpulap("compare", good, bad, "--fail-slower=3%", code=1).stderr
    for base, new in (bad, bad), (bad, good):
        gpulap("compare", base, new, "--fail-slower=3%", code=0)


def test_the_shape_is_part_of_a_name_only_where_it_must_be(gpulap):
    base = [timing("one", 1e5), timing("two", 1e5), timing("two", 3e5, block="64,1,1")]
    new = [timing("one", 5e4, block="8,8,1"), timing("two", 3e5, block="64,1,1")]
    found = {name: row["ratio"] for name, row in changes(gpulap, base, new).items()}
    assert found == {"one": 0.5, "two block=64,1,1": 1, "two block=32,1,1": None}


def test_repeated_names_pair_in_order(gpulap):
    found = changes(gpulap, *[[timing("k", 1e5), timing("k", 2e5)]] * 2)
    assert [row["ratio"] for row in found.values()] == [1, 1]


def test_less_bandwidth_is_slower_and_one_sample_is_unsure(gpulap):
    def rows(scale):
        read = {"probe": "memory", "case": "DRAM read", "unit": "GB/s", "value": 3000 / scale}
        return [read, {"probe": "api", "case": "cuInit", "unit": "ns", "value": 1e8 * scale}]

    found = changes(gpulap, rows(1), rows(2), "probes")
    assert (found["memory: DRAM read"]["ratio"], found["memory: DRAM read"]["verdict"]) == (
        0.5,
        "slower",
    )
    assert found["api: cuInit"]["verdict"] == "unsure"


@pytest.mark.parametrize(("limit", "code"), [("3%", 1), ("0", 1), ("5%", 0), ("3", 2), ("x%", 2)])
def test_fail_slower(gpulap, limit, code):
    save(gpulap, "base.json", [timing("fine", 1e5), timing("worse", 1e5)])
    save(gpulap, "new.json", [timing("fine", 1e5), timing("worse", 1.04e5)])
    done = gpulap("compare", "base.json", "new.json", "--fail-slower", limit, code=code)
    assert ("worse is 4.0% slower" in done.stderr) == (code == 1)


def test_a_gate_with_nothing_to_check_does_not_pass(gpulap):
    files = save(gpulap, "a.json", [timing("a", 1e5)]), save(gpulap, "b.json", [timing("b", 1e5)])
    assert "no figure in common" in gpulap("compare", *files, "--fail-slower=3%", code=2).stderr


def test_other_conditions_are_named(gpulap):
    save(gpulap, "base.json", [timing("k", 1e5)], gpu="A100", driver="580", cache="cold")
    save(gpulap, "new.json", [timing("k", 1e5)], gpu="H100", driver="580", cache="hot")
    out = gpulap("compare", "base.json", "new.json", "--format", "md").stdout
    assert "it was A100, and is H100" in out and "cache mode differs" in out
    assert "driver differs" not in out


def test_kinds_must_agree(gpulap):
    save(gpulap, "base.json", [timing("k", 1e5)])
    save(gpulap, "new.json", [{"probe": "api", "case": "x", "value": 1, "unit": "ns"}], "probes")
    done = gpulap("compare", "base.json", "new.json", code=2)
    assert "holds timings and the second probes" in done.stderr


def test_line_ends_and_marks_change_nothing_but_damage_is_located(gpulap):
    clean = (gpulap.folder / save(gpulap, "a.json", [timing("k", 1e5)])).read_bytes()
    (gpulap.folder / "b b.json").write_bytes(b"\xef\xbb\xbf" + clean.replace(b"\n", b"\r\n"))
    (gpulap.folder / "cut.json").write_bytes(clean[:100])
    assert (
        gpulap("compare", "a.json", "b b.json").stdout == gpulap("compare", *["a.json"] * 2).stdout
    )
    assert "cut.json:8:8:" in gpulap("compare", "a.json", "cut.json", code=2).stderr


def test_names_stay_text(gpulap):
    names = ["</script><img src=x onerror=alert(1)>", "=1+1", "\x1b[31mred"]
    save(gpulap, "a.json", [timing(name, 1e5) for name in names])
    save(gpulap, "b.json", [timing(name, 1e5 * (2 + i)) for i, name in enumerate(names)])
    for form, forbidden in [("text", "\x1b"), ("md", "<img"), ("csv", "\n=1+1")]:
        done = gpulap("compare", "a.json", "b.json", "--format", form, "--fail-slower=1%", code=1)
        assert forbidden not in done.stdout and "\x1b" not in done.stdout + done.stderr


def test_a_trace_is_compared_by_kernel_and_by_frequent_call(gpulap):
    trace = DATA / "training.gpulap"
    saved = gpulap.result("report", trace)
    slowed = max(saved["tables"]["cuda_gpu_kern_sum"], key=lambda row: row["Avg (ns)"])
    slowed["Avg (ns)"] *= 3
    (gpulap.folder / "new.json").write_text(json.dumps(saved))
    found = gpulap.tables("compare", trace, "new.json")["changes"]
    assert [row["name"] for row in found if row["verdict"] == "slower"] == [slowed["Name"]]
    names = {row["name"] for row in found}
    for call in saved["tables"]["cuda_api_sum"]:
        assert (call["Name"] in names) == (call["Num Calls"] >= 5)
