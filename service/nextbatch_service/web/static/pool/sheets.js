// Sending a filled-in sheet.

import { post } from "../api.js";
import { button, dropZone } from "../parts/forms.js";
import { watch } from "../parts/notices.js";
import { changesNotice } from "./changes.js";

export function sheetDropZone({ path, refresh }) {
  async function sendSheet(file, place, overwrite = false) {
    const job = await watch(
      place,
      "Reading the sheet",
      post(`${path}/sheets`, file, { overwrite }),
    );
    const again = button("Send again, and overwrite", (status) => sendSheet(file, status, true));
    await refresh(changesNotice(job.result, !overwrite && again));
  }
  return dropZone(
    "Drop the filled sheet here, or choose it",
    "Blank results stay pending, and you can send the same sheet again later",
    sendSheet,
  );
}
