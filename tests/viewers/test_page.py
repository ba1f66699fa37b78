"""The report page, used in Chromium."""

import importlib
import subprocess

import pytest
from browser import open_page
from databases import CALLS, KERNELS, NVTX, ODD_NAMES, write_database, write_odd_names
from harness import DATA, PROGRAMS, ROOT
from page_actions import RULER, point_at, view_ns
from torch_traces import function, launch, training_step, write_trace

pytestmark = pytest.mark.xdist_group("browser")
ATTACK = ODD_NAMES[0]
SUMS = """async () => {
  const {blocks, sites, grainNs} = await unpackTimeline(spans.textContent), sums = {grainNs};
  blocks.count.forEach((count, i) => {
    const sum = sums[sites[blocks.site[i]].category] ??= [0, 0];
    sum[0] += count;
    sum[1] += blocks.busyBefore[i + 1] - blocks.busyBefore[i];
  });
  return sums;
}"""


def test_a_finding_shows_what_it_saves(show, plain):
    (finding,) = plain.tables("report", DATA / "idle.gpulap")["findings"]
    with show(DATA / "idle.gpulap") as page:
        text = page.inner_text("#findings")
        assert finding["message"] in text and "saves 16.7 ms a step" in text
        assert "20.2 ms" in page.inner_text("#steps")


def test_a_trace_has_steps_and_findings_first_and_tables_that_sort(show, plain):
    tables = plain.tables("report", DATA / "training.gpulap")
    with show(DATA / "training.gpulap") as page:
        view_ns(page)
        sections = page.eval_on_selector_all("section", "all => all.map(one => one.id)")
        assert sections[:3] == ["step_chart", "findings", "timeline"]
        kernels = tables["cuda_gpu_kern_sum"]
        assert page.evaluate(SUMS)["kernel"] == [
            sum(row[key] for row in kernels) for key in ("Instances", "Total Time (ns)")
        ]
        ranges = plain.tables("report", DATA / "training.gpulap", "-r", "nvtx_gpu_proj_sum")
        projected_ns = sum(row["Total Proj Time (ns)"] for row in ranges["nvtx_gpu_proj_sum"])
        assert page.evaluate(SUMS)["gpu_range"][1] == projected_ns
        calls = sorted(tables["cuda_api_sum"], key=lambda row: row["Max (ns)"])
        for wanted in calls[-1], calls[0]:
            page.click("#cuda_api_sum button[title='Max (ns)']")
            assert page.text_content("#cuda_api_sum td") == wanted["Name"]
        page.fill("#cuda_api_sum input", "MEMSETA")
        assert page.locator("#cuda_api_sum tbody tr:visible").count() == 1


def test_the_timeline_zooms_finds_and_links(show, plain):
    # Past 2³² ns, and with a kernel far too short to see at first.
    kernels = [(2 * 10**9, 9 * 10**9, 1, 0), (10**10, 10**10 + 2500, 2, 1)]
    keys = "start", "end", "correlationId", "demangledName"
    tables = {
        KERNELS: [dict(zip(keys, kernel, strict=True)) for kernel in kernels],
        CALLS: [{"start": 0, "end": 10**9, "correlationId": 1, "nameId": 2}],
    }
    path = write_database(plain.folder / "t.db", ["long", "brief", "cudaLaunchKernel"], **tables)
    with show(path) as page:
        assert view_ns(page) == [0, 10**10 + 2500]
        point_at(page, 5e9, row=0)
        assert "7 s, at 2.0" in page.inner_text(".tip")
        assert "2 s after its cudaLaunchKernel began" in page.inner_text(".tip")
        page.keyboard.down("Control")
        page.mouse.wheel(0, -100)
        page.keyboard.up("Control")
        page.wait_for_function("() => document.querySelector('canvas').dataset.fromNs > 1e9")
        assert sum(view_ns(page)) / 2 == pytest.approx(5e9, rel=0.01)
        page.click("text=All")
        point_at(page, 2e9, row=RULER)
        page.mouse.down()
        point_at(page, 3e9, row=RULER)
        page.mouse.up()
        assert view_ns(page) == pytest.approx([2e9, 3e9], rel=0.01)
        page.fill("#timeline input", "BRIEF")
        page.keyboard.press("Enter")
        assert view_ns(page) == pytest.approx([10**10, 10**10 + 2500], abs=3000)


def test_a_click_shows_a_kernels_stack(show, plain):
    with show(write_trace(plain.folder / "step.json", training_step())) as page:
        point_at(page, 607_000, row=0)
        assert "from forward (models/net.py:8)" in page.inner_text(".tip")
        page.mouse.down()
        page.mouse.up()
        page.wait_for_selector(".stack")
        frames = page.locator(".stack li").all_inner_texts()
        assert frames[:2] == ["aten::mul", "AddmmBackward0"] and frames[-1] == "step (train.py:30)"


