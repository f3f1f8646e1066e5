// The review: what each button and key does.

const SHOWING = {
  all: () => true,
  undecided: (page, label) => label === undefined,
  decided: (page, label) => label !== undefined,
  corrected: (page, label) => label !== undefined && label !== page.label,
  mixed: (page) => Boolean(page.second),
};
const FILTERS = ["grouping", "showing", "script", "search"];
const PLAIN_LETTERS = { Ø: "O", Ł: "L", Đ: "D", Æ: "AE", Œ: "OE" }; // which Unicode does not take apart

const searchable = (text) => folded(text.normalize("NFKD").replace(/\p{M}/gu, "")).replace(/[ØŁĐÆŒ]/g, (letter) => PLAIN_LETTERS[letter]);

class Review {
  waiting = new Map(); // page -> the label that it had before its scan changed
  typed = []; // the labels that have been typed, in order
  #downloaded = true;
  #viewKey;

  constructor(report) {
    this.classes = report.classes;
    this.pages = report.pages;
    this.doubtfulFirst = report.pages.toSorted(byDoubt);
    this.books = Map.groupBy(report.pages, (page) => page.book);
    this.taxonomy = new Taxonomy(report.parents);
    this.decisions = new Decisions(report);
    this.notices = new Notices(this);
    this.examples = new Examples(this, report.examples);
    this.listing = new Listing(this);
    this.viewer = new Viewer(this);
    this.#viewKey = `paleotype view ${report.identity}`;
    this.#listScripts();
    this.#listen();
    this.#refresh();
    this.#restoreView();
  }

  /** Each of these three returns the label as it is spelt, if it was given. */
  label(page, label) {
    if (page.status === "unreadable") return null;
    const given = this.#decide([page], label, false);
    if (given) this.#say(isolated(pageName(page)), " is ", isolated(given), ".");
    return given;
  }

  /** Labels the pages that have writing, but for those decided singly. The page in view is labelled anyhow. */
  labelBook(book, label, inView = null, isChosen = (page) => page.label !== null) {
    if (inView?.status === "unreadable") return null;
    const chosen = this.books.get(book).filter((page) => page === inView || isChosen(page));
    const { open = [], singly = [] } = Object.groupBy(chosen, (page) => (page !== inView && this.decisions.isDecidedSingly(page) ? "singly" : "open"));
    const given = this.#decide(open, label, true);
    const kept = singly.length ? ` Left as decided singly: ${counted(singly.length, "page")}.` : "";
    if (given) this.#say(isolated(book), `: ${counted(open.length, "page")} of `, isolated(given), `.${kept}`);
    return given;
  }

  /** To confirm is to agree with the model, so pages that it read otherwise are left alone. */
  confirmBook(book, label, inView = null) {
    return this.labelBook(book, label, inView, (page) => page.label === label);
  }

  clear(page) {
    this.decisions.clear([page]);
    this.#say(isolated(pageName(page)), " is undecided.");
  }

  clearBook(book) {
    this.decisions.clear(this.books.get(book));
    this.#say(isolated(book), " is undecided.");
  }

  discard(strays) {
    this.decisions.discard(strays);
    this.#say(`Discarded ${counted(strays.length, "decision")}.`);
  }

  load(rows) {
    this.#say(this.notices.loaded(this.decisions.load(rows)));
    this.#refresh();
    this.#list();
  }

  rememberTyped(label) {
    if (!this.typed.slice(-TYPED_KEYS.length).includes(label)) this.typed.push(label);
  }

