// One page opened: where it was read, the patches, and the probabilities to choose from.

class Viewer {
  page = null;

  constructor(review) {
    this.review = review;
    this.dialog = byId("viewer");
    this.dialog.onclose = () => review.listing.focus(this.page);
    this.dialog.addEventListener("click", (event) => event.target === this.dialog && this.dialog.close());
    byId("close").onclick = () => this.dialog.close();
    byId("previous").onclick = () => this.turn(-1);
    byId("next").onclick = () => this.turn(1);
    byId("confirm").onclick = (event) => this.#clicked(event, this.page.label);
    byId("clear").onclick = () => this.clear();
    byId("naming").onsubmit = (event) => {
      event.preventDefault();
      this.choose(byId("typed").value);
    };
  }

  get keys() {
    const choices = this.page.chances.map(([label], place) => [place + 1, () => this.choose(label)]);
    return {
      ...Object.fromEntries(choices),
      arrowleft: () => this.turn(-1),
      arrowright: () => this.turn(1),
      c: () => this.choose(this.page.label),
      l: () => byId("typed").focus(),
      b: () => byId("whole-book").click(),
      x: () => this.clear(),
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
    byId("leaf").replaceChildren(...(page.size ? [this.#leaf(page), this.#link(page)] : []));
    byId("inputs").replaceChildren(...page.inputs.map((input, number) => this.#input(page, input, number)));
    byId("chances").replaceChildren(...page.chances.map((pair, number) => this.#choice(pair, number)));
    byId("deciding").hidden = page.status === "unreadable";
    byId("typed").value = "";
    byId("whole-book").checked = false;
    const size = counted(this.review.books.get(page.book).length, "page");
    byId("book-name").replaceChildren(`For the whole book of ${size}`);
    byId("book-name").title = page.book;
    byId("confirm").hidden = page.label === null;
    byId("confirm").replaceChildren("Confirm ", isolated(page.label ?? ""));
    this.refresh();
    if (!this.dialog.open) this.dialog.showModal();
    byId("viewed").focus();
    this.dialog.scrollTop = 0;
  }

  refresh() {
    if (!this.page) return;
    const label = this.review.decisions.of(this.page);
    const remark = this.page.message ? [element("br"), element("small", {}, this.page.message)] : [];
    byId("verdict").replaceChildren(...guessOf(this.page), " ", decisionOf(this.page, label), ...remark);
    for (const button of byId("chances").children) button.ariaPressed = button.value === label;
  }

  /** To the nearest page in that direction that is not `passed`. */
  turn(step, passed = () => false) {
    const { order } = this.review.listing;
    let place = order.indexOf(this.page) + step;
    while (order[place] && passed(order[place])) place += step;
    if (order[place]) this.open(order[place]);
  }

  choose(label) {
    const { page, review } = this;
    const wholeBook = byId("whole-book").checked;
    const done = wholeBook ? review.labelBook(page.book, label, page) : review.label(page, label);
    if (done) this.turn(1, (other) => wholeBook && other.book === page.book);
  }

  clear() {
    if (byId("whole-book").checked) this.review.clearBook(this.page.book);
    else this.review.clear(this.page);
  }

  /** The second click of a double click would fall on the next page, unseen. */
  #clicked(event, label) {
    if (event.detail < 2) this.choose(label);
  }

  #choice([label, probability], number) {
    const onclick = (event) => this.#clicked(event, label);
    return element("button", { value: label, onclick }, element("kbd", {}, number + 1), chance(label, probability));
  }

  #leaf(page) {
    const boxes = page.inputs.map(([, , left, top, width, height], number) => {
      const box = element("span", { className: "box" }, element("b", {}, number + 1));
      Object.assign(box.style, { left: `${left}%`, top: `${top}%`, width: `${width}%`, height: `${height}%` });
      return box;
    });
    const leaf = picture(`${page.preview}.page.thm`, { alt: "The page", loading: "eager" });
    leaf.style.aspectRatio = page.size.join(" / ");
    return element("div", { className: "framed" }, leaf, ...boxes);
  }

  #link(page) {
    if (location.protocol !== "file:") return ""; // a served page may not link to a disk
    const windows = !page.path.startsWith("/");
    const parts = page.path.split(windows ? "\\" : "/").map(encodeURIComponent);
    const href = `file://${windows ? "/" : ""}${parts.join("/").replace("%3A", ":")}#page=${page.page}`;
    return element("p", {}, element("a", { href, target: "_blank" }, "Open the scan itself"));
  }

  /** A page's inputs lie side by side in one picture. */
  #input(page, [label, probability], number) {
    const patch = picture(`${page.preview}.inputs.thm`, { alt: `Patch ${number + 1}`, loading: "eager" });
    patch.style.objectPosition = `${percent(number / Math.max(page.inputs.length - 1, 1), 4)} 0`;
    const name = element("b", {}, isolated(this.review.classes[label]));
    return element("figure", {}, patch, element("figcaption", {}, `${number + 1} · `, name, ` ${percent(probability)}`));
  }
}
