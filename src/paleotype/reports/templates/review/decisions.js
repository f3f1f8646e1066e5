// The labels that a person has given. Only these are ever stored or downloaded, never the model's guesses.
//
// A decision is stored under its page's id, with the page's path and checksum. So it can follow a scan
// that was moved, and be shown and downloaded when the report no longer has its page.

const STORE_PREFIX = "paleotype review "; // pages opened from a disk may all share one store
// `stale` marks a decision whose file is known to hold another picture now. Older pages stored the first two.
const STORED_FIELDS = ["label", "withBook", "path", "page", "book", "checksum", "stale"];

const decisionOn = ({ path, page, book, checksum }, label, withBook) => ({ label, withBook, path, page, book, checksum });

function packed(decisions) {
  return JSON.stringify(Array.from(decisions, ([id, decision]) => [id, STORED_FIELDS.map((field) => decision[field])]));
}

function unpacked(text) {
  const named = (values) => Object.fromEntries(STORED_FIELDS.map((field, place) => [field, values[place]]));
  return new Map((JSON.parse(text) ?? []).map(([id, values]) => [id, named(values)]));
}

class Decisions extends EventTarget {
  #key;
  #classes;
  #gone;
  #index;
  #made = new Map(); // page id -> decision
  #stored = null; // that, as it was last read or written
  #history = [];
  saved = true;
  followed = []; // the decisions that were found under another path when the page opened, with their pages

