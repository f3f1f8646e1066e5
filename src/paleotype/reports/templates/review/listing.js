// The groups of thumbnails. Only a few are ever made at once, however many pages there are.

const FIRST_CARDS = 8;
const MORE_CARDS = 48;
const GROUPS_AT_ONCE = 12;
const DOUBT = { unfamiliar: 0, uncertain: 0, ok: 1, blank: 2, unreadable: 3 };

const byDoubt = (one, other) => DOUBT[one.status] - DOUBT[other.status] || one.confidence - other.confidence;
const pageName = (page) => (page.pages > 1 ? `${page.name}, page ${page.page}` : page.name);
const picture = (source, properties) => element("img", { loading: "lazy", alt: "", ...properties, src: source });

function guessOf(page) {
  const status = element("span", { className: page.status === "ok" ? "soft" : "warning" }, page.status);
  if (page.label === null) return [status];
  return [element("b", {}, isolated(page.label)), ` ${percent(page.confidence)} · `, status];
}

function decisionOf(page, label) {
  const words = label === page.label ? ["✓ Confirmed"] : ["✎ ", isolated(label)];
  return element("span", { className: "decision" }, ...(label === undefined ? [] : words));
}

class Listing {
  order = []; // every page that passes the filters, group after group
  #groups = [];
  #made = 0;
  #cards = new Map();

  constructor(review) {
    this.review = review;
    const more = byId("more-groups");
    more.onclick = () => this.#addGroups();
    new IntersectionObserver((entries) => entries.at(-1).isIntersecting && this.#addGroups(), {
      rootMargin: "600px",
    }).observe(more);
  }

  /** `pages` come most doubtful first, and so the groups do too. */
  show(pages, grouping) {
    const nameOf = (page) => page[grouping] ?? `(${page.status})`;
    this.#groups = Array.from(Map.groupBy(pages, nameOf), ([name, members]) => ({ name, members, grouping }));
    this.order = this.#groups.flatMap((group) => group.members);
    this.#made = 0;
    this.#cards.clear();
    byId("groups").replaceChildren(...(pages.length ? [] : [element("p", { className: "soft" }, "No page fits.")]));
    this.#addGroups();
  }

  refresh() {
    for (const [page, card] of this.#cards) this.#mark(page, card);
  }

  pageAt(node) {
    return node.closest(".card")?.page;
  }

  focus(page) {
    const place = this.#groups.findIndex((group) => group.members.includes(page));
    if (place < 0) return;
    while (this.#made <= place) this.#addGroups();
    while (!this.#cards.has(page)) this.#addCards(this.#groups[place], MORE_CARDS);
    this.#cards.get(page).firstChild.focus();
  }

  /** Along the cards that are shown, or to the one straight above or below. */
  move(page, step, vertically) {
    const cards = [...document.querySelectorAll(".card")];
    const from = this.#cards.get(page);
    const place = cards.indexOf(from);
    const ahead = step > 0 ? cards.slice(place + 1) : cards.slice(0, place).reverse();
    const rows = vertically ? ahead.filter((card) => card.offsetTop !== from.offsetTop) : ahead;
    const row = vertically ? rows.filter((card) => card.offsetTop === rows[0].offsetTop) : rows.slice(0, 1);
    const distance = (card) => Math.abs(card.offsetLeft - from.offsetLeft);
    row.sort((one, other) => distance(one) - distance(other))[0]?.firstChild.focus();
  }

  #addGroups() {
    for (const group of this.#groups.slice(this.#made, this.#made + GROUPS_AT_ONCE)) {
      byId("groups").append(this.#section(group));
      this.#made += 1;
    }
    const left = this.#groups.length - this.#made;
    Object.assign(byId("more-groups"), { hidden: !left, textContent: `More (${counted(left, "group")} left)` });
  }

  #section(group) {
    const size = element("small", {}, counted(group.members.length, "page"));
    group.list = element("ul", { className: "cards" });
    group.more = element("button", { onclick: () => this.focus(group.members[group.list.children.length]) });
    this.#addCards(group, FIRST_CARDS);
    const form = group.grouping === "book" ? this.#bookForm(group.name) : null;
    return element("section", {}, element("h2", {}, isolated(group.name), " ", size), form, group.list, group.more);
  }

  #bookForm(book) {
    const written = this.review.books.get(book).filter((page) => page.label !== null);
    if (!written.length) return null;
    const guesses = [...Map.groupBy(written, (page) => page.label)];
    const [[commonest]] = guesses.sort(([, one], [, other]) => other.length - one.length);
    const typed = element("input", { type: "text", placeholder: "Another label", required: true });
    Object.assign(typed, { ariaLabel: `Another label for ${book}`, autocapitalize: "off" });
    typed.setAttribute("list", "labels");
    const button = (onclick, ...words) => element("button", { type: "button", onclick }, ...words);
    const onsubmit = (event) => {
      event.preventDefault();
      this.review.labelBook(book, typed.value);
    };
    return element(
      "form",
      { className: "row", onsubmit },
      button(() => this.review.labelBook(book, commonest), `Confirm ${counted(written.length, "page")} as `, isolated(commonest)),
      typed,
      element("button", {}, "Label book"),
      button(() => this.review.clearBook(book), "Clear book"),
    );
  }

  #addCards(group, count) {
    const made = group.list.children.length;
    group.list.append(...group.members.slice(made, made + count).map((page) => this.#card(page)));
    const left = group.members.length - group.list.children.length;
    Object.assign(group.more, { hidden: !left, textContent: `Show more (${counted(left, "page")} left)` });
  }

  #card(page) {
    const pictures = element(
      "span",
      { className: "pictures" },
      page.size ? picture(`${page.preview}.page.thm`) : page.message,
      page.inputs.length ? picture(`${page.preview}.inputs.thm`, { className: "input" }) : null,
    );
    const name = element("span", { className: "name" }, isolated(pageName(page)));
    const open = element("button", { className: "open" }, pictures, ...guessOf(page), name);
    open.onclick = () => this.review.viewer.open(page);
    // The keyboard has C and X for this, and so one stop a page.
    const toggle = element("button", { tabIndex: -1 });
    toggle.onclick = () => (card.decided ? this.review.clear(page) : this.review.label(page, page.label));
    const footer = element("footer", { className: "row" }, element("span"), toggle);
    const card = element("li", { className: "card", page, decided: null }, open, footer);
    this.#cards.set(page, card);
    this.#mark(page, card);
    return card;
  }

  #mark(page, card) {
    const label = this.review.decisions.of(page);
    if (card.decided === label) return;
    card.decided = label;
    card.classList.toggle("decided", Boolean(label));
    const [decision, toggle] = card.lastChild.children;
    decision.replaceWith(decisionOf(page, label));
    Object.assign(toggle, { textContent: label ? "Clear" : "Confirm", hidden: !label && page.label === null });
  }
}
