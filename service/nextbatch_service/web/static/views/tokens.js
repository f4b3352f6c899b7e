// A user's own tokens.

import { list, send } from "../api.js";
import { card, el, hint, table } from "../dom.js";
import { button, field, form, numberField, submitButton } from "../parts/forms.js";
import { success } from "../parts/notices.js";
import { makeToken, secretNotice } from "../parts/secrets.js";
import { moment } from "../text.js";

const DAY_SECONDS = 86400;

export async function tokensView({ me, signal, notice, refresh }) {
  const name = el("input", { maxlength: 200, required: true });
  const days = numberField("Days that it lasts", { placeholder: "longest" });
  const make = async () => {
    const lifetime = days.read() && days.read() * DAY_SECONDS;
    await refresh(secretNotice(await makeToken(me, { name: name.value, lifetime })));
  };
  const revoke = (token) => async () => {
    if (!confirm("Revoke this token? Whatever uses it will stop working.")) return;
    await send("DELETE", `v1/tokens/${token.id}`);
    await refresh(success("The token is revoked."));
  };
  const rows = (await list("v1/tokens", signal)).map((token) => [
    token.name || "Unnamed",
    moment(token.created),
    token.expires ? moment(token.expires) : "Never",
    token.pool ? el("a", { href: `#/pools/${token.pool}` }, "One pool") : "All your pools",
    token.id === me.token.id
      ? el("span.hint", "In use here")
      : button("Revoke", revoke(token), "quiet"),
  ]);
  return [
    el("h1", "Tokens"),
    notice,
    card(
      "Your tokens",
      hint(
        "A token signs in another browser, a script or the command line. Scripts use the ",
        el("a", { href: "docs" }, "HTTP API"),
        ".",
      ),
      table("Tokens", ["For", "Made", "Expires", "Opens", "Action"], rows),
    ),
    card(
      "New token",
      form(
        make,
        el("div.fields", field("What it is for", name), days.element, submitButton("Make a token")),
      ),
    ),
  ];
}
