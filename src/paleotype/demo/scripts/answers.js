// What the model made of the input: each head's likeliest classes, and a layer's feature maps.

import { byId, chance, counted, element, isolated } from "./elements.js";
import { greatest } from "./filters.js";
import { probabilities } from "./network.js";
import { BLUE, paint, tint } from "./pictures.js";
import { exampleOf } from "./verdict.js";

const SHOWN = { main: 5, other: 3, multi: 16 };
const MOST_MAPS = 128;

export function showAnswers(outputs, { heads, classes }) {
  const [main, ...others] = heads.map((head, place) => {
    const chances = probabilities(outputs[head.name].data, head).map((share, at) => [head.classes[at], share]);
    const shown = head.kind === "multi" ? SHOWN.multi : place ? SHOWN.other : SHOWN.main;
    return chances.sort(([, one], [, other]) => other - one).slice(0, shown);
  });
  const pictured = Object.values(classes).some(({ picture, text }) => picture || text);
  const likely = (pair) => row(pair, pictured ? exampleOf(classes[pair[0]]) : null, classes[pair[0]].name);
  byId("likeliest").replaceChildren(...main.map(likely));
  const section = (chances, place) => {
    const { name, kind } = heads[place + 1];
    const remark = kind === "multi" ? element("small", {}, " each present or not") : null;
    const heading = element("h3", {}, isolated(name), remark);
    return element("section", {}, heading, element("ol", { className: "chances" }, ...chances.map((pair) => row(pair))));
  };
  byId("heads").replaceChildren(...others.map(section));
  return main[0];
}

function row([label, probability], picture = null, name = null) {
  const item = element("li", {}, picture, chance(label, probability));
  if (name) item.querySelector("bdi").replaceChildren(element("span", { className: "name" }, name), element("small", {}, label));
  Object.assign(item.dataset, { label, probability });
  return item;
}

export function showMaps({ data, dims }, number, layers) {
  const [, filters, height, width] = dims;
  const maps = byId("maps");
  const count = Math.min(filters, MOST_MAPS);
  while (maps.children.length > count) maps.lastChild.remove();
  while (maps.children.length < count) maps.append(element("canvas", { title: `Filter ${maps.children.length}` }));
  for (const [filter, canvas] of [...maps.children].entries()) {
    const map = data.subarray(filter * height * width, (filter + 1) * height * width);
    const most = Math.max(greatest(map), 1e-6);
    paint(canvas, width, height, (place, channel) => tint(BLUE[channel], Math.max(map[place], 0) / most));
  }
  const size = `${counted(filters, "filter")}, ${width} × ${height}`;
  const shown = count < filters ? `the first ${count} of ` : "";
  byId("layer-name").textContent = `Layer ${number} of ${layers}: ${shown}${size}`;
}
