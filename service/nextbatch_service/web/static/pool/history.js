// Who did what to a pool, newest first.

import { get } from "../api.js";
import { card, el, table } from "../dom.js";
import { paged } from "../parts/paging.js";
import { cellText, moment } from "../text.js";

const PAGE_SIZE = 50;

export async function historyTab({ pool, path, signal }) {
  const { total } = await get(`${path}/history`, { limit: 1 }, signal);
  const load = async (offset) => {
    const limit = Math.min(PAGE_SIZE, total - offset);
    const { items } = await get(
      `${path}/history`,
      { offset: total - offset - limit, limit },
      signal,
    );
    return { items: items.reverse(), total };
  };
  const row = ({ time, user, action, id, target, value, previous, note }) => {
    const values = [previous, value].filter((each) => each !== null).map(cellText);
    const label = [
      pool.targets.length > 1 && target && `${target}: `,
      [...new Set(values)].join(" → "),
    ];
    return [action, id, label, user, moment(time), el("td.hint", note)];
  };
  const draw = ({ items }) =>
    table("History", ["What", "Row", "Value", "Who", "When", "Note"], items.map(row));
  return card("History", await paged(PAGE_SIZE, load, draw));
}
