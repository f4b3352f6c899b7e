// All that can happen to one row, besides getting a label.

import { post } from "../api.js";
import { el, hint } from "../dom.js";
import { button, field, form, numberField, openDialog, submitButton } from "../parts/forms.js";
import { cellText } from "../text.js";
import { changesNotice } from "./changes.js";
import { Drafts } from "./drafts.js";

export function openRowDialog(visit, row) {
  const { path, signal, refresh } = visit;
  const change = async (route, body) => {
    const changes = await post(`${path}/${route}`, body);
    // Saved with the next results, a draft would turn the row back into a labeled one.
    if (["rows/fail", "rows/exclude"].includes(route)) new Drafts(visit).dropRow(row.index);
    await refresh(changesNotice(changes));
  };
  const contents = { labeled, failed: setAside, excluded: setAside }[row.state] ?? open;
  openDialog(`Row ${row.id} is ${row.state}`, signal, contents(row, change));
}

function open({ index, state }, change) {
  const reason = el("input", { maxlength: 2000 });
  const mark = (action) => () =>
    change(`rows/${action}`, { indices: [index], reason: reason.value || null });
  return form(
    mark("fail"),
    hint(
      "A failed row could not be measured, and later batches steer away from rows like it. An excluded row is just left out.",
    ),
    field("Reason, if you like", reason),
    el(
      "div.actions",
      submitButton("Mark as failed"),
      button("Exclude", mark("exclude")),
      state === "pending" && button("Release", mark("release")),
    ),
  );
}

function setAside({ index, reason }, change) {
  return [
    reason && el("p", reason),
    hint("It is in no batch until you reinstate it."),
    button("Reinstate", () => change("rows/reinstate", { indices: [index] }), "primary"),
  ];
}

function labeled({ index, labels }, change) {
  const sections = Object.entries(labels).map(([target, { measurements }]) => {
    const replicate = numberField("A further measurement", { required: true });
    const add = () =>
      change("labels", { mode: "replicate", labels: [{ index, target, value: replicate.read() }] });
    const retract = (value) =>
      button(`Retract ${cellText(value)}`, () =>
        change("labels/retract", { indices: [index], target, value }),
      );
    return [
      el("h3", target),
      form(add, el("div.fields", replicate.element, submitButton("Add replicate"))),
      el("div.actions", measurements.map(retract)),
    ];
  });
  return [
    hint("To correct a label, type over it in the table. The history keeps every value."),
    sections,
  ];
}
