// The charts of bench, tune, explain, probe and compare results.
"use strict";

const SERIES = ["#3b7dd8", "#e8833a", "#3aa675", "#c85a9e", "#8a6fd1", "#b59a1f", "#2fa7bd", "#d0524a"];

Object.assign(Chart.defaults, {
  animation: false,
  maintainAspectRatio: false,
  color: colour("dim"),
  borderColor: colour("line"),
});
Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;

// Adds a figure to a grid that is in the page already, since a chart takes its size from there.
function addChart(grid, title, remark, height, configuration) {
  const canvas = element("canvas", {role: "img", ariaLabel: title});
  grid.append(element("figure", {}, element("h3", {title}, title), ...(remark ? [note(remark)] : []),
    element("div", {className: "plot", style: `height: ${height}px`}, canvas)));
  new Chart(canvas, configuration);
}

function addGrid(id, title, minWidth) {
  const grid = element("div", {className: "charts", style: `--least: ${minWidth}px`});
  addFigure(id, title, grid);
  return grid;
}

const axisTitle = (text) => ({display: true, text});

// Powers of two make the round numbers of sizes.
function sizeAxis(format) {
  const afterBuildTicks = (axis) => {
    const first = Math.ceil(Math.log2(axis.min)), count = Math.floor(Math.log2(axis.max)) - first + 1;
    axis.ticks = Array.from({length: count}, (_, i) => ({value: 2 ** (first + i)}));
  };
  return {type: "logarithmic", afterBuildTicks, ticks: {callback: format, maxRotation: 0, autoSkipPadding: 14}};
}

// `curves` maps a name to points with x, y and the text of their tooltip.
function curveChart(curves, scales) {
  const datasets = [...curves].map(([label, data], i) => ({
    label, data: data.sort((a, b) => a.x - b.x), pointRadius: 2, borderWidth: 2,
    borderColor: SERIES[i % SERIES.length], backgroundColor: SERIES[i % SERIES.length],
  }));
  const plugins = {
    legend: {position: "bottom", labels: {boxWidth: 12, boxHeight: 2}},
    tooltip: {callbacks: {title: () => "", label: ({raw}) => raw.text}},
  };
  return {type: "line", data: {datasets},
          options: {scales, plugins, interaction: {mode: "nearest", intersect: false}}};
}

function addProbeCurves(probes) {
  const points = probes.filter((row) => row.curve && row.value !== null && row.x !== null)
    .map((row) => ({row, x: row.x, y: row.value, text: `${row.case}: ${row.value} ${row.unit}`}));
  const charts = groupBy(points, ({row}) => `${row.probe}: ${row.unit} against ${row.x_unit}`);
  const grid = charts.size && addGrid("curves", "Curves", 480);
  for (const [title, points] of charts) {
    const {unit, x_unit} = points[0].row, values = points.map((point) => point.y);
    const x = x_unit === "bytes" ? sizeAxis(formatBytes) : {type: "linear", title: axisTitle(x_unit)};
    const peaks = [...groupBy(points, ({row}) => row.curve).values()]
      .map((curve) => Math.max(...curve.map((point) => point.y)));
    const steep = Math.max(...peaks) > 10 * Math.min(...peaks) && Math.min(...values) > 0;
    const y = {type: steep ? "logarithmic" : "linear", beginAtZero: !steep, title: axisTitle(unit)};
    if (steep) y.ticks = {callback: (value) => Math.log10(value) % 1 ? null : value.toLocaleString("en")};
    addChart(grid, title, "", 280,
      curveChart(groupBy(points, ({row}) => row.curve), {x: {...x, bounds: "data"}, y}));
  }
}

const timingName = (row) => [row.kernel, row.variant].filter(Boolean).join(" ");

function addSizeCurves(timings) {
  const points = timings.map((row) => ({row, size: /^(\w+)=([\d.]+)$/.exec(row.size ?? "")}))
    .filter(({row, size}) => size?.[2] > 0 && row.rank && row.median_ns > 0)
    .map(({row, size}) => ({row, name: size[1], x: Number(size[2]), y: row.median_ns,
                            text: `${timingName(row)} ${row.size}: ${formatNs(row.median_ns)}`}));
  const curves = groupBy(points, ({row}) => timingName(row));
  const sizes = new Set(points.map((point) => point.x)).size;
  if (sizes < 3 || curves.size > SERIES.length || points.length > sizes * curves.size) return;
  const x = {...sizeAxis((size) => size.toLocaleString("en")), bounds: "data", title: axisTitle(points[0].name)};
  const callback = (ns) => /^[125]e/.test(ns.toExponential()) ? formatNs(ns) : null;
  const y = {type: "logarithmic", ticks: {callback}};
  addChart(addGrid("sizes", "Time against size", 640), "Median", "", 300, curveChart(curves, {x, y}));
}

