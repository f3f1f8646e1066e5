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
    // The rest of the book in view would only look like it. In a flat folder, there is nothing else.
    const others = this.#pick(label, (page) => page.book !== inView.book);
    const pages = others.length ? others : this.#pick(label, (page) => page !== inView && this.#isSure(page));
    found.push(...pages.map((page) => [page, this.#ground(page), pageName(page)]));
    return found.slice(0, EXAMPLES_SHOWN).map(([source, ground, name]) => {
      const excerpt = picture(source, "excerpt", { className: "excerpt", alt: `An example of ${label}` });
      return element("figure", { title: name }, excerpt, element("figcaption", {}, `${ground} · `, isolated(name)));
    });
  }

  #pick(label, isFit) {
    const books = new Map();
    const guessed = (page) => page.label === label && !this.decisions.of(page);
    for (const hasLabel of [(page) => this.decisions.of(page) === label, guessed]) {
      for (const page of this.#surestFirst) {
        if (books.size === EXAMPLES_SHOWN) break;
        if (hasLabel(page) && !books.has(page.book) && isFit(page)) books.set(page.book, page);
      }
    }
    return [...books.values()];
  }

  #isSure(page) {
    return page.status === "ok" || Boolean(this.decisions.of(page));
  }

  #ground(page) {
    return this.decisions.of(page) ? "you decided" : page.status === "ok" ? "ok by the model" : `a guess, ${percent(page.confidence)}`;
  }
}
