// The roles that the user gives to a file's columns, and the controls for them.

import { el, fill, table } from "../dom.js";
import { button, field, form, select } from "../parts/forms.js";
import { cellText, count } from "../text.js";

const ROLES = {
  number: { text: "Feature: number", parameter: "number" },
  category: { text: "Feature: category", parameter: "category" },
  date: { text: "Feature: date", parameter: "date" },
  target: { text: "Target: your results", parameter: "target" },
  id: { text: "Id: names the row", parameter: "id_column", isSingle: true },
  cost: { text: "Cost of measuring", parameter: "cost_column", isSingle: true },
  ignored: { text: "Ignored", parameter: "ignore" },
};
const CHOICES = Object.entries(ROLES).map(([role, { text }]) => [role, text]);

export function roleText(role) {
  return ROLES[role].text;
}

export class Roles {
  #given = new Map();
  #isAnswered = false;
  #guessed = null;
  #undo = el("div.actions");

  constructor(onchange) {
    this.changed = () => {
      fill(
        this.#undo,
        this.#given.size > 0 && button("Clear the roles that I set", () => this.#clear(), "quiet"),
      );
      onchange();
    };
  }

  query() {
    const query = {};
    for (const [name, role] of this.#given) (query[ROLES[role].parameter] ??= []).push(name);
    return query;
  }

  /** Results are what is mostly blank. If just one column is, it is offered as the target. */
  guessTarget({ columns, rows }) {
    if (this.#isAnswered || this.#given.size) return false;
    const sparse = columns.filter(
      ({ role, blanks }) => ["number", "ignored"].includes(role) && 2 * blanks > rows,
    );
    const numeric = sparse.filter(({ role, blanks }) => role === "number" || blanks === rows);
    if (numeric.length !== 1) return false;
    this.#give(numeric[0].name, "target");
    this.#guessed = numeric[0].name;
    return true;
  }

  /** It must be answered: results that were read as a feature would spoil every batch unseen. */
  targetQuestion(inspection) {
    const columns = this.#fileColumns(inspection);
    const target = columns.findIndex((column) => this.#roleOf(column) === "target");
    const choices = [
      ["", "Choose a column"],
      ["none", "None yet: add an empty one"],
      ...columns.map(({ name }, position) => [String(position), name]),
    ];
    const onchange = ({ target: { value } }) => {
      this.#takeFromAll("target");
      if (columns[value]) this.#give(columns[value].name, "target");
      this.#isAnswered = value !== "";
      this.changed();
    };
    const chosen = target >= 0 ? String(target) : this.#isAnswered ? "none" : "";
    const control = select(choices, chosen, { name: "target", required: true, onchange });
    return field(
      "Which column holds your results?",
      control,
      "Rows where it is blank are the candidates. For several targets, set their roles below.",
    );
  }

  table(inspection) {
    const rows = this.#fileColumns(inspection).map((column) => {
      const position = inspection.columns.indexOf(column);
      const onchange = ({ target: { value } }) => {
        this.#give(column.name, value);
        this.changed();
      };
      const attributes = {
        name: `role-${position}`,
        "aria-label": `Role of ${column.name}`,
        onchange,
      };
      return [
        el("th.wrap", { scope: "row" }, column.name),
        select(CHOICES, this.#roleOf(column), attributes),
        el("td.hint", this.#reasonFor(column)),
        el("td.number", count(column.blanks)),
        el("td.hint", inspection.preview.map((row) => cellText(row[position]) || "–").join(" · ")),
      ];
    });
    return table(
      "Columns",
      ["Column", "Role", "Why", el("th.number", "Blanks"), "First values"],
      rows,
    );
  }

  /** For a file that cannot be read at all until one of its columns has another role. */
  byName() {
    const name = el("input", { required: true });
    const role = select(CHOICES, "ignored");
    const give = () => {
      this.#give(name.value, role.value);
      this.changed();
    };
    const apply = el("button", { type: "submit" }, "Set the role");
    return [
      form(give, el("div.fields", field("A column's name", name), field("Its role", role), apply)),
      this.#undo,
    ];
  }

  #give(name, role) {
    if (ROLES[role].isSingle) this.#takeFromAll(role);
    this.#given.set(name, role);
  }

  #takeFromAll(role) {
    for (const [name, given] of this.#given) if (given === role) this.#given.delete(name);
  }

  #clear() {
    this.#given.clear();
    this.changed();
  }

  #reasonFor({ name, reason }) {
    if (!this.#given.has(name)) return reason;
    return name === this.#guessed && this.#given.get(name) === "target"
      ? "mostly blank"
      : "your choice";
  }

  #roleOf(column) {
    return this.#given.get(column.name) ?? column.role;
  }

  /** Without the empty target that the service adds when none is named. */
  #fileColumns({ columns, rows }) {
    return columns.filter(
      ({ name, role, blanks }) => role !== "target" || blanks < rows || this.#given.has(name),
    );
  }
}
