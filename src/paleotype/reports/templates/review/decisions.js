// The labels that a person has given. Only these are ever stored or downloaded, never the model's guesses.

/** As the table's reader will have it. */
const tidied = (label) => label.replace(/[\0\ufeff\u200b]/g, "").replace(/[\s\p{Cc}]+/gu, " ").trim().normalize("NFC");

const folded = (text) => tidied(text).toLowerCase().toUpperCase();

/** The same for labels that training would refuse to tell apart. Alone, `a` and `A` are two glyphs. */
const spelling = (label) => ([...tidied(label)].length === 1 ? tidied(label) : folded(label));

class Decisions extends EventTarget {
  #key;
  #classes;
  #made = new Map(); // page id -> [label, whether it came with the whole book]
  #stored = null; // that, as it was last read or written
  #history = [];
  saved = true;

  constructor(report) {
    super();
    // Pages opened from a disk may all share one store.
    this.#key = `paleotype review ${report.identity}`;
    this.#classes = report.classes;
    this.#read();
    addEventListener("storage", (event) => {
      if (event.key !== this.#key) return;
      this.#read(); // another tab has this report open
      this.dispatchEvent(new Event("change"));
    });
  }

  of(page) {
    return this.#made.get(page.id)?.[0];
  }

  get canUndo() {
    return this.#history.length > 0;
  }

  get labels() {
    return [...new Set([...this.#classes, ...Array.from(this.#made.values(), ([label]) => label)])];
  }

  /** Takes pairs of a page and its label. */
  decide(pairs, withBook = false) {
    const spellings = new Map(this.labels.map((label) => [spelling(label), label]));
    const spelt = (label) => {
      const key = spelling(label);
      if (!spellings.has(key)) spellings.set(key, tidied(label));
      return spellings.get(key);
    };
    this.#change(pairs.map(([page, label]) => [page.id, [spelt(label), withBook]]));
  }

  /** Leaves out pages with no writing and those that were decided singly, unless it is the one in view. */
  decideBook(pages, label, inView) {
    const open = (page) => page.label !== null && this.#made.get(page.id)?.[1] !== false;
    this.decide(pages.filter((page) => page === inView || open(page)).map((page) => [page, label]), true);
  }

  clear(pages) {
    this.#change(pages.filter((page) => this.#made.has(page.id)).map((page) => [page.id, undefined]));
  }

  /** Returns the id of the first page that changes back. */
  undo() {
    const before = this.#history.pop();
    this.#apply(before);
    return before[0][0];
  }

  #change(changes) {
    if (!changes.length) return;
    this.#history.push(changes.map(([id]) => [id, this.#made.get(id)]));
    this.#apply(changes);
  }

  #apply(changes) {
    if (this.saved) this.#read(); // a tab that was asleep has missed what others decided
    for (const [id, decision] of changes) {
      if (decision) this.#made.set(id, decision);
      else this.#made.delete(id);
    }
    try {
      this.#stored = JSON.stringify([...this.#made]);
      localStorage.setItem(this.#key, this.#stored);
      this.saved = true;
    } catch {
      this.saved = false; // the store is full, or switched off
    }
    this.dispatchEvent(new Event("change"));
  }

  #read() {
    try {
      const stored = localStorage.getItem(this.#key);
      if (stored !== this.#stored) this.#made = new Map(JSON.parse(stored));
      this.#stored = stored;
    } catch {
      this.saved = false;
    }
  }
}