def test_the_flame_graph_shows_shares_and_zooms(show, plain):
    odd = [function(f"a.py(1): {ATTACK}", 5000, 50), *launch(5010, 37)]
    with show(write_trace(plain.folder / "step.json", training_step() + odd)) as page:

        def share(title):
            bar = page.locator(".flame button", has_text=title).bounding_box()
            return bar["width"] / page.locator(".flame").bounding_box()["width"]

        assert share("models/net.py:8") == pytest.approx(0.09, abs=0.002)
        assert share(ATTACK) == pytest.approx(0.37, abs=0.002) and page.locator("img").count() == 0
        assert "linear.py" not in page.inner_text(".flame")
        page.check("#flame input")
        page.click(".flame button:has-text('linear.py:130')")
        assert share("evaluate_function") == pytest.approx(8 / 9, abs=0.002)
        assert "loss.py" not in page.inner_text(".flame")


def test_a_large_trace_is_coarser_but_whole(show, plain):
    launches = 1_400_000
    subprocess.run([PROGRAMS / "synthetic", plain.folder / "big.gpulap", str(launches)], check=True)
    with show("big.gpulap") as page:
        assert (plain.folder / "page.html").stat().st_size <= 10**7
        assert "drawn as one" in page.inner_text("#timeline")
        sums = page.evaluate(SUMS)
        assert sums["kernel"][0] == sums["runtime"][0] == launches


def test_a_million_launches_are_exact(show, plain):
    subprocess.run([PROGRAMS / "synthetic", plain.folder / "big.gpulap", "1000000"], check=True)
    with show("big.gpulap") as page:
        assert (plain.folder / "page.html").stat().st_size <= 10**7
        assert "To keep this page small" not in page.inner_text("#timeline")


def test_a_name_for_each_range_costs_the_kernels_no_detail(show, plain):
    count = 160_000
    spans = [{"start": 1001 * i, "end": 1001 * i + 7} for i in range(count)]
    ranges = [{**span, "text": f"op {i}"} for i, span in enumerate(spans)]
    with show(write_database(plain.folder / "t.db", **{NVTX: ranges, KERNELS: spans[:9]})) as page:
        assert "small, ranges within 1.02 µs are drawn as one. " in page.inner_text("#timeline")
        sums = page.evaluate(SUMS)
        assert (sums["nvtx"], sums["kernel"]) == ([count, 7 * count], [9, 63])


def test_ranges_that_never_ended_do_not_make_endless_rows(show, plain):
    ranges = [{"start": i, "end": 5000, "text": "leak"} for i in range(1024)]
    with show(write_database(plain.folder / "t.db", **{NVTX: ranges})) as page:
        assert "1,000 spans lie under too many others" in page.inner_text("#timeline")


def test_odd_names_in_a_trace_stay_text(show, plain):
    with show(write_odd_names(plain.folder / "odd.db")) as page:
        point_at(page, 450, row=0)
        assert ATTACK in page.inner_text(".tip") and ATTACK in page.title()
        names = page.locator("#nvtx_sum code").all_text_contents()
        assert {f":{ATTACK}", ":=1+1", f":{ODD_NAMES[3]}"} < set(names)
        assert page.locator("img").count() == 0


def test_a_tuning_result_has_a_heat_map_and_distributions(show):
    cells = [(32, 2, 1, "best"), (64, 2, None, "rejected"), (32, 4, 2.5, "slower")]
    names = {"kernel": ATTACK, "x_name": "block x", "y_name": ATTACK}
    heat_map = [
        {**names, "x": str(x), "y": str(y), "ratio": ratio, "median_ns": ratio, "state": state}
        for x, y, ratio, state in [*cells, (64, 4, None, "untried")]
    ]
    quantiles = " ".join(map(str, [*range(984, 1016), 9000]))
    figures = {"median_ns": 1000, "q1_ns": 992, "q3_ns": 1008, "max_ns": 9000}
    samples = [{"timing": 0, "kernel": ATTACK, "quantiles_ns": quantiles, **figures}] * 9
    with show({"heat_map": heat_map, "samples": samples}) as page:
        rows = [" ".join(row.split()) for row in page.locator(".heat tr").all_inner_texts()]
        assert rows == [f"{ATTACK} ╲ block x 32 64", "2 1 ns 1.00× rejected", "4 2.50 ns 2.50×"]
        assert page.locator(".heat .best").count() == 1
        bins = page.evaluate("Object.values(Chart.instances)[0].data.datasets[0].data")
        assert sum(bin["y"] for bin in bins) == pytest.approx(100 * 31 / 32, abs=0.1)
        page.click("text=Show more")
        assert page.locator("#distributions canvas").count() == 9
        assert "Permission is hereby granted" in page.text_content("footer")
        assert page.locator("img").count() == 0


