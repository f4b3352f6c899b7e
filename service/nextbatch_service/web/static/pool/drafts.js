// A pool's results that are typed but not saved. They outlast reloading and signing in again.

const PREFIX = "nextbatch draft ";

export class Drafts {
  #key;

  constructor({ me, pool }) {
    this.#key = `${PREFIX}${me.name} ${pool.id}`;
  }

  /** Each is `{ index, id, target, text, seen }`, where `seen` is the label it was typed over. */
  get entries() {
    return JSON.parse(sessionStorage.getItem(this.#key) ?? "[]");
  }

  text(index, target) {
    return this.entries.find((entry) => isSameCell(entry, { index, target }))?.text;
  }

  /** An entry without text takes the draft away. */
  set(entry) {
    const others = this.entries.filter((other) => !isSameCell(entry, other));
    this.#keep(entry.text ? [...others, entry] : others);
  }

  /** Drop the drafts that are now stored. One that was typed over in the meantime stays. */
  settle(saved) {
    this.#keep(
      this.entries.filter(
        (entry) =>
          !saved.some(
            (other) => isSameCell(entry, other) && (other.text ?? entry.text) === entry.text,
          ),
      ),
    );
  }

  dropRow(index) {
    this.#keep(this.entries.filter((entry) => entry.index !== index));
  }

  clear() {
    this.#keep([]);
  }

  #keep(entries) {
    if (entries.length) sessionStorage.setItem(this.#key, JSON.stringify(entries));
    else sessionStorage.removeItem(this.#key);
  }
}

function isSameCell(one, other) {
  return one.index === other.index && one.target === other.target;
}

addEventListener("beforeunload", (event) => {
  if (Object.keys(sessionStorage).some((key) => key.startsWith(PREFIX))) event.preventDefault();
});
