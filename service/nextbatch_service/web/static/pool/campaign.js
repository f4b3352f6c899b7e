// A pool's first tab: what to do next, then whether it is working.

import { get, isOpen } from "../api.js";
import { card, el, fold, hint } from "../dom.js";
import { button } from "../parts/forms.js";
import { later, problem } from "../parts/notices.js";
import { askForm, watchSelection } from "./ask.js";
import { batchCard } from "./batch.js";
import { insights } from "./insights.js";
import { sheetDropZone } from "./sheets.js";

export async function campaignTab(visit) {
  const [latest] = (await get(`${visit.path}/selections`, { limit: 1 }, visit.signal)).items;
  const advice = el("div");
  return [await nextStep(visit, latest, advice), insights(visit, advice)];
}

async function nextStep(visit, latest, advice) {
  const { pool, canEdit } = visit;
  if (latest && isOpen(latest)) return picking(visit, latest);
  const ask = canEdit && pool.counts.available > 0 && (await askForm(visit, latest));
  if (pool.counts.pending) {
    return batchCard(visit, latest, ask && fold("Ask for another batch meanwhile", ask));
  }
  if (!canEdit) {
    return card(
      "Nothing is pending",
      hint(`You can view this pool. To ask for batches, ask ${pool.owner} to make you an editor.`),
    );
  }
  const sheet = fold("Enter results that you already have", sheetDropZone(visit));
  if (ask)
    return card(
      latest ? "Next: ask for another batch" : "Next: ask for a first batch",
      advice,
      ask,
      sheet,
    );
  const link = (tab, text) => el("a", { href: `#/pools/${pool.id}/${tab}` }, text);
  return card(
    "No candidates are left",
    el(
      "p",
      "You can ",
      link("rows", "append more rows"),
      ", or ",
      link("compare", "compare strategies"),
      " on the labeled ones.",
    ),
  );
}

function picking(visit, selection) {
  const finish = (place) =>
    watchSelection(visit, selection, place).catch((error) => {
      visit.signal.throwIfAborted();
      return [problem(error), button("Go on", () => visit.refresh())];
    });
  return card("Your batch is on its way", later(finish));
}