  constructor(report) {
    super();
    this.#key = STORE_PREFIX + report.identity;
    this.#classes = report.classes;
    this.#gone = new Set(report.gone);
    this.#index = new PageIndex(report.pages);
    this.#read();
    if (this.#made.size) this.#followScans();
    addEventListener("storage", (event) => {
      if (event.key !== this.#key) return;
      this.#read(); // another tab has this report open
      this.dispatchEvent(new Event("change"));
    });
  }

  /** The page's label, or undefined. */
  of(page) {
    return this.#index.withId(page.id) && this.#made.get(page.id)?.label;
  }

  isDecidedSingly(page) {
    return this.#made.get(page.id)?.withBook === false;
  }

  get canUndo() {
    return this.#history.length > 0;
  }

  get vocabulary() {
    return new Vocabulary(this.#classes, Array.from(this.#made.values(), ({ label }) => label));
  }

  /**
   * The decisions that no page of the report has, each with its id, by cause:
   * `changed` if its file now holds another picture, `elsewhere` if it is not listed, and else `gone`.
   */
  get strays() {
    const strays = { changed: [], elsewhere: [], gone: [] };
    for (const [id, decision] of this.#made) {
      if (this.#index.withId(id)) continue;
      const [successor] = this.#index.atPath(decision).filter((page) => !this.#made.has(page.id));
      const gone = decision.stale || !decision.path || this.#gone.has(id) || this.#index.isUnreadable(decision);
      strays[successor ? "changed" : gone ? "gone" : "elsewhere"].push({ ...decision, id, successor });
    }
    return strays;
  }

  /** What the table holds for these pages, and for files that the report once listed. */
  rows(pages) {
    return [...pages.filter((page) => this.of(page)).map((page) => this.#made.get(page.id)), ...this.strays.elsewhere];
  }

  /** What other reports in this browser have decided. Firefox keeps them apart, and so has none. */
  get inOtherReports() {
    try {
      const keys = Object.keys(localStorage).filter((key) => key.startsWith(STORE_PREFIX) && key !== this.#key);
      const all = keys.sort().flatMap((key) => [...unpacked(localStorage.getItem(key))]);
      const rows = all.map(([id, row]) => (this.#index.withId(id) ? decisionOn(this.#index.withId(id), row.label, row.withBook) : row));
      return rows.filter((row) => this.#index.withContent(row).length);
    } catch {
      return [];
    }
  }

  decide(pages, label, withBook = false) {
    const spelt = this.vocabulary.spelt(label);
    this.#change(pages.map((page) => [page.id, decisionOn(page, spelt, withBook)]), pages);
    return spelt;
  }

  clear(pages) {
    this.#change(pages.filter((page) => this.#made.has(page.id)).map((page) => [page.id, undefined]), pages);
  }

  /** Gives the decisions on changed scans to the pages that now lie at their paths. */
  keep(changed) {
    const kept = changed.map(({ successor, label, withBook }) => [successor.id, decisionOn(successor, label, withBook)]);
    this.#change(kept, changed.map(({ successor }) => successor));
  }

  discard(strays) {
    this.#change(strays.map(({ id }) => [id, undefined]));
  }

  /** Takes a table's rows. Returns what became of each, with the label that its page had before. */
  load(rows) {
    const { vocabulary } = this;
    const { matched, left } = matchRows(rows, this.#index);
    const outcomes = Array.from(matched, ([page, row]) => {
      const stale = Boolean(row.checksum) && row.checksum !== page.checksum;
      return { page, row, stale, label: vocabulary.spelt(row.label), before: this.of(page) };
    });
    // A row about an earlier scan waits to be kept, unless the present scan has a decision.
    const { taken = [], outdated = [] } = Object.groupBy(outcomes, (each) => (each.stale && each.before ? "outdated" : "taken"));
    const changes = taken.map(({ page, row, stale, label }) => {
      const decision = decisionOn(page, label, row.withBook);
      return stale ? [`${page.id} ${row.checksum}`, { ...decision, checksum: row.checksum, stale }] : [page.id, decision];
    });
    this.#change(changes, taken.map(({ page }) => page));
    return { taken, skipped: [...left, ...outdated.map(({ row }) => row)] };
  }

  /** Returns the id of a page that changes back. */
  undo() {
    const before = this.#history.pop();
    this.#apply(before);
    return before.at(-1)[0];
  }

  /** Whatever is done to `pages` also settles the decisions that were waiting on their changed scans. */
  #change(changes, pages = []) {
    const touched = new Set(pages);
    const settled = this.strays.changed.filter(({ successor }) => touched.has(successor));
    const all = [...settled.map(({ id }) => [id, undefined]), ...changes];
    if (!all.length) return;
    this.#history.push(all.map(([id]) => [id, this.#made.get(id)]));
    this.#apply(all);
  }

  #apply(changes) {
    if (this.saved) this.#read(); // a tab that was asleep has missed what others decided
    for (const [id, decision] of changes) {
      if (decision) this.#made.set(id, decision);
      else this.#made.delete(id);
    }
    try {
      localStorage.setItem(this.#key, (this.#stored = packed(this.#made)));
      this.saved = true;
    } catch {
      this.saved = false; // the store is full, or switched off
    }
    this.dispatchEvent(new Event("change"));
  }

  #read() {
    try {
      const stored = localStorage.getItem(this.#key);
      if (stored !== this.#stored) this.#made = unpacked(stored);
      this.#stored = stored;
    } catch {
      this.saved = false;
    }
  }

  /** Brings the stored decisions up to date with this report's paths and books, and the model's spellings. */
  #followScans() {
    const vocabulary = new Vocabulary(this.#classes);
    const taken = new Set(this.#made.keys());
    const changes = [];
    for (const [id, decision] of this.#made) {
      const listed = this.#index.withId(id);
      const [page] = listed ? [listed] : this.#index.withContent(decision, (copy) => !taken.has(copy.id));
      const label = vocabulary.speltIfValid(decision.label);
      if (page && !listed) {
        taken.add(page.id);
        changes.push([id, undefined]);
        this.followed.push({ decision, page });
      }
      const stale = decision.stale || this.#index.atPath(decision).length > 0;
      changes.push(page ? [page.id, decisionOn(page, label, decision.withBook)] : [id, { ...decision, label, stale }]);
    }
    this.#apply(changes);
  }
}
