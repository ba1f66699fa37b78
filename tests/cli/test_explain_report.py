"""A saved explanation prints again, without a GPU."""

import json

HOSTILE = "x = 1; // \x1b[2J"


def report(gpulap, rows, *words):
    context = {"command": "explain", "shown": "source"}
    saved = {"format_version": 1, "context": context, "tables": {"source": rows}}
    (gpulap.folder / "saved.json").write_text(json.dumps(saved))
    return gpulap("report", "saved.json", *words).stdout


def row(wavefronts, **place):
    return {"kernel": "k", "shared_wavefronts": wavefronts, "shared_ideal": 32, **place}


def test_a_conflict_is_marked_beside_its_source_which_stays_text(gpulap):
    text = report(gpulap, [row(1024, file="/a/k.cu", line=7, source=HOSTILE)])
    assert "1,024 / 32 !      7  x = 1; // \\x1b[2J" in text
    assert "\x1b" not in text


def test_of_many_instructions_the_overview_shows_the_wasteful(gpulap):
    rows = [row(64 if i == 5 else 32, offset=16 * i) for i in range(40)]
    text = report(gpulap, rows)
    assert "0x0050" in text and "0x0060" not in text
    assert "0x0060" in report(gpulap, rows, "-r", "source")
