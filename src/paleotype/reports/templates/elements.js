// What the scripts of all pages build with. Strings become text nodes, never markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child !== null));
  return made;
}

/** A user's text, whose direction of writing does not spill over the words around it. */
export const isolated = (text) => element("bdi", {}, text);

export const percent = (share, decimals = 0) => `${(100 * share).toFixed(decimals)}%`;

export const counted = (number, noun) => `${number.toLocaleString("en-GB")} ${noun}${number === 1 ? "" : "s"}`;

export function chance(name, probability) {
  const filled = element("span");
  filled.style.width = percent(probability, 1);
  return element(
    "span",
    { className: "chance" },
    isolated(name),
    element("span", { className: "bar" }, filled),
    element("span", {}, percent(probability, 1)),
  );
}
