"""Each way of recording graphs counts right, beneath the real CUPTI."""

import pytest
from harness import PROGRAMS, counts, lacking


@pytest.mark.parametrize("graphs", ["nodes", "sampled", "whole"])
def test_counts_are_exact(plain, graphs):
    result = plain.result("trace", "--graphs", graphs, PROGRAMS / "graph_replays")
    found = counts(result["tables"])
    if graphs == "whole":
        assert sorted(found.values()) == [100, 110]
    else:
        assert found == {"first": 1090, "second": 500}
    assert ("estimated_launches" in result["context"]) == (graphs == "sampled")
    assert not lacking(result["tables"])
