// Corrections to where the table lies in a file.

import { el, fold } from "../dom.js";
import { field, select } from "./forms.js";

const FOUND = ["", "As found"];

export function layoutControls(onchange, ...more) {
  const controls = {
    sheet: el("input", { onchange }),
    header: el("input.short", { type: "number", min: 0, onchange }),
    separator: select(
      [FOUND, [",", "Comma"], [";", "Semicolon"], ["\t", "Tab"], [" ", "Spaces"], ["|", "Bar"]],
      "",
      { onchange },
    ),
    decimal: select([FOUND, [".", "Point: 1.5"], [",", "Comma: 1,5"]], "", { onchange }),
    day_first: select([FOUND, ["true", "Day first"], ["false", "Month first"]], "", { onchange }),
  };
  const fields = el(
    "div.fields",
    field("Sheet", controls.sheet),
    field("Line of the column names", controls.header, "0 if there are none"),
    field("Separator", controls.separator),
    field("Decimal mark", controls.decimal),
    field("Dates", controls.day_first),
  );
  return {
    element: fold("Read the file differently", fields, more),
    query: () =>
      Object.fromEntries(Object.entries(controls).map(([name, { value }]) => [name, value])),
    showFound(layout) {
      controls.sheet.placeholder = layout.sheet ?? "";
      controls.header.placeholder = layout.header ?? "";
    },
  };
}
