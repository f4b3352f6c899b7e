// Drawing with Plotly, which is large and so loads with the first plot.

import { Refusal } from "../api.js";
import { el } from "../dom.js";
import { attempt } from "./notices.js";

const AXIS = {
  automargin: true,
  exponentformat: "power",
  zeroline: false,
  gridcolor: "#edf0f3",
  showline: true,
  linecolor: "#c6ced6",
};
const CONFIG = { displayModeBar: false, responsive: true, showTips: false };

let loading = null;

/** Plotly reads some HTML in every text. This keeps a user's text as it is. */
export function plain(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

/** `label` says what the plot shows to those who cannot see it. */
export function plot(label, traces, layout, signal) {
  const canvas = el("div.plot", { role: "img", "aria-label": label });
  const place = el("div", canvas);
  attempt(place, async () => {
    await load();
    await new Promise(requestAnimationFrame); // By then the element is in the page, and has a size.
    if (!canvas.isConnected) return;
    signal.addEventListener("abort", () => Plotly.purge(canvas));
    await Plotly.newPlot(canvas, traces, styled(layout), CONFIG);
  });
  return place;
}

function styled(layout) {
  const { fontFamily, color } = getComputedStyle(document.body);
  return {
    font: { family: fontFamily, size: 12, color },
    margin: { l: 8, r: 8, t: 8, b: 8 },
    showlegend: false,
    hovermode: "closest",
    dragmode: matchMedia("(pointer: fine)").matches && "zoom", // A finger must be able to scroll.
    ...layout,
    xaxis: { ...AXIS, ...layout.xaxis },
    yaxis: { ...AXIS, ...layout.yaxis },
  };
}

function load() {
  loading ??= new Promise((onload, reject) => {
    const onerror = () => {
      loading = null;
      reject(new Refusal({ detail: "The plots could not be loaded. Reload the page." }));
    };
    const src = document.querySelector("meta[name=plotly]").content;
    document.head.append(el("script", { src, onload, onerror }));
  });
  return loading;
}
