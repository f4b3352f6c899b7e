// Numbers and times, as people read and type them.

import { Refusal } from "./api.js";

const NUMBER = /^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$/i;
const THOUSANDS = /^[+-]?[1-9]\d{0,2},\d{3}$/;

export function count(amount, noun) {
  const digits = amount.toLocaleString("en");
  if (!noun) return digits;
  return `${digits} ${noun}${amount === 1 ? "" : noun.endsWith("ch") ? "es" : "s"}`;
}

export function rounded(value, digits = 3) {
  return String(Number(value.toPrecision(digits)));
}

/** A table's cell. Ten digits hide the noise of binary fractions and keep what was measured. */
export function cellText(value) {
  if (typeof value !== "number" || Number.isInteger(value)) return String(value ?? "");
  return rounded(value, 10);
}

export function percent(share) {
  return `${Math.round(100 * share)}%`;
}

export function moment(time) {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

/** The number that was typed for `what`, with a decimal point or comma, or null for a blank. */
export function readNumber(typed, what) {
  const text = typed.trim().replaceAll("−", "-");
  if (!text) return null;
  if (THOUSANDS.test(text)) {
    const readings = `${text.replace(",", "")} or ${text.replace(",", ".")}`;
    throw new Refusal({ detail: `${what}: “${text}” could mean ${readings}. Type one of those.` });
  }
  const value = Number(text.replace(",", "."));
  if (NUMBER.test(text) && Number.isFinite(value)) return value;
  throw new Refusal({
    detail: `${what}: “${text}” is not a number. Type one such as 12.5, without a unit.`,
  });
}
