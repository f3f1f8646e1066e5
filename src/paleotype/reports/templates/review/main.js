// The review: what each button and key does.

const SHOWING = {
  all: () => true,
  undecided: (page, label) => label === undefined,
  decided: (page, label) => label !== undefined,
  corrected: (page, label) => label !== undefined && label !== page.label,
};
const UNSAVED = "This browser is not keeping your decisions. Download the table before you leave, and load it next time.";

class Review {
  #downloaded = true;

  constructor(report) {
    this.classes = report.classes;
    this.pages = report.pages;
    this.doubtfulFirst = report.pages.toSorted(byDoubt);
    this.books = Map.groupBy(report.pages, (page) => page.book);
    this.decisions = new Decisions(report);
    this.listing = new Listing(this);
    this.viewer = new Viewer(this);

    this.decisions.addEventListener("change", () => {
      this.#downloaded = false;
      this.#refresh();
    });
    byId("grouping").onchange = byId("showing").onchange = byId("search").oninput = () => this.#list();
    byId("download").onclick = () => this.#download();
    byId("load").onclick = () => byId("table").click();
    byId("table").onchange = (event) => this.#load(event.target);
    byId("undo").onclick = () => this.#undo();
    addEventListener("keydown", (event) => this.#press(event));
    addEventListener("beforeunload", (event) => this.decisions.saved || this.#downloaded || event.preventDefault());
    this.#list();
    this.#refresh();
  }

  /** Whether the page could take the label. */
  label(page, label) {
    if (page.status === "unreadable" || !tidied(label ?? "")) return false;
    this.decisions.decide([[page, label]]);
    this.#say(isolated(pageName(page)), " is ", isolated(this.decisions.of(page)), ".");
    return true;
  }

  /** The page in view, if any, takes the label even if it had one of its own. */
  labelBook(book, label, inView = null) {
    if (inView?.status === "unreadable" || !tidied(label ?? "")) return false;
    const pages = this.books.get(book);
    this.decisions.decideBook(pages, label, inView);
    const decided = pages.map((page) => this.decisions.of(page)).filter(Boolean);
    const others = decided.filter((own) => spelling(own) !== spelling(label)).length;
    const kept = others ? ` Left as decided singly: ${counted(others, "page")}.` : "";
    this.#say(isolated(book), `: ${counted(decided.length - others, "page")} of `, isolated(label), `.${kept}`);
    return true;
  }

  clear(page) {
    this.decisions.clear([page]);
    this.#say(isolated(pageName(page)), " is undecided.");
  }

  clearBook(book) {
    this.decisions.clear(this.books.get(book));
    this.#say(isolated(book), " is undecided.");
  }

  #decided() {
    return this.pages.filter((page) => this.decisions.of(page) && page.status !== "unreadable");
  }

  #list() {
    const shown = SHOWING[byId("showing").value];
    const sought = folded(byId("search").value);
    const found = (page) => !sought || (page.words ??= folded(`${page.book} ${page.name}`)).includes(sought);
    const pages = this.doubtfulFirst.filter((page) => shown(page, this.decisions.of(page)) && found(page));
    this.listing.show(pages, byId("grouping").value);
  }

  #refresh() {
    const decided = this.#decided().length;
    byId("progress").textContent = `${decided.toLocaleString("en-GB")} of ${counted(this.pages.length, "page")} decided`;
    byId("download").disabled = !decided;
    byId("undo").disabled = !this.decisions.canUndo;
    byId("labels").replaceChildren(...this.decisions.labels.map((value) => element("option", { value })));
    Object.assign(byId("trouble"), { hidden: this.decisions.saved, textContent: UNSAVED });
    this.listing.refresh();
    this.viewer.refresh();
  }

  #say(...words) {
    const warning = this.decisions.saved ? [] : [" ", element("b", { className: "warning" }, UNSAVED)];
    byId("said").replaceChildren();
    byId("said-in-viewer").replaceChildren();
    byId(this.viewer.dialog.open ? "said-in-viewer" : "said").append(...words, ...warning);
  }

  #undo() {
    if (!this.decisions.canUndo) return;
    const id = this.decisions.undo();
    const page = this.listing.order.find((listed) => listed.id === id);
    if (page && this.viewer.dialog.open) this.viewer.open(page);
    this.#say("Undone.");
  }

  #download() {
    const pairs = this.#decided().map((page) => [page, this.decisions.of(page)]);
    const href = URL.createObjectURL(new Blob([writeTable(pairs)], { type: "text/csv" }));
    element("a", { href, download: "reviewed.csv" }).click();
    this.#downloaded = true;
    this.#say(`Downloaded ${counted(pairs.length, "row")}.`);
  }

  async #load(input) {
    const [file] = input.files;
    if (!file) return;
    try {
      const { pairs, strangers } = readTable(await file.text(), this.pages);
      this.decisions.decide(pairs);
      const skipped = strangers ? ` Skipped ${counted(strangers, "row")} naming no readable page of this report.` : "";
      this.#say(`Loaded ${counted(pairs.length, "decision")}.${skipped}`);
      this.#list();
    } catch (error) {
      if (!(error instanceof TableError)) throw error;
      this.#say(element("span", { className: "warning" }, isolated(file.name), ` ${error.message}`));
    } finally {
      input.value = ""; // or the same file could not be chosen twice
    }
  }

  #press(event) {
    if (event.altKey || event.target.matches("input[type=text], input[type=search], select")) return;
    const key = event.key.toLowerCase();
    if ((event.ctrlKey || event.metaKey) && key !== "z") return;
    const keys = this.viewer.dialog.open ? this.viewer.keys : this.#keysOn(this.listing.pageAt(event.target));
    const action = { ...keys, z: () => this.#undo() }[key];
    if (!action) return;
    event.preventDefault();
    // A key held down would confirm pages faster than anyone can see them.
    if (!event.repeat || key.startsWith("arrow")) action();
  }

  #keysOn(page) {
    if (!page) return {};
    return {
      arrowleft: () => this.listing.move(page, -1, false),
      arrowright: () => this.listing.move(page, 1, false),
      arrowup: () => this.listing.move(page, -1, true),
      arrowdown: () => this.listing.move(page, 1, true),
      c: () => this.label(page, page.label) && this.listing.move(page, 1, false),
      x: () => this.clear(page),
    };
  }
}

new Review(JSON.parse(byId("report").textContent));
