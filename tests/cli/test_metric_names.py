"""Listing metrics needs the real CUPTI, but no GPU."""


def names(gpulap, *words):
    tables = gpulap.tables("explain", "--list-metrics", "--chip", "GH100", *words)
    return {row["metric"] for row in tables["metric_names"]}


def test_a_search_finds_old_and_new_names_that_hold_every_word(plain):
    found = names(plain, "BANK", "conflict")
    assert "shared_load_transactions_per_request" in found
    assert "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld" in found
    assert "dram__bytes" in names(plain) - found


def test_an_unknown_chip_is_refused(plain):
    assert "'Z80'" in plain("explain", "--list-metrics", "--chip", "Z80", code=2).stderr