// Spreads the share of the samples between each two quantiles evenly over the bins that it covers.
function histogram(quantiles, lowNs, binNs, binCount) {
  const shareBelow = (ns) => {
    const above = quantiles.findIndex((quantile) => quantile >= ns);
    if (above <= 0) return above ? 1 : 0;
    const within = (ns - quantiles[above - 1]) / (quantiles[above] - quantiles[above - 1]);
    return (above - 1 + within) / (quantiles.length - 1);
  };
  return Array.from({length: binCount}, (_, bin) => {
    const ns = lowNs + bin * binNs;
    return {x: ns + binNs / 2, y: 100 * (shareBelow(ns + binNs) - shareBelow(ns))};
  });
}

function addDistribution(grid, sample, row, varies) {
  const BINS = 16, quantiles = sample.quantiles_ns.split(" ").map(Number);
  // The axis leaves out the slowest few, or one stray sample would squeeze the rest into a line.
  const binNs = Math.max((quantiles.at(-2) - quantiles[0]) / (BINS - 2), 1);
  const lowNs = (quantiles[0] + quantiles.at(-2) - BINS * binNs) / 2;
  const data = histogram(quantiles, lowNs, binNs, BINS);
  const inMiddle = ({x}) => x + binNs / 2 >= sample.q1_ns && x - binNs / 2 <= sample.q3_ns;
  const callback = (ns, _, ticks) => formatTick(ns, ticks[1].value - ticks[0].value);
  // What tells the rows apart comes first, since a long title is cut.
  const shapes = ["block", "grid"].filter((key) => varies[key] && row[key]).slice(0, 1);
  const title = [row.size, row.variant, ...shapes.map((key) => `${key} ${row[key]}`), sample.kernel];
  addChart(grid, title.filter(Boolean).join(" · "),
    `Median ${formatNs(sample.median_ns)} of ${row.samples ?? "its"} samples; slowest ${formatNs(sample.max_ns)}`,
    120, {
      type: "bar",
      data: {datasets: [{data, barPercentage: 1, categoryPercentage: 0.9,
                         backgroundColor: data.map((bin) => SERIES[0] + (inMiddle(bin) ? "" : "70"))}]},
      options: {
        scales: {
          x: {type: "linear", offset: false, grid: {offset: false}, min: lowNs, max: lowNs + BINS * binNs,
              ticks: {callback, maxTicksLimit: 5, maxRotation: 0, includeBounds: false}},
          y: {display: false},
        },
        plugins: {legend: {display: false}, tooltip: {callbacks: {
          title: ([{raw}]) => formatTick(raw.x, binNs), label: ({raw}) => `${raw.y.toFixed(0)}% of samples`}}},
      },
    });
}

function addDistributions(samples, timings) {
  const waiting = samples.filter((sample) => sample.quantiles_ns?.includes(" "));
  if (!waiting.length) return;
  const grid = addGrid("distributions", "Sample distributions", 290);
  document.getElementById("timings")?.after(grid.parentNode);
  listSections();
  const more = element("button", {className: "more"}, "Show more");
  const differs = (key) => timings.some((row) => row[key] !== timings[0][key]);
  const varies = {block: differs("block"), grid: differs("grid")};
  more.onclick = () => {
    for (const sample of waiting.splice(0, 6))
      addDistribution(grid, sample, timings[sample.timing] ?? {}, varies);
    more.hidden = !waiting.length;
  };
  grid.after(note("Drawn from each row's quantiles. The darker bars hold the middle half of the samples."), more);
  more.onclick();
}

function addChanges(changes) {
  const MAX_BARS = 40, colours = {slower: SERIES[7], faster: SERIES[2]};
  const rows = changes.filter((row) => row.ratio > 0)
    .sort((a, b) => Math.abs(Math.log(b.ratio)) - Math.abs(Math.log(a.ratio))).slice(0, MAX_BARS);
  if (!rows.length) return;
  const percent = (ratio) => 100 * (ratio - 1);
  const signed = (value) => `${value > 0 ? "+" : ""}${Number(value.toFixed(2))}%`;
  addChart(addGrid("ratios", "Largest changes", 900), "New against base",
    "Each bar spans the interval of the ratio.", 50 + 22 * rows.length, {
      type: "bar",
      data: {
        labels: rows.map((row) => (row.name ?? "").replace(/^(.{59}).{2,}/su, "$1…")),
        datasets: [{data: rows.map((row) => [row.low ?? row.ratio, row.high ?? row.ratio].map(percent)),
                    backgroundColor: rows.map((row) => colours[row.verdict] ?? "#8d97a8"), minBarLength: 3}],
      },
      options: {
        indexAxis: "y",
        scales: {x: {ticks: {callback: signed}}, y: {ticks: {autoSkip: false}}},
        plugins: {legend: {display: false}, tooltip: {callbacks: {
          label: ({dataIndex}) => `${rows[dataIndex].verdict}: ${signed(percent(rows[dataIndex].ratio))}`}}},
      },
    });
}

