// Results that are typed but not saved. They outlast paging, reloading and signing in again.

const PREFIX = "nextbatch draft ";

export class Drafts {
  #key;
  #entries;

  constructor(scope) {
    this.#key = PREFIX + scope;
    this.#entries = JSON.parse(sessionStorage.getItem(this.#key) ?? "[]");
  }

  /** Each is `{ index, id, target, text }`. */
  get entries() {
    return this.#entries;
  }

  text(index, target) {
    return this.#entries.find((entry) => entry.index === index && entry.target === target)?.text;
  }

  /** An entry without text takes the draft away. */
  set(entry) {
    const others = this.#entries.filter(
      ({ index, target }) => index !== entry.index || target !== entry.target,
    );
    this.#keep(entry.text ? [...others, entry] : others);
  }

  /** Only these go, so what was typed while they were being saved stays. */
  drop(entries) {
    this.#keep(this.#entries.filter((entry) => !entries.includes(entry)));
  }

  #keep(entries) {
    this.#entries = entries;
    if (entries.length) sessionStorage.setItem(this.#key, JSON.stringify(entries));
    else sessionStorage.removeItem(this.#key);
  }
}

addEventListener("beforeunload", (event) => {
  if (Object.keys(sessionStorage).some((key) => key.startsWith(PREFIX))) event.preventDefault();
});
