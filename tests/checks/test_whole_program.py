"""explain on a program, with no kernel named."""

import pytest
from harness import summary

# On the simulated device a block costs 400 ns, so many small blocks are slow.
OFTEN = "twice:32:8:0:256:30"
ONCE = "always:128:2:0:256"
TINY = "grow:1:1:0:1"


def explain(simulated, *launches, options=()):
    words = ["--no-counters", *options, "--", simulated.launcher, *launches]
    return simulated.result("explain", *words)


def test_advice_is_ranked_by_what_the_whole_program_gains(simulated):
    result = explain(simulated, TINY, ONCE, OFTEN)
    tables, total_ns = result["tables"], result["context"]["kernels_ns"]
    often, once = tables["busiest"]
    assert (often["kernel"], often["launches"], once["kernel"]) == ("twice", 30, "always")
    assert often["time_share"] == pytest.approx(often["total_ns"] / total_ns, abs=1e-4)
    assert "3 kernels" in summary(tables) and len(tables["explanations"]) == 2

    # One launch of `always` gains more, but there is only one.
    first, second = (row for row in tables["findings"] if row["rule"] == "launch-shape")
    assert (first["subject"], second["subject"]) == ("twice", "always")
    assert first["saving_ns"] / 30 < second["saving_ns"] < first["saving_ns"]
    assert first["saving_share"] == pytest.approx(first["saving_ns"] / total_ns, abs=1e-4)

    # Taking the advice saves what it said.
    grid, block = first["message"].split("<<<")[1].split(">>>")[0].split(", ")
    after = explain(simulated, TINY, ONCE, f"twice:{grid}:{block}:0:256:30", options=["--budget=0"])
    assert total_ns - after["context"]["kernels_ns"] == pytest.approx(first["saving_ns"], rel=0.05)
    assert {row["shapes_tried"] for row in after["tables"]["busiest"]} == {None}


def test_a_shape_that_computes_something_else_is_never_advised(simulated):
    tables = explain(simulated, "mirrors_each_block:32:8:32:256")["tables"]
    assert tables["busiest"][0]["shapes_tried"] > 1
    assert "launch-shape" not in {row["rule"] for row in tables["findings"]}


def test_a_star_takes_every_kernel_and_tries_no_shapes(simulated):
    tables = explain(simulated, TINY, ONCE, OFTEN, options=["-k", "*"])["tables"]
    assert [row["kernel"] for row in tables["explanations"]] == ["grow", "always", "twice"]
    assert "busiest" not in tables
    assert "launch-shape" not in {row["rule"] for row in tables["findings"]}


def test_a_busy_kernel_that_cannot_be_replayed_is_named(simulated):
    tables = explain(simulated, ONCE, "shared", OFTEN, options=["--budget=0"])["tables"]
    assert [row["kernel"] for row in tables["busiest"]] == ["always"]
    assert "twice is among the busiest, but is left out: not replayed" in summary(tables)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-k", "twice", "--budget", "1s"], "--budget is for a whole program"),
        (["--no-counters", "--metrics", "ipc"], "--no-counters rules out"),
    ],
)
def test_options_that_do_not_go_together_are_refused_at_once(simulated, words, message):
    done = simulated("explain", *words, "--", simulated.launcher, TINY, code=2)
    assert message in done.stderr and not done.stdout


def test_a_programs_option_without_the_dashes_gets_a_hint(simulated):
    done = simulated("explain", simulated.launcher, "-s", 1024, code=2)
    assert "unknown option -s" in done.stderr and "put -- before" in done.stderr
