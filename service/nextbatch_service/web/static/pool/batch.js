// A batch that is being measured.

import { get, post } from "../api.js";
import { card, el, fold, hint } from "../dom.js";
import { downloads } from "../parts/downloads.js";
import { button } from "../parts/forms.js";
import { warnings } from "../parts/notices.js";
import { cellText, count, moment } from "../text.js";
import { changesNotice } from "./changes.js";
import { resultsTable } from "./results.js";
import { sheetDropZone } from "./sheets.js";

const SAMPLED_ROWS = 100;
const MOST_BATCHES = 8;

/** Shows the batch that the address names, or else the newest with pending rows. */
export async function batchCard(visit, latest, askAnother) {
  const { pool, query, canEdit, refresh } = visit;
  const batches = await openBatches(visit, latest);
  if (!batches.length) return card("Nothing is pending", askAnother);
  const batch = batches.find(({ id }) => id === query.get("batch")) ?? batches[0];
  const path = `v1/selections/${batch.id}`;
  const facts = [
    `${count(batch.indices.length, "row")} picked by ${batch.strategy}`,
    `asked by ${batch.user}, ${moment(batch.created)}`,
    batch.cost !== null && `cost ${cellText(batch.cost)}`,
    batch.expires && `reserved until ${moment(batch.expires)}`,
  ];
  const others = batches
    .filter((other) => other !== batch)
    .map(({ id, round }) => [
      " ",
      el("a", { href: `#/pools/${pool.id}/?batch=${id}` }, `batch ${round}`),
    ]);
  const release = async () => refresh(changesNotice(await post(`${path}/release`)));

  return el(
    "section.card",
    el(
      "div.heading",
      el(
        "div",
        el("h2", `Next: measure batch ${batch.round}`),
        hint(facts.filter(Boolean).join(" · ")),
      ),
      downloads("Download the sheet", `${path}/export`, `${pool.name} batch ${batch.round}`),
    ),
    others.length > 0 && hint("Also pending:", others),
    warnings(batch.warnings),
    await resultsTable(visit, `${path}/rows`),
    canEdit && [
      sheetDropZone(visit),
      askAnother,
      fold(
        "Give up on this batch",
        hint("Its pending rows become available again. Saved results stay."),
        button("Release the pending rows", release),
      ),
    ],
  );
}

/** The batches of a sample of the pending rows. A sample may miss the latest, so that is added. */
async function openBatches({ path, signal }, latest) {
  const { items, total } = await get(
    `${path}/rows`,
    { state: "pending", limit: SAMPLED_ROWS },
    signal,
  );
  const missed = total > items.length && latest?.status === "done" ? [latest.id] : [];
  const ids = [...new Set([...missed, ...items.map((row) => row.selection)])].slice(
    0,
    MOST_BATCHES,
  );
  const batches = await Promise.all(ids.map((id) => get(`v1/selections/${id}`, {}, signal)));
  return batches.sort((one, other) => other.round - one.round);
}
