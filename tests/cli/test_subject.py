"""What bench and tune do before they need a GPU: arguments, sweeps and compiling."""

import shlex

import numpy as np
import pytest
from harness import HAS_GPU, KERNELS, TRANSPOSE, rules

ARGUMENTS, TUNABLE = KERNELS / "arguments.cu", KERNELS / "tunable.cu"
DRY = ["--dry-run", "--arch", "sm_90"]
FILTER = [ARGUMENTS, "-k", "filter", "in=rand[300]+1", "out=out[256]", "--grid", 1]
TRANSPOSE_TO_OUT = [*TRANSPOSE, "out=out[n*n]"]


@pytest.fixture
def gpulap(gpulap, cache):
    """One folder for all, since the cache's key holds it."""
    gpulap.folder = cache
    return gpulap


def test_the_suggested_command_line_runs(gpulap):
    message = gpulap(
        "bench", ARGUMENTS, "-k", "scale", "-k", "apply", "-k", "untyped", "n=7", *DRY, code=2
    ).stderr
    assert "missing: data, factor, arg2, map.count" in message
    assert "scale(real *data, __half factor, bool arg2, size_t n)" in message
    _, *words = shlex.split(message.splitlines()[-1])
    assert len(gpulap.tables(*words, *DRY)["timings"]) == 3


def test_bad_arguments_name_their_cause(gpulap):
    np.save(gpulap.folder / "doubles.npy", np.zeros(300))
    for words, cause in [
        (["in=1"], "a pointer takes a buffer"),
        (["in=rand[3]+4"], "past the end"),
        (["in=rand[M]"], "M has no value"),
        (["in=rand[a]", "a=b", "b=a"], "defined by itself"),
        (["in=fill(1e39)[4]"], "overflows float"),
        (["in=@doubles.npy"], "in=(float)@doubles.npy"),
        (["taps=rand[4]"], "room for only 3"),
        (["taps=1,2,3,4"], "left over"),
        (["--threads", 5], "not both"),
        (["--block", "0"], "--block 0"),
        (["--bytes", "n"], "--bytes n"),
        (["-k", "sample"], "give the program"),
        (["-k", "apply", "map.count=1<<31"], "overflows int32"),
        (["-k", "apply", "map.count=0.5"], "not a whole number"),
        (["-k", "apply", "map=1"], "is a struct"),
        (["--ref", "*e*"], "matches"),
    ]:
        assert cause in gpulap("bench", *FILTER, *words, *DRY, code=2).stderr, words


def test_some_input_is_refused_before_the_gpu_is_looked_for(gpulap):
    np.save(gpulap.folder / "columns.npy", np.zeros((3, 3), order="F"))
    np.save(gpulap.folder / "big.npy", np.zeros(3, ">f4"))
    np.save(gpulap.folder / "words.npy", np.array(["a"]))
    np.save(gpulap.folder / "cut.npy", np.zeros(100))
    (gpulap.folder / "cut.npy").write_bytes((gpulap.folder / "cut.npy").read_bytes()[:-8])
    for words, cause in [
        (["N=1<<40", "in=rand[N*N]"], "overflows"),
        (["N=1/0"], "divides by zero"),
        (["in=rand[0]"], "from 1 to"),
        (["in=random[4]"], "a buffer is rand[n]"),
        (["in=rand(2,1)[4]"], "hi above lo"),
        (["in=@absent.npy"], "No such file"),
        (["in=@columns.npy"], "Fortran"),
        (["in=@big.npy"], "big-endian"),
        (["in=@words.npy"], "not a plain number"),
        (["--expect", "out=cut.npy"], "99 of its 100"),
        (["--expect", f"out={ARGUMENTS}"], "not a .npy"),
        (["--sweep", "ABSENT=1,2"], "ABSENT is nowhere in"),
        (["--sweep", "block=32,64", "--where", "block > 64"], "the space is empty"),
        (["--sweep", "block=8:1"], "a range rises"),
        (["--sweep", "block=1:2000", "--sweep", "grid=1:2000"], "more than 2,097,152"),
        (["--sweep", "block=1", "--sweep", "block=2"], "swept twice"),
        (["--", "true"], "not both"),
    ]:
        assert cause in gpulap("tune", *FILTER, *words, code=2).stderr, words


