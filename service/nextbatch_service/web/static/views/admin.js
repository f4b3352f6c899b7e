// What an admin oversees: queues, workers and users.

import { get, list, post } from "../api.js";
import { card, el, fill, hint, table } from "../dom.js";
import { button, checkbox, field, form, submitButton } from "../parts/forms.js";
import { attempt, warnings } from "../parts/notices.js";
import { paged } from "../parts/paging.js";
import { makeToken, secretNotice } from "../parts/secrets.js";
import { count, moment, rounded } from "../text.js";

const PAGE_SIZE = 50;
const REFRESH_MILLISECONDS = 5000;

export async function adminView(visit) {
  const { signal, notice } = visit;
  const live = el("div", queueTables(await list("v1/queues", signal)));
  const update = async () => fill(live, queueTables(await list("v1/queues", signal)));
  const timer = setInterval(() => attempt(live, update), REFRESH_MILLISECONDS);
  signal.addEventListener("abort", () => clearInterval(timer));
  return [el("h1", "Admin"), notice, card("Queues and workers", live), await usersCard(visit)];
}

function queueTables(queues) {
  const idle = queues.filter(({ workers }) => !workers.length);
  const workers = queues.flatMap((queue) => queue.workers);
  return [
    warnings(
      idle.map(
        ({ name }) =>
          `The ${name} queue has no worker. Start one: nextbatch worker --queue ${name}`,
      ),
    ),
    table(
      "Queues",
      ["Queue", "Running", "Waiting for a worker", "Waiting for their turn"],
      queues.map(({ name, running, sent, waiting }) => [
        name,
        count(running),
        count(sent),
        count(waiting),
      ]),
    ),
    workers.length > 0 &&
      table(
        "Workers",
        ["Worker", "Queue", "Busy slots", "Last seen"],
        workers.map(({ name, queue, running, slots, seen }) => [
          name,
          queue,
          `${running} of ${slots}`,
          moment(seen),
        ]),
      ),
  ];
}

async function usersCard({ me, signal, refresh }) {
  const name = el("input", { required: true, autocapitalize: "none" });
  const admin = checkbox("Admin");
  const add = async () => {
    const token = await post("v1/users", { name: name.value.trim(), admin: admin.control.checked });
    await refresh(secretNotice(token));
  };
  const row = (user) => [
    user.name,
    user.admin ? "Admin" : "User",
    `${rounded(user.stored_bytes / 1e6, 2)} MB`,
    count(user.open_jobs),
    button(
      "New token",
      async () => refresh(secretNotice(await makeToken(me, { user: user.name }))),
      "quiet",
    ),
  ];
  const users = await paged(
    PAGE_SIZE,
    (offset) => get("v1/users", { offset, limit: PAGE_SIZE }, signal),
    ({ items }) =>
      table("Users", ["Name", "Role", "Stored", "Open jobs", "Action"], items.map(row)),
  );
  return card(
    "Users",
    users,
    form(add, el("div.fields", field("New user's name", name), admin, submitButton("Add user"))),
    hint("You get the new user's token, to pass on to them."),
  );
}
