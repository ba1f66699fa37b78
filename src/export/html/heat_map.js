// A tuning space as a heat map over two of its parameters, which the reader may choose.
"use strict";

// {"block x": "32", "BM": "64", …}, from a row's launch shape and its variant's NAME=VALUE pairs.
function parametersOf(row) {
  const parameters = new Map();
  for (const [, name, value] of (row.variant ?? "").matchAll(/(\w+)=([^\s,]+)/g))
    parameters.set(name, value);
  row.block?.split(",").forEach((size, axis) => parameters.set(`block ${"xyz"[axis]}`, size));
  if (row.grid) parameters.set("grid", row.grid.replace(/(,1)+$/, ""));
  return parameters;
}

const valuesOf = (points, name) =>
  [...new Set(points.map((point) => point.parameters.get(name) ?? ""))].sort(compareTexts);

const cellsOf = (points, across, down) => groupBy(points, ({parameters}) =>
  `${parameters.get(across) ?? ""} ${parameters.get(down) ?? ""}`);

// The pair that tells the most rows apart, with the fewest empty cells. The grid mostly follows
// from the block, and then only spreads the same rows thinly.
function bestAxes(points, names) {
  const score = ([across, down]) => cellsOf(points, across, down).size ** 1.5 /
    (valuesOf(points, across).length * valuesOf(points, down).length);
  const pairs = names.flatMap((across, i) => names.slice(i + 1).map((down) => [across, down]));
  return pairs.map((pair) => ({pair, score: score(pair)})).sort((a, b) => b.score - a.score)[0]?.pair ??
    [names[0], ""];
}

function heatCell(points, bestNs) {
  if (!points) return element("td");
  const rows = points.map((point) => point.row);
  const [row] = rows.filter((row) => row.rank).sort((a, b) => a.median_ns - b.median_ns);
  if (!row) return element("td", {className: "bad", title: rows[0].reason ?? ""}, rows[0].check ?? "");
  const ratio = row.median_ns / bestNs, slowness = Math.min(Math.log2(ratio), 1) ** 0.6;
  return element("td", {
    className: row.rank === 1 ? "best" : "",
    style: `color: #10151d; background: hsl(${150 - 130 * slowness} 62% ${64 + 14 * slowness}%)`,
    title: `${ratio.toFixed(3)}× the best; grid ${row.grid}, block ${row.block} ${row.variant ?? ""}`,
  }, formatNs(row.median_ns));
}

function heatTable(points, across, down) {
  const bestNs = points.reduce((ns, {row}) => row.rank ? Math.min(ns, row.median_ns) : ns, Infinity);
  const columns = valuesOf(points, across), cells = cellsOf(points, across, down);
  const header = (text) => element("th", {}, text);
  return element("table", {className: "heat"},
    element("tr", {}, header(down ? `${down} ╲ ${across}` : across), ...columns.map(header)),
    ...valuesOf(points, down).map((value) => element("tr", {}, header(value),
      ...columns.map((column) => heatCell(cells.get(`${column} ${value}`), bestNs)))));
}

function heatMap(title, rows) {
  const points = rows.map((row) => ({row, parameters: parametersOf(row)}));
  const names = [...new Set(points.flatMap((point) => [...point.parameters.keys()]))]
    .filter((name) => valuesOf(points, name).length > 1);
  if (!names.length || rows.length < 3) return [];
  const holder = element("div", {className: "scroll"});
  const menus = bestAxes(points, names).map((chosen) => element("select", {onchange: () => fill()},
    ...names.map((name) => element("option", {selected: name === chosen}, name))));
  const fill = () =>
    holder.replaceChildren(heatTable(points, menus[0].value, names.length > 1 ? menus[1].value : ""));
  fill();
  const controls = element("div", {className: "controls"},
    element("label", {}, "Across ", menus[0]), element("label", {}, "Down ", menus[1]));
  return [element("h3", {}, element("code", {}, title)), ...(names.length > 2 ? [controls] : []), holder];
}

function addHeatMaps(timings) {
  // A template's arguments are among the parameters.
  const spaces = groupBy(timings, (row) => `${row.kernel?.replace(/<.*>/s, "")} ${row.size ?? ""}`);
  const maps = [...spaces].flatMap(([title, rows]) => heatMap(title, rows));
  if (maps.length)
    addFigure("heat", "Tuning space", ...maps,
      note("Each cell is the fastest configuration with those two values. Those tied with the best are outlined."));
}