@pytest.mark.skipif(HAS_GPU, reason="needs a machine without a GPU")
@pytest.mark.parametrize("command", ["bench", "tune"])
def test_without_a_gpu(gpulap, command):
    done = gpulap(command, *FILTER, code=3)
    assert "NVIDIA driver" in done.stderr and not done.stdout


def test_values_that_have_no_effect_are_pointed_out(gpulap):
    assert "taps holds zeros" in gpulap("bench", *FILTER, *DRY).stdout
    assert "-D PADDING=0 does" in gpulap("bench", *TRANSPOSE_TO_OUT, "PADDING=0", *DRY).stdout


def test_launch_parameters_and_sizes_are_swept(gpulap):
    sweeps = ["--sweep", "block.x=8:32:*2", "--sweep", "block.y=4,8", "--sweep", "n=64,128"]
    rows = gpulap.tables(
        "tune", *TRANSPOSE_TO_OUT, *sweeps, "--where", "block.x * block.y == 64", *DRY
    )["timings"]
    assert [(row["size"], row["grid"], row["block"]) for row in rows] == [
        ("n=64", "8,8,1", "8,8,1"),
        ("n=64", "4,16,1", "16,4,1"),
        ("n=128", "16,16,1", "8,8,1"),
        ("n=128", "8,32,1", "16,4,1"),
    ]


def test_default_shapes_cover_the_threads(gpulap):
    rows = gpulap.tables("tune", *TRANSPOSE_TO_OUT, "n=1000", *DRY)["timings"]
    assert len({row["block"] for row in rows}) == len(rows) >= 30
    for row in rows:
        for blocks, side in zip(
            *(map(int, row[key].split(",")[:2]) for key in ("grid", "block")), strict=True
        ):
            assert (blocks - 1) * side < 1000 <= blocks * side


def test_definitions_are_changed_in_batches_and_a_bad_one_is_a_row(plain):
    words = [
        *TRANSPOSE_TO_OUT,
        "--block",
        "TILE,TILE",
        "--sweep",
        "TILE=8,16,128",
        "--sweep",
        "PADDING=1,2",
        "-j",
        1,
    ]
    tables = plain.tables("tune", *words, "--where", "TILE + PADDING < 130", *DRY)
    assert [row["check"] for row in tables["timings"]] == ["unchecked"] * 4 + ["failed"]
    assert "too much shared" in tables["timings"][-1]["reason"]
    assert "identical-variants" not in rules(tables)


def test_a_sweep_that_changes_no_code_is_reported(plain):
    words = [TUNABLE, "-k", "looks_only", "in=rand[256]", "out=zeros[1]", "--grid", 1]
    assert rules(plain.tables("tune", *words, "--sweep", "TILE=8,16", *DRY)) == {
        "identical-variants"
    }


def test_a_template_whose_first_instance_is_refused(plain):
    words = [TUNABLE, "-k", "bowl<A>", "out=out[256]", "B=1", "--grid", 1, "--sweep", "A=7,1,4"]
    rows = {row["kernel"]: row for row in plain.tables("tune", *words, *DRY)["timings"]}
    assert "unlucky" in rows["bowl<7>"]["reason"]
    assert rows["bowl<1>"]["registers"] and rows["bowl<4>"]["registers"]


@pytest.mark.parametrize("option", ["-o", "--log-file"])
def test_two_outputs_may_not_share_a_file(gpulap, option):
    words = [*FILTER, *DRY, "-f", option, "twice.json", "--benchmark-out", "twice.json"]
    assert "both name" in gpulap("bench", *words, code=2).stderr


def test_a_private_file_stays_private_when_it_is_replaced(gpulap, tmp_path):
    path = tmp_path / "private.json"
    path.touch(0o600)
    gpulap("bench", *FILTER, *DRY, "-f", "-o", path)
    assert path.stat().st_size and path.stat().st_mode & 0o777 == 0o600
