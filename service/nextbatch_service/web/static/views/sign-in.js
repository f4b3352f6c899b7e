import { send } from "../api.js";
import { el, hint } from "../dom.js";
import { field, form, submitButton } from "../parts/forms.js";

export function signInView({ notice, refresh }) {
  const token = el("input", {
    type: "password",
    required: true,
    autofocus: true,
    autocomplete: "current-password",
  });
  const signIn = async () => {
    await send("POST", "session", { body: { token: token.value.trim() } });
    await refresh();
  };
  return el(
    "section.card.narrow",
    el("h1", "Sign in"),
    el("p", "nextbatch tells you which candidates to measure next."),
    notice,
    form(signIn, field("Token", token), submitButton("Sign in")),
    hint(
      "Your admin gives you a token. If you started the service yourself, open the link that ",
      el("code", "nextbatch serve"),
      " printed.",
    ),
  );
}
