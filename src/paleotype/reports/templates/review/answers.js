// The model's answer for a page and the person's decision, in words.

const DOUBT = { unfamiliar: 0, uncertain: 0, ok: 1, blank: 2, unreadable: 3 };

const byDoubt = (one, other) => DOUBT[one.status] - DOUBT[other.status] || one.confidence - other.confidence;
const pageName = (page) => page.name + (page.pages > 1 ? `, page ${page.page}` : "") + (page.folio ? ` (${page.folio})` : "");
const picture = (page, name, properties) => element("img", { loading: "lazy", alt: "", ...properties, src: `${page.preview}.${name}.thm` });

/** The legend at the top of the page is the one place that explains a status. */
const meaningOf = (status) => byId(`means-${status}`).textContent;

/** The tree of names above the model's classes. */
class Taxonomy {
  #parents;

  constructor(parents) {
    this.#parents = new Map(Object.entries(parents));
  }

  get isFlat() {
    return !this.#parents.size;
  }

  /** The names from the top of the tree down to this one. */
  lineage(name) {
    return this.#parents.has(name) ? [...this.lineage(this.#parents.get(name)), name] : [name];
  }

  /** The names above this one, to stand before it. */
  path(name) {
    return element("span", { className: "soft" }, ...this.lineage(name).slice(0, -1).flatMap((above) => [isolated(above), " › "]));
  }
}

function guessOf(page) {
  const status = element("span", { className: page.status === "ok" ? "soft" : "warning", title: meaningOf(page.status) }, page.status);
  if (page.label === null) return [status];
  const [second, share] = page.second ?? [];
  return [
    element("b", {}, isolated(page.label)),
    ` ${percent(page.confidence)} · `,
    status,
    second ? element("span", { className: "second warning" }, `and ${percent(share)} in `, element("b", {}, isolated(second))) : "",
  ];
}

/** Nothing where the guess itself is safe, or no name is. */
function safeLabelOf(page) {
  if (!page.safeLabel || !page.label || page.safeLabel === page.label) return "";
  return element("span", { className: "safe" }, "safely ", element("b", {}, isolated(page.safeLabel)));
}

function decisionOf(page, label) {
  const words = label === page.label ? ["✓ Confirmed"] : ["✎ ", isolated(label)];
  return element("span", { className: "decision" }, ...(label === undefined ? [] : words));
}
