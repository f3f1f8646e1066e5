// Notices above the list: what became of decisions when the report was rebuilt, or a table was loaded.

const MOST_LISTED = 200;
const UNSAVED = "This browser is not keeping your decisions. Download the table before you leave, and load it next time.";

const button = (onclick, ...words) => element("button", { type: "button", onclick }, ...words);
const rowName = ({ path, page }) => (path ?? "an unknown page") + (page > 1 ? `, page ${page}` : "");
const labelled = (row) => [isolated(rowName(row)), ": ", isolated(row.label)];

/** A sentence, the entries that it is about, and what can be done. `entry` makes the words of one. */
function notice(id, sentence, items, entry, ...buttons) {
  const entries = items.slice(0, MOST_LISTED).map((item) => element("li", {}, ...entry(item)));
  if (items.length > MOST_LISTED) entries.push(element("li", {}, `and ${items.length - MOST_LISTED} more`));
  const list = element("details", {}, element("summary", {}, "Which"), element("ul", {}, ...entries));
  return element("div", { id, className: "notes notice" }, element("p", { className: "row" }, sentence, ...buttons), items.length ? list : null);
}

class Notices {
  constructor(review) {
    this.review = review;
    this.decisions = review.decisions;
    // Only a fresh report is offered them, or a decision that was cleared would be offered again.
    this.offered = review.pages.some((page) => this.decisions.of(page)) ? [] : this.decisions.inOtherReports;
    const { followed } = this.decisions;
    if (followed.length) {
      const sentence = `Kept ${counted(followed.length, "decision")} on scans that were moved or renamed.`;
      this.#news("followed", sentence, followed, ({ decision, page }) => [isolated(rowName(decision)), " → ", isolated(pageName(page))]);
    }
  }

  /** These stay for as long as they are true. */
  refresh() {
    const { decisions, offered } = this;
    const { changed, elsewhere, gone } = decisions.strays;
    const about = (rows) => counted(rows.length, "decision");
    const discard = (strays) => button(() => this.review.discard(strays), "Discard");
    const take = () => {
      this.offered = [];
      this.review.load(offered);
    };
    const notices = [
      ["offered", offered, `Other reports in this browser have ${about(offered)} on these scans.`, button(take, "Take them")],
      ["changed", changed, `${about(changed)} on scans that have changed since: not in the table until you keep them.`,
        button(() => decisions.keep(changed), "Keep"), discard(changed)],
      ["elsewhere", elsewhere, `${about(elsewhere)} on scans that this report no longer lists: still in the table.`, discard(elsewhere)],
      ["gone", gone, `${about(gone)} on scans that cannot be found or read: not in the table, but kept in case they come back.`, discard(gone)],
    ].filter(([, rows]) => rows.length);
    byId("strays").replaceChildren(...notices.map(([id, rows, sentence, ...buttons]) => notice(id, sentence, rows, labelled, ...buttons)));
    Object.assign(byId("trouble"), { hidden: decisions.saved, textContent: UNSAVED });
  }

  /** Says what loading a table changed, and returns that sentence. */
  loaded({ taken, skipped }) {
    const kindOf = ({ stale, before, label }) => (stale ? "waiting" : !before ? "new" : before === label ? "same" : "changed");
    const kinds = Object.groupBy(taken, kindOf);
    const names = { new: "new", changed: "changed", same: "as before", waiting: "waiting, as the scan has changed" };
    const counts = Object.keys(names).filter((kind) => kinds[kind]).map((kind) => `${kinds[kind].length} ${names[kind]}`);
    const moved = taken.filter(({ page, row }) => page.path !== row.path);
    const sentence = [
      `Loaded ${counted(taken.length, "decision")}${counts.length ? `: ${counts.join(", ")}` : ""}.`,
      moved.length ? ` Found ${moved.length} under another path.` : "",
      skipped.length ? ` Skipped ${counted(skipped.length, "row")} that no single readable scan here fits.` : "",
    ].join("");
    const entries = [
      ...(kinds.changed ?? []).map(({ page, before, label }) => [isolated(pageName(page)), ": ", isolated(before), " → ", isolated(label)]),
      ...skipped.map((row) => ["Skipped ", ...labelled(row)]),
      ...moved.map(({ page, row }) => [isolated(rowName(row)), " → ", isolated(pageName(page))]),
    ];
    this.#news("loaded", sentence, entries, (words) => words);
    return sentence;
  }

  #news(...content) {
    byId("news").replaceChildren(notice(...content, button(() => byId("news").replaceChildren(), "OK")));
  }
}
