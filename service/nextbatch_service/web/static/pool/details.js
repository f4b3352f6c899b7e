// How a pool was read, and deleting it.

import { send } from "../api.js";
import { card, el, hint, table } from "../dom.js";
import { button } from "../parts/forms.js";
import { warnings } from "../parts/notices.js";
import { count, moment } from "../text.js";
import { roleText } from "../views/import-roles.js";
import { Drafts } from "./drafts.js";

export function detailsTab(visit) {
  const { pool } = visit;
  const rows = pool.columns.map(({ name, role, reason, blanks }) => [
    el("th.wrap", { scope: "row" }, name),
    roleText(role),
    el("td.hint", reason),
    el("td.number", count(blanks)),
  ]);
  return [
    card(
      "Columns",
      hint(
        `Imported by ${pool.owner}, ${moment(pool.created)}. Scripts know this pool as `,
        el("code", pool.id),
        ".",
      ),
      warnings(pool.warnings),
      table("Columns", ["Column", "Role", "Why", el("th.number", "Blanks at import")], rows),
    ),
    pool.access === "owner" &&
      card(
        "Delete",
        hint(
          "Its labels and history go with it, for everyone. Download the pool under Rows first.",
        ),
        deleteButton(visit),
      ),
  ];
}

export function deleteButton(visit) {
  const { pool, path } = visit;
  const remove = async () => {
    const labeled = count(pool.counts.labeled ?? 0, "labeled row");
    if (!confirm(`Delete “${pool.name}” with its ${labeled}? This cannot be undone.`)) return;
    await send("DELETE", path);
    new Drafts(visit).clear();
    location.hash = "#/";
  };
  return button("Delete the pool", remove, "danger");
}
