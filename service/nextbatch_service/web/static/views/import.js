// From a file to a pool: see how it is read, correct that, import.

import { post, send } from "../api.js";
import { card, el, fill, hint } from "../dom.js";
import { dropZone, field, form, submitButton } from "../parts/forms.js";
import { attempt, warnings, watch } from "../parts/notices.js";
import { count } from "../text.js";
import { layoutControls } from "../parts/layout.js";
import { Roles } from "./import-roles.js";

// Each inspection sends the whole file, so corrections to a larger one are checked at import.
const REINSPECTED_BYTES = 20 * 2 ** 20;

const FILE_FAULTS = [400, 413, 422];

let dropped = null;

export function poolDropZone(title = "Drop a table of candidates here, or choose a file") {
  return dropZone(title, "Excel, CSV or other delimited text, Parquet or JSON", (file) => {
    dropped = file;
    if (location.hash === "#/import") dispatchEvent(new Event("hashchange"));
    else location.hash = "#/import";
  });
}

export function importView({ signal }) {
  return [el("h1", "New pool"), dropped ? review(dropped, signal) : poolDropZone()];
}

function review(file, signal) {
  const [status, question, columns] = [el("div.status"), el("div.field"), el("div.stack")];
  const submit = submitButton("Import");
  const name = el("input", { value: file.name.replace(/(.)\.\w+(\.gz)?$/, "$1"), maxlength: 200 });
  const roles = new Roles(() => (isBaseline && file.size > REINSPECTED_BYTES ? draw() : inspect()));
  const layout = layoutControls(inspect, roles.byName());
  const query = () => ({ ...layout.query(), ...roles.query() });
  const reading = form(
    create,
    el("div.fields", question, field("Name of the pool", name)),
    columns,
    el("div.actions", submit, el("a", { href: "#/" }, "Cancel")),
  );
  reading.hidden = true;
  let inspection = null;
  let isBaseline = false; // Whether the inspection shows the roles as found, with none given.
  let superseded = new AbortController();

  function inspect() {
    superseded.abort();
    superseded = new AbortController();
    const either = AbortSignal.any([signal, superseded.signal]);
    return attempt(status, async () => {
      const hasRoles = Object.keys(roles.query()).length > 0;
      isBaseline = false;
      const job = post("v1/inspections", file, query(), either);
      try {
        inspection = (await watch(status, "Reading the file", job, either)).result;
      } catch (error) {
        if (!either.aborted) layout.element.open = true;
        throw error;
      }
      isBaseline = !hasRoles;
      layout.showFound(inspection.layout);
      if (roles.guessTarget(inspection)) roles.changed();
      draw();
    });
  }

  function draw() {
    fill(question, roles.targetQuestion(inspection));
    fill(columns, warnings(inspection.warnings), roles.table(inspection));
    fill(submit, `Import ${count(inspection.rows, "row")}`);
    reading.hidden = false;
  }

  async function create(place) {
    const created = post("v1/pools", file, { name: name.value.trim(), ...query() });
    try {
      const pool = await watch(place, "Importing", created, signal);
      dropped = null;
      location.hash = `#/pools/${pool.id}`;
    } catch (error) {
      // The form is still here to be corrected, so a failed pool would only litter the list.
      if (FILE_FAULTS.includes(error.status))
        await send("DELETE", `v1/pools/${(await created).id}`);
      throw error;
    }
  }

  inspect();
  return [
    card(
      file.name,
      hint("Check how each column was read. Roles cannot change after the import."),
      status,
      reading,
      layout.element,
    ),
    poolDropZone("Drop a corrected or different file here, or choose one"),
  ];
}
