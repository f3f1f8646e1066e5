// Labels as training reads them: one class, or a mixed page's classes as `a|b` or `a:0.7|b:0.3`.

/** A mistake in what the user typed or loaded. Its message is for them. */
class InputError extends Error {}

const WEIGHTED = /^(.+?) ?: ?([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?%?)$/i;

const tidied = (text) => text.replace(/[\0\ufeff\u200b]/g, "").replace(/[\s\p{Cc}]+/gu, " ").trim().normalize("NFC");

const folded = (text) => tidied(text).toLowerCase().toUpperCase();

/** The same for names that training would refuse to tell apart. Alone, `a` and `A` are two glyphs. */
const spelling = (name) => ([...name].length === 1 ? name : folded(name));

/** A label's classes, each with its weight as it was written, if it has one. */
function partsOf(label) {
  const parts = label.split("|").map(tidied).filter(Boolean);
  return (parts.length ? parts : [tidied(label)]).map((part) => {
    const [, name = part, weight] = part.match(WEIGHTED) ?? [];
    return { name, weight };
  });
}

/** The classes in use, so that each has one spelling throughout the table. */
class Vocabulary {
  #names = new Map();

  constructor(classes, labels = []) {
    for (const name of classes) this.#names.set(spelling(name), name);
    for (const label of new Set(labels)) for (const { name } of partsOf(label)) this.#known(name);
  }

  get names() {
    return [...this.#names.values()];
  }

  /** The label with each of its classes in the known spelling. Throws if training would refuse it. */
  spelt(label) {
    const whole = this.#names.get(spelling(tidied(label)));
    if (whole) return whole;
    const parts = partsOf(label);
    const weights = parts.map(({ weight }) => parseFloat(weight?.replace(",", ".")));
    const weighted = parts.some(({ weight }) => weight);
    if (weighted && !(weights.every((weight) => weight >= 0 && weight < Infinity) && weights.some(Boolean))) {
      throw new InputError(`“${tidied(label)}” is no label. Give each class a weight, as in a:0.7|b:0.3, or none of them.`);
    }
    const written = ({ name, weight }) => this.#known(name) + (weight && parts.length > 1 ? `:${weight}` : "");
    return parts.map(written).join("|");
  }

  /** For a label that is stored already, and so must not be lost. */
  speltIfValid(label) {
    try {
      return this.spelt(label);
    } catch {
      return label;
    }
  }

  #known(name) {
    if (!this.#names.has(spelling(name))) this.#names.set(spelling(name), name);
    return this.#names.get(spelling(name));
  }
}
