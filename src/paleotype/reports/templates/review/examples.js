// Examples of a class, to compare with the page in view. Each says how far it can be trusted.

const EXAMPLES_SHOWN = 2;

class Examples {
  #given;
  #surestFirst;

  constructor(review, given) {
    this.decisions = review.decisions;
    this.#given = Map.groupBy(given, (example) => example.label);
    this.#surestFirst = review.doubtfulFirst.filter((page) => page.lines && !page.second && !page.turned).reverse();
  }

  /** From labelled pages first, then the user's decisions, then the model's answers; each of another book. */
  figures(label, inView) {
    const found = (this.#given.get(label) ?? []).map((example) => [example, "labelled", example.name]);
    const decided = this.#surestFirst.filter((page) => this.decisions.of(page) === label);
    const guessed = this.#surestFirst.filter((page) => page.label === label && !this.decisions.of(page));
    const all = [...decided, ...guessed].filter((page) => page !== inView);
    // The rest of the book in view would only look like it. In a flat folder, there is nothing else.
    const others = all.filter((page) => page.book !== inView.book);
    const books = Map.groupBy(others.length ? others : all.filter((page) => this.#isSure(page)), (page) => page.book);
    for (const [page] of [...books.values()].slice(0, EXAMPLES_SHOWN)) found.push([page, this.#ground(page), pageName(page)]);
    return found.slice(0, EXAMPLES_SHOWN).map(([source, ground, name]) => {
      const excerpt = picture(source, "excerpt", { className: "excerpt", alt: `An example of ${label}` });
      return element("figure", { title: name }, excerpt, element("figcaption", {}, `${ground} · `, isolated(name)));
    });
  }

  #isSure(page) {
    return page.status === "ok" || Boolean(this.decisions.of(page));
  }

  #ground(page) {
    return this.decisions.of(page) ? "you decided" : page.status === "ok" ? "ok by the model" : `a guess, ${percent(page.confidence)}`;
  }
}
