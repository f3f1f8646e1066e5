// The groups of cards. Only a few are ever made at once, however many pages there are.

const FIRST_CARDS = 8;
const MORE_CARDS = 48;
const GROUPS_AT_ONCE = 12;
const GROUP_NAMES = {
  none: () => "",
  label: (page) => page.label ?? `(${page.status})`,
  safe: (page) => page.safeLabel ?? (page.label === null ? `(${page.status})` : "(no safe label)"),
  book: (page) => page.book,
  status: (page) => page.status,
};

class Listing {
  order = []; // every page that passes the filters, group after group
  current = null; // the page that the keys act on
  #grouping;
  #groups = [];
  #made = 0;
  #cards = new Map();

  constructor(review) {
    this.review = review;
    const more = byId("more-groups");
    more.onclick = () => this.#addGroups();
    const whenNear = (entries) => entries.at(-1).isIntersecting && this.#addGroups();
    new IntersectionObserver(whenNear, { rootMargin: "600px" }).observe(more);
    byId("groups").addEventListener("focusin", ({ target }) => this.#select(target.closest(".card")?.page ?? this.current));
  }

  /** `pages` come most doubtful first, and so the groups do too. */
  show(pages, grouping) {
    this.#grouping = grouping;
    this.#groups = Array.from(Map.groupBy(pages, GROUP_NAMES[grouping]), ([name, members]) => ({ name, members }));
    this.order = this.#groups.flatMap((group) => group.members);
    this.#made = 0;
    this.#cards.clear();
    byId("groups").replaceChildren(...(pages.length ? [] : [element("p", { className: "soft" }, "No page fits.")]));
    this.#addGroups();
    this.#select(this.order[0] ?? null);
  }

  refresh() {
    for (const [page, card] of this.#cards) this.#mark(page, card);
  }

  /** Makes the page's card if need be, and scrolls to it. */
  focus(page) {
    const place = this.#groups.findIndex((group) => group.members.includes(page));
    if (place < 0) return;
    while (this.#made <= place) this.#addGroups();
    while (!this.#cards.has(page)) this.#addCards(this.#groups[place], MORE_CARDS);
    this.#select(page);
    this.#cards.get(page).firstChild.focus({ preventScroll: true });
    this.#cards.get(page).scrollIntoView({ block: "nearest" });
  }

  /** Whether the current card is on the screen. If not, another takes its place, so that no key decides unseen. */
  seeCurrent() {
    const inView = (card) => {
      const { top, bottom } = card.getBoundingClientRect();
      return top < innerHeight && bottom > byId("toolbar").getBoundingClientRect().bottom;
    };
    if (this.current && inView(this.#cards.get(this.current))) return true;
    this.focus([...document.querySelectorAll(".card")].find(inView)?.page ?? this.current);
    return false;
  }

  /** To the next or the previous page, shown yet or not. */
  move(step) {
    this.focus(this.order[this.order.indexOf(this.current) + step] ?? this.current);
  }

  /** To the row below or above, which may be in another group. */
  moveRow(step) {
    const { members, list } = this.#groups.find((group) => group.members.includes(this.current));
    const columns = getComputedStyle(list).gridTemplateColumns.split(" ").length;
    const place = members.indexOf(this.current);
    const row = Math.floor(place / columns) + step;
    if (row >= 0 && row * columns < members.length) return this.focus(members[place + step * columns] ?? members.at(-1));
    this.move(step > 0 ? members.length - place : -place - 1);
  }

  #select(page) {
    this.#cards.get(this.current)?.classList.remove("current");
    this.current = page;
    this.#cards.get(page)?.classList.add("current");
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
    const grouping = this.#grouping;
    group.list = element("ul", { className: "cards" });
    group.more = button(() => this.focus(group.members[group.list.children.length]));
    this.#addCards(group, grouping === "none" ? MORE_CARDS : FIRST_CARDS);
    const path = ["label", "safe"].includes(grouping) ? this.review.taxonomy.path(group.name) : null;
    const heading = element("h2", {}, path, isolated(group.name), " ", element("small", {}, counted(group.members.length, "page")));
    const form = grouping === "book" ? this.#bookForm(group.name) : null;
    return element("section", {}, grouping === "none" ? null : heading, form, group.list, group.more);
  }

  #bookForm(book) {
    const { review } = this;
    const written = review.books.get(book).filter((page) => page.label !== null);
    if (!written.length) return null;
    const [commonest, agreeing] = [...Map.groupBy(written, (page) => page.label)].sort(([, one], [, other]) => other.length - one.length)[0];
    const typed = element("input", { type: "text", placeholder: "A label for all", required: true });
    Object.assign(typed, { ariaLabel: `A label for all of ${book}`, autocapitalize: "off" });
    typed.setAttribute("list", "labels");
    const onsubmit = (event) => {
      event.preventDefault();
      review.labelBook(book, typed.value);
    };
    return element(
      "form",
      { className: "row", onsubmit },
      button(() => review.confirmBook(book, commonest), `Confirm the ${counted(agreeing.length, "page")} read as `, isolated(commonest)),
      typed,
      element("button", {}, `Label ${counted(written.length, "page")}`),
      button(() => review.clearBook(book), "Clear book"),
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
      page.size ? picture(page, "page") : page.message,
      page.lines ? picture(page, "excerpt", { className: "excerpt" }) : null,
    );
    const name = element("span", { className: "name" }, isolated(pageName(page)));
    const open = element("button", { className: "open" }, pictures, ...guessOf(page), safeLabelOf(page), name);
    open.onclick = () => this.review.viewer.open(page);
    // Each button keeps its place and its meaning. The keyboard has C and X, and so one stop a page.
    const confirm = element("button", { tabIndex: -1, onclick: () => this.review.label(page, page.label) }, "Confirm");
    const clear = element("button", { tabIndex: -1, onclick: () => this.review.clear(page) }, "Clear");
    const footer = element("footer", { hidden: page.status === "unreadable" }, element("span"), confirm, clear);
    const card = element("li", { className: "card", page }, open, footer);
    this.#cards.set(page, card);
    this.#mark(page, card);
    return card;
  }

  #mark(page, card) {
    const label = this.review.decisions.of(page);
    const waiting = this.review.waiting.get(page);
    if (card.marked && card.marked.label === label && card.marked.waiting === waiting) return;
    card.marked = { label, waiting };
    card.classList.toggle("decided", Boolean(label));
    const [decision, confirm, clear] = card.lastChild.children;
    decision.replaceWith(waiting ? element("span", { className: "decision warning" }, "Changed; was ", isolated(waiting)) : decisionOf(page, label));
    confirm.disabled = Boolean(label) || page.label === null;
    clear.disabled = !label && !waiting;
  }
}
