// One page opened: its writing, the model's answer, and the classes to choose from.

const TYPED_KEYS = ["6", "7", "8", "9", "0"]; // 1 to 5 are for the likeliest classes

class Viewer {
  page = null; // while it is open
  #goingBack = false;

  constructor(review) {
    this.review = review;
    this.reader = new Reader();
    this.dialog = byId("viewer");
    this.dialog.oncancel = (event) => {
      event.preventDefault();
      this.close();
    };
    this.dialog.onclose = () => this.dialog.open || this.close(); // a browser may close it unasked
    this.dialog.addEventListener("mousedown", (event) => event.target === this.dialog && event.detail < 2 && this.close());
    addEventListener("popstate", () => this.#followHistory());
    history.scrollRestoration = "manual"; // the list scrolls to the page that was last in view
    byId("close").onclick = () => this.close();
    byId("previous").onclick = () => this.turn(-1);
    byId("next").onclick = () => this.turn(1);
    byId("confirm").onclick = () => this.confirm();
    byId("clear").onclick = () => this.clear();
    byId("whole-book").onchange = () => this.refresh();
    byId("patches").ontoggle = () => byId("leaf").classList.toggle("boxed", byId("patches").open);
    byId("naming").onsubmit = (event) => {
      event.preventDefault();
      this.choose(byId("typed").value, true);
    };
    byId("typed").onkeydown = (event) => {
      if (event.key !== "Escape") return;
      event.preventDefault(); // it leaves the field, not the page
      byId("typed").value = "";
      byId("viewed").focus();
    };
  }

  get keys() {
    return {
      ...Object.fromEntries(this.#choices.map(({ key, label }) => [key, () => this.choose(label)])),
      arrowleft: () => this.turn(-1),
      arrowright: () => this.turn(1),
      arrowup: () => this.reader.pane.scrollBy(0, -100),
      arrowdown: () => this.reader.pane.scrollBy(0, 100),
      c: () => this.confirm(),
      l: () => byId("typed").focus(),
      b: () => byId("whole-book").click(),
      x: () => this.clear(),
      "+": () => this.reader.zoom(ZOOM_STEP),
      "=": () => this.reader.zoom(ZOOM_STEP),
      "-": () => this.reader.zoom(1 / ZOOM_STEP),
      f: () => this.reader.toggleWhole(),
      r: () => this.reader.rotate(),
    };
  }

  open(page) {
    this.page = page;
    const { order } = this.review.listing;
    const place = order.indexOf(page);
    byId("viewed-name").replaceChildren(isolated(pageName(page)));
    byId("position").textContent = `${(place + 1).toLocaleString("en-GB")} of ${order.length.toLocaleString("en-GB")}`;
    byId("previous").disabled = place <= 0;
    byId("next").disabled = place === order.length - 1;
    byId("inputs").replaceChildren(...page.inputs.map((input, number) => this.#input(input, number)));
    byId("patches").hidden = !page.inputs.length;
    byId("deciding").hidden = page.status === "unreadable";
    byId("confirm").hidden = page.label === null;
    byId("typed").value = "";
    byId("whole-book").checked = false;
    byId("book-name").textContent = `For the whole book of ${counted(this.review.books.get(page.book).length, "page")}`;
    byId("book-name").title = page.book;
    const href = addressOf(page);
    Object.assign(byId("original"), { hidden: !href, href: href ?? "" });
    this.refresh();
    if (!this.dialog.open) this.dialog.showModal();
    this.#enterHistory();
    this.reader.show(page);
    byId("viewed").focus({ preventScroll: true });
    this.dialog.scrollTop = byId("choices").scrollTop = 0;
  }

  close() {
    const { page } = this;
    if (!page) return;
    this.page = null;
    this.dialog.close();
    this.review.listing.focus(page);
    if (history.state?.viewer && !this.#goingBack) {
      this.#goingBack = true;
      history.back();
    }
  }

  refresh() {
    const { page, review } = this;
    if (!page) return;
    const label = review.decisions.of(page);
    const safe = page.label && page.safeLabel && !review.taxonomy.isFlat;
    byId("verdict").replaceChildren(decisionOf(page, label), " ", ...guessOf(page));
    byId("safe").replaceChildren(...(safe ? ["Safe label: ", review.taxonomy.path(page.safeLabel), element("b", {}, isolated(page.safeLabel))] : []));
    byId("meaning").textContent = meaningOf(page.status) + (page.message ? ` (${page.message})` : "");
    const agreeing = review.books.get(page.book).filter((other) => other.label === page.label).length;
    const confirming = byId("whole-book").checked ? `Confirm the ${counted(agreeing, "page")} read as ` : "Confirm ";
    byId("confirm").replaceChildren(confirming, isolated(page.label ?? ""));
    byId("chances").replaceChildren(...this.#choices.map((choice) => this.#choice(choice, label)));
  }

  /** To the nearest page in that direction that is not `passed`. Returns whether there is one. */
  turn(step, passed = () => false) {
    const { order } = this.review.listing;
    let place = order.indexOf(this.page) + step;
    while (order[place] && passed(order[place])) place += step;
    if (order[place]) this.open(order[place]);
    return Boolean(order[place]);
  }

  confirm() {
    const { page, review } = this;
    if (!byId("whole-book").checked) return this.choose(page.label);
    const confirmed = (other) => other.book === page.book && other.label === page.label;
    if (review.confirmBook(page.book, page.label, page)) this.turn(1, confirmed);
  }

  choose(label, typed = false) {
    const { page, review } = this;
    const wholeBook = byId("whole-book").checked;
    const given = wholeBook ? review.labelBook(page.book, label, page) : review.label(page, label);
    if (!given) return;
    if (typed) review.rememberTyped(given);
    if (!this.turn(1, (other) => wholeBook && other.book === page.book)) this.open(page);
  }

  clear() {
    if (byId("whole-book").checked) this.review.clearBook(this.page.book);
    else this.review.clear(this.page);
  }

  /** A typed label keeps its key from page to page, until a later one needs it. */
  get #choices() {
    const likeliest = this.page.chances.map(([label, probability], place) => ({ key: `${place + 1}`, label, probability }));
    const typed = new Map(this.review.typed.map((label, place) => [TYPED_KEYS[place % TYPED_KEYS.length], label]));
    return [...likeliest, ...Array.from(typed, ([key, label]) => ({ key, label }))];
  }

  #choice({ key, label, probability }, decided) {
    const words = probability === undefined ? isolated(label) : chance(label, probability);
    const choose = button(() => this.choose(label), element("kbd", {}, key), words);
    Object.assign(choose, { value: label, ariaPressed: label === decided, title: this.review.taxonomy.lineage(label).join(" › ") });
    const figures = this.review.examples.figures(label, this.page);
    return element("li", {}, choose, figures.length ? element("div", { className: "examples" }, ...figures) : null);
  }

  /** A page's inputs lie side by side in one picture. */
  #input([label, probability], number) {
    const patch = picture(this.page, "inputs", { alt: `Patch ${number + 1}` });
    patch.style.objectPosition = `${percent(number / Math.max(this.page.inputs.length - 1, 1), 4)} 0`;
    const name = element("b", {}, isolated(this.review.classes[label]));
    return element("figure", {}, patch, element("figcaption", {}, `${number + 1} · `, name, ` ${percent(probability)}`));
  }

  /** An open viewer is one step in the browser's history, so that Back closes it. */
  #enterHistory() {
    if (!history.state?.viewer && !this.#goingBack) history.pushState({ viewer: true }, "");
  }

  #followHistory() {
    const ours = this.#goingBack;
    this.#goingBack = false;
    if (ours) return this.page && this.#enterHistory(); // it may have been opened again meanwhile
    if (!history.state?.viewer) this.close();
    else if (this.review.listing.current) this.open(this.review.listing.current);
  }
}

/** Where a browser can open the scan itself; null for a file, if the report is served. */
function addressOf(page) {
  if (/^https?:\/\//i.test(page.path)) return page.path;
  if (location.protocol !== "file:" || !page.isFile) return null;
  const windows = !page.path.startsWith("/");
  const parts = page.path.split(windows ? "\\" : "/").map(encodeURIComponent);
  return `file://${windows ? "/" : ""}${parts.join("/").replace("%3A", ":")}#page=${page.page}`;
}