  #decide(pages, label, withBook) {
    if (!tidied(label ?? "")) return null;
    try {
      return this.decisions.decide(pages, label, withBook);
    } catch (error) {
      this.#complain(error);
      return null;
    }
  }

  #listen() {
    this.decisions.addEventListener("change", () => {
      this.#downloaded = false;
      this.#refresh();
    });
    for (const control of FILTERS.map(byId)) control.oninput = () => this.#list();
    for (const select of document.querySelectorAll("select")) {
      // After a choice with the mouse the keys are for the cards again. With the keyboard, they are still choosing.
      select.onpointerdown = () => (select.onchange = () => select.blur());
      select.onkeydown = () => (select.onchange = null);
    }
    byId("search").onkeydown = (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      this.listing.focus(this.listing.current);
    };
    byId("download").onclick = () => this.#download();
    byId("load").onclick = () => byId("table").click();
    byId("table").onchange = (event) => this.#loadFile(event.target);
    byId("undo").onclick = () => this.#undo();
    addEventListener("keydown", (event) => this.#press(event));
    addEventListener("pagehide", () => this.#keepView());
    addEventListener("beforeunload", (event) => this.decisions.saved || this.#downloaded || event.preventDefault());
    // The second click of a double click falls on whatever the first has put there, unseen.
    let clicked = null;
    const dropSecondClick = (event) => {
      if (event.detail < 2) clicked = event.target;
      else if (event.target !== clicked || !event.target.matches(".repeats, summary")) {
        event.preventDefault();
        event.stopPropagation();
      }
    };
    addEventListener("click", dropSecondClick, { capture: true });
  }

  /** The part of the tree that the report's guesses lie in, indented, with the number of pages at each name. */
  #listScripts() {
    const paths = this.pages.filter((page) => page.label).flatMap((page) => this.taxonomy.lineage(page.label));
    const options = Array.from(Map.groupBy(paths, (name) => name), ([value, pages]) => {
      const lineage = this.taxonomy.lineage(value);
      return [lineage.join("\n"), element("option", { value }, `${"\u2003".repeat(lineage.length - 1)}${value} (${pages.length})`)];
    });
    byId("script").append(...options.sort(([one], [other]) => (one < other ? -1 : 1)).map(([, option]) => option));
  }

  #list() {
    const [grouping, showing, script, search] = FILTERS.map((id) => byId(id).value);
    const sought = searchable(search);
    const fits = (page) =>
      SHOWING[showing](page, this.decisions.of(page)) &&
      (!script || this.taxonomy.lineage(page.label).includes(script)) &&
      (!sought || (page.words ??= searchable(`${page.book} ${pageName(page)}`)).includes(sought));
    this.listing.show(this.doubtfulFirst.filter(fits), grouping);
  }

  #refresh() {
    const decided = this.pages.filter((page) => this.decisions.of(page)).length;
    const { changed, elsewhere } = this.decisions.strays;
    this.waiting = new Map(changed.map(({ successor, label }) => [successor, label]));
    byId("progress").textContent = `${decided.toLocaleString("en-GB")} of ${counted(this.pages.length, "page")} decided`;
    byId("download").disabled = !decided && !elsewhere.length;
    byId("undo").disabled = !this.decisions.canUndo;
    const option = (value) => element("option", { value }, this.taxonomy.path(value).textContent && this.taxonomy.lineage(value).join(" › "));
    byId("labels").replaceChildren(...this.decisions.vocabulary.names.map(option));
    for (const part of [this.notices, this.listing, this.viewer]) part.refresh();
  }

  /** The filters, the typed labels and the current page last for as long as the tab. */
  #keepView() {
    const filters = FILTERS.map((id) => byId(id).value);
    const view = { filters, typed: this.typed, current: (this.viewer.page ?? this.listing.current)?.id };
    unlessBlocked(() => sessionStorage.setItem(this.#viewKey, JSON.stringify(view)));
  }

  #restoreView() {
    const view = unlessBlocked(() => JSON.parse(sessionStorage.getItem(this.#viewKey)));
    for (const [place, control] of (view ? FILTERS.map(byId) : []).entries()) {
      control.value = view.filters[place];
      if (control.selectedIndex < 0) control.selectedIndex = 0; // the rebuilt report has no such script
    }
    this.typed = view?.typed ?? this.decisions.vocabulary.names.filter((name) => !this.classes.includes(name));
    this.#list();
    const current = this.listing.order.find((page) => page.id === view?.current);
    if (current && history.state?.viewer) this.viewer.open(current);
    else if (current && current !== this.listing.current && !document.querySelector(".notice")) this.listing.focus(current);
  }

  #say(...words) {
    const warning = this.decisions.saved ? [] : [" ", element("b", { className: "warning" }, UNSAVED)];
    byId("said").replaceChildren();
    byId("said-in-viewer").replaceChildren();
    byId(this.viewer.page ? "said-in-viewer" : "said").append(...words, ...warning);
  }

  #complain(error, ...opening) {
    if (!(error instanceof InputError)) throw error;
    this.#say(element("b", { className: "warning" }, ...opening, error.message));
  }

  #undo() {
    if (!this.decisions.canUndo) return;
    const id = this.decisions.undo();
    const page = this.listing.order.find((listed) => listed.id === id);
    if (page && this.viewer.page) this.viewer.open(page);
    this.#say("Undone.");
  }

  #download() {
    const rows = this.decisions.rows(this.pages);
    const href = URL.createObjectURL(new Blob([writeTable(rows)], { type: "text/csv" }));
    element("a", { href, download: "reviewed.csv" }).click();
    this.#downloaded = true;
    const { changed, gone } = this.decisions.strays;
    const left = changed.length + gone.length;
    this.#say(`Downloaded ${counted(rows.length, "row")}.`, left ? ` Left out ${counted(left, "decision")}: see the top of the page.` : "");
  }

  async #loadFile(input) {
    const [file] = input.files;
    if (!file) return;
    try {
      this.load(readTable(await file.text()));
    } catch (error) {
      this.#complain(error, isolated(file.name), " was not loaded. ");
    } finally {
      input.value = ""; // or the same file could not be chosen twice
    }
  }

  #press(event) {
    if (event.altKey || event.target.matches("input[type=text], input[type=search], select")) return;
    const key = event.key.toLowerCase();
    if ((event.ctrlKey || event.metaKey) && key !== "z") return;
    if (key === "enter" && event.repeat) return event.preventDefault();
    const action = { ...(this.viewer.page ? this.viewer.keys : this.#listKeys(event.target)), z: () => this.#undo() }[key];
    if (!action) return;
    event.preventDefault();
    // A key held down would confirm pages faster than anyone can see them.
    if (!event.repeat || key.startsWith("arrow")) action();
  }

  #listKeys(target) {
    const { listing } = this;
    const page = listing.current;
    if (!page) return {};
    const keys = {
      arrowleft: () => listing.move(-1),
      arrowright: () => listing.move(1),
      arrowup: () => listing.moveRow(-1),
      arrowdown: () => listing.moveRow(1),
      // As its button, C confirms only what is undecided, so that a run of them undoes no correction.
      c: () => {
        if (!this.decisions.of(page)) this.label(page, page.label);
        listing.move(1);
      },
      x: () => this.clear(page),
      ...(target === document.body && { enter: () => this.viewer.open(page) }),
    };
    return Object.fromEntries(Object.entries(keys).map(([key, action]) => [key, () => listing.seeCurrent() && action()]));
  }
}

/** A browser can be set to refuse storage. The page then works, and forgets. */
function unlessBlocked(action) {
  try {
    return action();
  } catch {
    return null;
  }
}

new Review(JSON.parse(byId("report").textContent));
