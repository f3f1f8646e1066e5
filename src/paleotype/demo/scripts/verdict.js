// The answer in words: the character, its Unicode name and script, its status and its stroke primitives.

import { byId, element, isolated, percent } from "./elements.js";
import { MEANINGS } from "./status.js";

const SVG = "http://www.w3.org/2000/svg";

/** A picture, since few devices have a font for every script. */
export function exampleOf({ picture, text }) {
  return element("span", { className: "example" }, picture ? element("img", { src: picture, alt: text ?? "" }) : (text ?? null));
}

export function say(...words) {
  byId("character").replaceChildren();
  byId("said").replaceChildren(...words);
  delete byId("said").dataset.status;
}

export function showVerdict([label, probability], status, { classes, notACharacter, primitives }) {
  const character = classes[label];
  const title = label === notACharacter ? "Not a character" : (character.name ?? label);
  const script = character.script ? `${character.script} script, ` : "";
  const trust = status ? [element("b", { className: "status" }, status), ` ${MEANINGS[status]}`] : [];
  say(element("strong", {}, isolated(title)), element("span", {}, `${script}${percent(probability, 1)}`), element("span", {}, ...trust));
  if (status) byId("said").dataset.status = status;
  if (character.picture || character.text) byId("character").append(exampleOf(character));

  const strokes = character.strokes ?? [];
  byId("strokes").hidden = !strokes.length;
  byId("primitives").replaceChildren(...strokes.map((name) => element("li", {}, drawn(primitives[name]), name.replace("-", " "))));
}

function drawn(outline) {
  const [picture, path] = ["svg", "path"].map((tag) => document.createElementNS(SVG, tag));
  picture.setAttribute("viewBox", "0 0 24 24");
  path.setAttribute("d", outline);
  picture.append(path);
  return picture;
}