def test_curves_source_and_changes(show):
    point = {"probe": "copy", "curve": ATTACK, "x_unit": "bytes", "unit": "GB/s"}
    line = {"kernel": ATTACK, "file": ATTACK, "shared_ideal": 32}
    tables = {
        "probes": [{**point, "x": 4096, "value": 2.5}, {**point, "x": 1024, "value": 1.5}],
        "timings": [{"size": f"N={n}", "median_ns": n, "rank": 1} for n in (100, 200, 400)],
        "changes": [{"name": ATTACK, "ratio": 1.5, "low": 1.25, "high": 2, "verdict": "slower"}],
        "explanations": [{"kernel": ATTACK, "verdict": ATTACK, "dram_of_peak": 0.25}],
        "source": [
            {**line, "line": 7, "shared_wavefronts": 32, "source": "  tile[y][x] = 1;"},
            {**line, "line": 8, "shared_wavefronts": 1024, "source": f"  // {ATTACK}"},
        ],
    }
    with show(tables) as page:
        sizes, curve, changes = page.evaluate(
            "Object.values(Chart.instances).map(chart => chart.data.datasets[0].data)"
        )
        assert [point["y"] for point in sizes] == [100, 200, 400]
        assert [(point["x"], point["y"]) for point in curve] == [(1024, 1.5), (4096, 2.5)]
        assert changes == [[25, 100]]
        marked = page.locator(".wasteful td").all_text_contents()
        assert [text.rstrip() for text in marked][2:] == ["1024 / 32", "", "8", f"  // {ATTACK}"]
        assert "25.0%" in page.inner_text("#explanations")
        assert page.locator("img").count() == 0


def test_the_roofline_stands_beside_the_source_whose_hot_lines_are_darker(show):
    roof = {"precision": "fp32", "peak_flop_per_s": 60e12, "peak_bytes_per_s": 3e12, "of_roof": 0.5}
    roof |= {"flop_per_s": 3e12, "flop_per_byte": 2}
    line = {"kernel": ATTACK, "file": "k.cu", "stall": "memory"}
    tables = {
        "roofline": [{**roof, "kernel": ATTACK}, {**roof, "kernel": "without source"}],
        "source": [
            {**line, "line": n, "time_share": share} for n, share in enumerate((0, 0.1, 0.9))
        ],
    }
    with show(tables) as page:
        (point,), roof_line = page.eval_on_selector(
            ".listing canvas", "canvas => Chart.getChart(canvas).data.datasets.map(set => set.data)"
        )
        assert (point["x"], point["y"]) == (2, 3e12)
        assert [at["y"] for at in roof_line] == [3e12 * roof_line[0]["x"], 60e12, 60e12]
        assert roof_line[1]["x"] == 20

        source, chart = (
            page.locator(f".listing {tag}").bounding_box() for tag in ("table", "canvas")
        )
        assert chart["x"] >= source["x"] + source["width"]
        colours = page.eval_on_selector_all(
            ".source tr:has(td)", "rows => rows.map(row => getComputedStyle(row).backgroundColor)"
        )
        cold, warm, hot = (float(colour.rstrip(")").split(",")[3]) for colour in colours)
        assert 0 == cold < warm < hot
        assert "90%" in page.inner_text(".source") and "without source" in page.inner_text(
            "#rooflines"
        )
        assert page.locator("img").count() == 0


def test_results_with_nothing_known_still_open(show):
    tables = [
        "timings",
        "samples",
        "probes",
        "changes",
        "explanations",
        "roofline",
        "source",
        "findings",
        "summary",
    ]
    with show(dict.fromkeys(tables, [{}] * 4)) as page:
        assert page.locator("#timings").count() == 1


def test_the_page_works_in_a_notebooks_frame(browser, monkeypatch, plain):
    monkeypatch.syspath_prepend(ROOT / "python")
    monkeypatch.setenv("GPULAP_PREFIX", str(plain.build))
    trace = importlib.import_module("gpulap").trace(DATA / "training.gpulap")
    trace._state = "saved"
    notebook = plain.folder / "notebook.html"
    notebook.write_text(trace._repr_html_(), "utf-8-sig")
    with open_page(browser, notebook) as page:
        (frame,) = page.main_frame.child_frames
        assert view_ns(frame) and frame.evaluate(SUMS)["kernel"][0]
