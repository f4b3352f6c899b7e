// The plots. Colours are from Okabe and Ito's palette, and each state also has its own shape.

import { el, hint } from "../dom.js";
import { plot, plain } from "../parts/plotly.js";
import { count, percent, rounded } from "../text.js";

const [BLUE, ORANGE, VERMILION, GREY, INK] = [
  "#0072b2",
  "#e69f00",
  "#d55e00",
  "#b9c2cb",
  "#1c2530",
];
const MARKERS = {
  available: { color: GREY, size: 5, opacity: 0.7 },
  excluded: { color: "#6b7682", size: 7, symbol: "square-open" },
  labeled: { color: BLUE, size: 7 },
  failed: { color: INK, size: 8, symbol: "x" },
  pending: { color: VERMILION, size: 10, symbol: "triangle-up" },
  proposed: { color: ORANGE, size: 11, symbol: "diamond", line: { color: INK, width: 1 } },
};
const GUIDE = { color: "#6b7682", width: 1, dash: "dash" };
const MOST_BARS = 8;

const pluck = (items, name) => items.map((item) => item[name]);
const titled = (text, more) => ({ title: { text }, ...more });

export function mapPlot(points, signal) {
  const traces = Object.entries(MARKERS).flatMap(([name, marker]) => {
    const some = points.filter(({ state, proposed }) => (proposed ? "proposed" : state) === name);
    const text = some.map(({ id }) => plain(id));
    const trace = { name, marker, text, x: pluck(some, "x"), y: pluck(some, "y"), mode: "markers" };
    return some.length ? [{ ...trace, hovertemplate: `%{text}: ${name}<extra></extra>` }] : [];
  });
  const bare = { showticklabels: false, showgrid: false, showline: false };
  const legend = { orientation: "h", y: 0, yanchor: "top" };
  const label = `Map of ${traces.map(({ name, x }) => `${count(x.length)} ${name}`).join(", ")} rows`;
  return plot(label, traces, { xaxis: bare, yaxis: bare, showlegend: true, legend }, signal);
}

export function curvePlot(curve, goal, signal) {
  const x = pluck(curve, "labels");
  const edge = { x, mode: "lines", line: { width: 0 }, hoverinfo: "skip" };
  const traces = [
    { ...edge, y: pluck(curve, "lower") },
    { ...edge, y: pluck(curve, "upper"), fill: "tonexty", fillcolor: `${BLUE}22` },
    {
      x,
      y: pluck(curve, "rmse"),
      mode: "lines+markers",
      line: { color: BLUE },
      hovertemplate: "%{y:.3g} with %{x} labels<extra></extra>",
    },
  ];
  const label = { text: "good enough", textposition: "start", yanchor: "bottom" };
  const shapes = goal
    ? [{ type: "line", xref: "paper", x0: 0, x1: 1, y0: goal, y1: goal, line: GUIDE, label }]
    : [];
  const layout = {
    xaxis: titled("Labels"),
    yaxis: titled("Error (RMSE)", { rangemode: "tozero" }),
    shapes,
  };
  const steps = [curve[0], curve.at(-1)].map(
    ({ rmse, labels }) => `${rounded(rmse)} with ${labels} labels`,
  );
  return plot(`The error went from ${steps.join(" to ")}`, traces, layout, signal);
}

export function heldOutPlot(rows, signal) {
  const [x, y] = [pluck(rows, "measured"), pluck(rows, "predicted")];
  const sorted = Float64Array.from([...x, ...y]).sort();
  const ends = [sorted[0], sorted.at(-1)];
  const traces = [
    { x: ends, y: ends, mode: "lines", line: GUIDE, hoverinfo: "skip" },
    {
      x,
      y,
      text: pluck(rows, "index").map(String),
      mode: "markers",
      marker: { ...MARKERS.labeled, opacity: 0.75 },
      hovertemplate: "Index %{text}<br>measured %{x:.4g}, predicted %{y:.4g}<extra></extra>",
    },
  ];
  const layout = { xaxis: titled("Measured"), yaxis: titled("Predicted") };
  return plot(
    `Predictions against measurements for ${count(rows.length, "row")}`,
    traces,
    layout,
    signal,
  );
}

/** Plain elements, since columns' names are often long and must wrap. */
export function importanceBars(importances) {
  const sorted = importances.toSorted((one, other) => other.share - one.share);
  const bars = sorted.slice(0, MOST_BARS).map(({ feature, share }) => {
    const bar = el("span.labeled");
    bar.style.width = `${100 * share}%`;
    return el("li", el("span", feature), el("span.hint", percent(share)), el("div.bar", bar));
  });
  const rest = sorted.slice(MOST_BARS);
  const restShare = percent(rest.reduce((sum, { share }) => sum + share, 0));
  return [
    el("ol.shares", bars),
    rest.length > 0 && hint(`${count(rest.length, "other")}: ${restShare}.`),
  ];
}
