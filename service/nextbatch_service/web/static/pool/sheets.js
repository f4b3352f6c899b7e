// Sending a filled-in sheet.

import { post } from "../api.js";
import { el } from "../dom.js";
import { button, dropZone } from "../parts/forms.js";
import { layoutControls } from "../parts/layout.js";
import { watch } from "../parts/notices.js";
import { changesNotice } from "./changes.js";
import { Drafts } from "./drafts.js";

export function sheetDropZone(visit) {
  const { path, refresh } = visit;
  const layout = layoutControls(() => {});

  async function sendSheet(file, place, overwrite = false) {
    const job = await watch(
      place,
      "Reading the sheet",
      post(`${path}/sheets`, file, { ...layout.query(), overwrite }),
    );
    new Drafts(visit).settle(job.result.changes);
    const again = button("Send again, and overwrite", (status) => sendSheet(file, status, true));
    await refresh(changesNotice(job.result, !overwrite && again));
  }
  const zone = dropZone(
    "Drop the filled sheet here, or choose it",
    "Blank results stay pending, and you can send the same sheet again later",
    sendSheet,
  );
  return el("div", zone, layout.element);
}
