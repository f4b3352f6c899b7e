// Every row of a pool, by state.

import { post } from "../api.js";
import { card, el } from "../dom.js";
import { downloads } from "../parts/downloads.js";
import { dropZone } from "../parts/forms.js";
import { lines, success, watch } from "../parts/notices.js";
import { STATES } from "../parts/states.js";
import { count } from "../text.js";
import { resultsTable } from "./results.js";

export async function rowsTab(visit) {
  const { pool, path, query, canEdit, refresh } = visit;
  const state = STATES.find((name) => name === query.get("state")) ?? "";
  const filter = (name, total) =>
    el(
      "a",
      { href: `#/pools/${pool.id}/rows?state=${name}`, "aria-current": name === state && "true" },
      `${name || "all"} ${count(total)}`,
    );
  const filters = [
    filter("", pool.rows),
    STATES.map((name) => filter(name, pool.counts[name] ?? 0)),
  ];
  const append = async (file, place) => {
    const { result } = await watch(place, "Appending", post(`${path}/rows`, file));
    await refresh(
      success(el("p", `${count(result.rows, "row")} appended.`), lines(result.warnings)),
    );
  };
  return [
    el(
      "section.card",
      el(
        "div.heading",
        el("nav.filters", { "aria-label": "State" }, filters),
        downloads("Download the pool", `${path}/export`, pool.name),
      ),
      await resultsTable(visit, `${path}/rows`, state),
    ),
    canEdit &&
      card(
        "Append candidates",
        dropZone(
          "Drop more rows here, or choose a file",
          "It needs the same columns as the pool",
          append,
        ),
      ),
  ];
}
