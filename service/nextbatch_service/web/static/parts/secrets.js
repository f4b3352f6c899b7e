// Making a token, and showing it the one time that it can be seen.

import { post } from "../api.js";
import { el } from "../dom.js";
import { moment } from "../text.js";
import { success } from "./notices.js";

const MARGIN_SECONDS = 3600; // The browser's clock may differ from the server's.

/** A token cannot outlive the one that makes it, so by default it lasts about as long as that. */
export function makeToken(me, { lifetime = null, ...request }) {
  const left = me.token.expires && (Date.parse(me.token.expires) - Date.now()) / 1000;
  const longest = left && Math.max(left - MARGIN_SECONDS, left / 2);
  return post("v1/tokens", { ...request, lifetime: lifetime ?? longest });
}

export function secretNotice({ user, token, expires }) {
  const until = expires ? ` It works until ${moment(expires)}.` : "";
  return success(
    el("p", `Copy this token for ${user} now: it is shown only once.${until}`),
    el("code.secret", token),
  );
}
