// A table of rows, into which results are typed and in which they are corrected.

import { get, post, Refusal } from "../api.js";
import { el, fill, hint, table } from "../dom.js";
import { button, form, submitButton } from "../parts/forms.js";
import { paged } from "../parts/paging.js";
import { stateTag } from "../parts/states.js";
import { cellText, count, readNumber } from "../text.js";
import { changesNotice } from "./changes.js";
import { Drafts } from "./drafts.js";
import { openRowDialog } from "./row-dialog.js";

const PAGE_SIZE = 25;
const MOST_COLUMNS = 40;
const MOST_NAMED = 5;

const offsets = new Map(); // So that saving does not turn a table back to its first page.

/** `source` is a list of rows in the API, and `state` a filter on it. */
export async function resultsTable(visit, source, state = null) {
  const { path, canEdit, signal, refresh } = visit;
  const drafts = new Drafts(visit);
  const load = (offset) => {
    offsets.set(source + state, offset);
    return get(source, { state, offset, limit: PAGE_SIZE }, signal);
  };
  const rows = await paged(
    PAGE_SIZE,
    load,
    ({ items }) => draw(visit, items, drafts),
    offsets.get(source + state),
  );
  if (!canEdit) return rows;

  const save = async () => {
    const { entries } = drafts;
    const labels = toLabels(entries);
    const unseen = [];
    for (const entry of entries) unseen.push(...(await unseenLoss(path, entry)));
    if (unseen.length && !confirm([...unseen, "Replace with what you typed?"].join("\n"))) return;
    const changes = await post(`${path}/labels`, { labels });
    drafts.settle(entries);
    await refresh(changesNotice(changes));
  };
  const unsaved = el("div.actions");
  const showUnsaved = () => fill(unsaved, unsavedNote(drafts, refresh));
  const element = form(save, rows, el("div.actions", submitButton("Save results"), unsaved));
  element.addEventListener("input", showUnsaved);
  element.addEventListener("keydown", moveOnEnter);
  showUnsaved();
  return element;
}

/** What saving a draft would replace, beyond the one value that it was typed over. */
async function unseenLoss(path, { index, id, target, seen }) {
  const [row] = (await get(`${path}/rows`, { offset: index, limit: 1 })).items;
  const label = row.labels[target];
  if (label?.measurements.length > 1)
    return [`${target} of ${id} is the mean of ${label.measurements.length} measurements.`];
  const stored = cellText(label?.value);
  return label && stored !== seen ? [`${target} of ${id} has since been given as ${stored}.`] : [];
}

/** It names the rows, since some may be on another page or in another batch. */
function unsavedNote(drafts, refresh) {
  const ids = [...new Set(drafts.entries.map(({ id }) => id))];
  const named = ids.length > MOST_NAMED ? [...ids.slice(0, MOST_NAMED), "…"] : ids;
  const discard = () => {
    if (!confirm("Discard the results that are not saved?")) return;
    drafts.clear();
    refresh();
  };
  const text = `Not saved yet: ${count(ids.length, "row")} (${named.join(", ")})`;
  return ids.length > 0 && [el("span.hint", text), button("Discard", discard, "quiet")];
}

function draw(visit, rows, drafts) {
  const { pool, canEdit } = visit;
  if (!rows.length) return el("p.empty", "No row is in this state. Choose another.");
  const described = pool.columns.filter(({ role }) => !["id", "target"].includes(role));
  const shown = described.slice(0, MOST_COLUMNS);
  const kind = ({ role }) => (["number", "cost"].includes(role) ? "number" : "text");
  const headings = [
    el("th.id", pool.id_column ?? "Index"),
    ...pool.targets.map((target) => el("th.target", el("span.name", target))),
    "State",
    ...shown.map((column) => el(`th.${kind(column)}`, el("span.name", column.name))),
  ];
  const cells = (row) => [
    el("th.id", { scope: "row" }, el("span.name", row.id)),
    ...pool.targets.map((target) => [
      canEdit ? entryBox(row, target, drafts) : cellText(row.labels[target]?.value),
      row.labels[target]?.measurements?.length > 1 &&
        el("small", ` mean of ${row.labels[target].measurements.length}`),
    ]),
    el(
      "div.row-state",
      stateTag(row.state),
      canEdit && rowButton(visit, row),
      row.reason && el("small", row.reason),
    ),
    ...shown.map((column) => el(`td.${kind(column)}`, cellText(row.values[column.name]))),
  ];
  const hidden = described.length - shown.length;
  return [
    table("Rows", headings, rows.map(cells)),
    hidden > 0 && hint(`Downloads have ${count(hidden, "more column")}.`),
  ];
}

function entryBox({ index, id, labels }, target, drafts) {
  const stored = cellText(labels[target]?.value);
  const input = el("input.entry", {
    value: drafts.text(index, target) ?? stored,
    placeholder: stored, // Clearing the box retracts nothing, so the label stays in sight.
    "aria-label": `${target} of ${id}`,
    enterkeyhint: "next",
    oninput() {
      const text = input.value === stored ? "" : input.value.trim();
      drafts.set({ index, id, target, text, seen: stored });
      mark();
    },
  });
  const mark = () => {
    const text = drafts.text(index, target);
    input.classList.toggle("changed", text !== undefined);
    input.ariaInvalid = String(text !== undefined && faultIn({ id, text }) !== null);
  };
  mark();
  return input;
}

function rowButton(visit, row) {
  const text = row.state === "pending" ? "Failed?" : "Change";
  const attributes = {
    type: "button",
    "aria-label": `${text} Row ${row.id}`,
    onclick: () => openRowDialog(visit, row),
  };
  return el("button.quiet", attributes, text);
}

function toLabels(entries) {
  if (!entries.length)
    throw new Refusal({ detail: "Type at least one result into the table first." });
  const errors = entries.map(faultIn).filter(Boolean);
  if (errors.length)
    throw new Refusal({ detail: "Nothing was saved. What you typed is still here.", errors });
  return entries.map(({ index, id, target, text }) => ({
    index,
    target,
    value: readNumber(text, id),
  }));
}

function faultIn({ id, text }) {
  try {
    readNumber(text, `Row ${id}`);
    return null;
  } catch (error) {
    return error.message;
  }
}

/** As in a spreadsheet. After the last box comes the button that saves. */
function moveOnEnter(event) {
  if (event.key !== "Enter" || !event.target.matches(".entry")) return;
  event.preventDefault();
  const stops = [...event.currentTarget.querySelectorAll(".entry, [type=submit]")];
  stops[stops.indexOf(event.target) + 1].focus();
}
