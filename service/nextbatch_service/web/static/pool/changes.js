// Words for what has happened to a pool's rows.

import { el } from "../dom.js";
import { lines, success } from "../parts/notices.js";
import { count } from "../text.js";

const MOST_CORRECTIONS = 20;
const OUTCOMES = {
  label: ["result", "saved"],
  correct: ["result", "corrected"],
  replicate: ["replicate", "added"],
  retract: ["result", "retracted"],
  fail: ["row", "marked as failed"],
  exclude: ["row", "excluded"],
  reinstate: ["row", "reinstated"],
  release: ["row", "released"],
};

/** `override` is a control that stores the conflicting cells after all. */
export function changesNotice({ changes, unchanged, conflicts, warnings }, override = null) {
  const sentences = Object.entries(OUTCOMES).flatMap(([action, [noun, verb]]) => {
    const { length } = changes.filter((event) => event.action === action);
    return length ? [`${count(length, noun)} ${verb}.`] : [];
  });
  if (!changes.length) sentences.push("Nothing changed.");
  if (unchanged && !changes.some(({ action }) => action === "release"))
    sentences.push(`${count(unchanged)} already stored.`);
  if (conflicts.length) sentences.push(`${count(conflicts.length)} left out:`);
  const corrections = changes
    .filter(({ action }) => action === "correct")
    .slice(0, MOST_CORRECTIONS)
    .map(({ id, target, previous, value }) => `${target} of ${id}: ${previous} → ${value}`);
  const notice = success(
    el("p", sentences.join(" ")),
    lines(conflicts.map(({ detail }) => detail)),
    lines(warnings),
    conflicts.length > 0 && override,
    lines(corrections),
  );
  if (conflicts.length || warnings.length || !(changes.length + unchanged))
    notice.classList.replace("good", "warning");
  return notice;
}
