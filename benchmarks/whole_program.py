"""Takes each piece of advice that `explain` gives for examples/pipeline.cu, and measures what the
whole program gains."""

import json
import re
import tempfile
from pathlib import Path
from typing import Any

from measuring import GPULAP, ROOT, output, show, with_wall_ms


def explain(saved: Path, *defines: str) -> tuple[Any, float]:
    """The result and the milliseconds that it took. Only the original tries other shapes."""
    program = saved.with_suffix("")
    source = ROOT / "examples" / "pipeline.cu"
    output("nvcc", "-O3", "-arch=native", "-lineinfo", *defines, "-o", program, source)
    words = ["-o", saved, *(["--budget", 0] if defines else []), "--", program]
    _, wall_ms = with_wall_ms(lambda: output(GPULAP, "explain", *words))
    return json.loads(saved.read_text()), wall_ms


def define_for(finding: Any) -> str | None:
    if (finding["rule"], finding["subject"]) == ("bank-conflict", "transpose"):
        return "-DTILE_ROW=33"
    launch = re.search(r"fade<<<\d+, (\d+)>>>", finding["message"])
    return f"-DFADE_BLOCK={launch[1]}" if launch else None


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        original = Path(folder, "original.json")
        result, wall_ms = explain(original)
        print(output(GPULAP, "report", original))

        rows = []
        for finding in result["tables"]["findings"]:
            if define := define_for(finding):
                changed = Path(folder, f"{finding['rule']}.json")
                after, _ = explain(changed, define)
                print(output(GPULAP, "compare", original, changed))
                saved_ns = result["context"]["kernels_ns"] - after["context"]["kernels_ns"]
                savings = (f"{ns / 1e3:.0f} µs" for ns in (finding["saving_ns"], saved_ns))
                rows.append([finding["rule"], define, *savings])

    total_us = result["context"]["kernels_ns"] / 1e3
    title = f"Of {total_us:.0f} µs in kernels; explaining took {wall_ms / 1e3:.1f} s:"
    show(title, "Advice|Taken with|Predicted|Saved", rows)


if __name__ == "__main__":
    main()