const formatFlops = (rate) => formatScaled(rate, 1000, ["", "k", "M", "G", "T", "P"].map((prefix) => `${prefix}FLOP/s`));

// An axis over whole decades, which holds the values with some room to spare.
function decadeAxis(values, format, title) {
  const low = Math.floor(Math.log10(Math.min(...values) / 1.5)), high = Math.ceil(Math.log10(Math.max(...values) * 1.2));
  const afterBuildTicks = (axis) => {
    axis.ticks = Array.from({length: high - low + 1}, (_, i) => ({value: 10 ** (low + i)}));
  };
  return {type: "logarithmic", min: 10 ** low, max: 10 ** high, afterBuildTicks, title: title && axisTitle(title),
          ticks: {callback: format, maxRotation: 0}};
}

// Each precision has a roof, which rises with DRAM's rate up to the ridge, and a point below that.
function rooflineChart(rows) {
  const ridgeOf = (row) => row.peak_flop_per_s / row.peak_bytes_per_s;
  const x = decadeAxis(rows.flatMap((row) => [row.flop_per_byte, ridgeOf(row) / 4, ridgeOf(row) * 2]),
    (intensity) => Number(intensity.toPrecision(1)).toLocaleString("en", {maximumFractionDigits: 6}), "FLOP for each byte of DRAM");
  const y = decadeAxis(rows.flatMap((row) => [row.flop_per_s, row.peak_flop_per_s, x.min * row.peak_bytes_per_s]), formatFlops);
  const datasets = rows.flatMap((row, i) => {
    const style = {borderColor: SERIES[i % SERIES.length], backgroundColor: SERIES[i % SERIES.length]};
    const text = `${row.precision} peak: ${formatFlops(row.peak_flop_per_s)}`;
    const roof = [x.min, ridgeOf(row), x.max].map((at) =>
      ({x: at, y: Math.min(at * row.peak_bytes_per_s, row.peak_flop_per_s), text}));
    const point = {x: row.flop_per_byte, y: row.flop_per_s,
                   text: `${formatFlops(row.flop_per_s)} at ${Number(row.flop_per_byte.toPrecision(3))} FLOP a byte`};
    return [{...style, label: `${row.precision}: ${Math.round(100 * row.of_roof)}% of its roof`, data: [point], pointRadius: 5},
            {...style, data: roof, showLine: true, pointRadius: 0, borderWidth: 2}];
  });
  const plugins = {
    legend: {position: "bottom", onClick: null, labels: {usePointStyle: true, boxHeight: 7, filter: ({text}) => text}},
    tooltip: {callbacks: {label: ({raw}) => raw.text}},
  };
  return {type: "scatter", data: {datasets},
          options: {scales: {x, y}, plugins, interaction: {mode: "nearest", intersect: false}}};
}

// Beside the kernel's source, or with the other figures if the page has none of that.
function addRooflines(roofline) {
  const MAX_CHARTS = 40, FIGURES = ["flop_per_s", "peak_flop_per_s", "flop_per_byte", "peak_bytes_per_s"];
  const drawable = roofline.filter((row) => FIGURES.every((key) => row[key] > 0));
  const listings = groupBy(document.querySelectorAll(".listing"), ({dataset}) => timingName(dataset));
  let grid;
  for (const [name, rows] of [...groupBy(drawable, timingName)].slice(0, MAX_CHARTS)) {
    const listing = listings.get(name)?.[0];
    addChart(listing ?? (grid ??= addGrid("rooflines", "Rooflines", 380)), listing ? "Roofline" : name, "", 250,
      rooflineChart(rows));
  }
}

const {timings = [], samples = [], probes = [], changes = [], roofline = []} =
  JSON.parse(document.getElementById("result").textContent).tables;
addSizeCurves(timings);
addDistributions(samples, timings);
addProbeCurves(probes);
addChanges(changes);
addRooflines(roofline);
