// Follows elements.js.

const { pages, planes, marks } = JSON.parse(byId("data").textContent);
const [plot, method, only, pictured, chosen, legend] = ["plot", "method", "class", "pictured", "chosen", "legend"].map(byId);
const MOST_IN_LEGEND = 45;
let current = 0;

function mark(label) {
  const [colour, shape] = marks[label];
  const node = element("span", {}, shape);
  node.style.color = colour;
  return node;
}

function card(page, lead) {
  const caption = element("figcaption", {}, element("b", {}, `${lead} ${page.label}`), element("br"), isolated(page.name));
  return element("figure", {}, element("img", { src: page.thumbnail, alt: "" }), caption);
}

function draw() {
  const plane = planes[method.value];
  const page = pages[current];
  const points = pages.map(({ label, name, thumbnail }, place) => {
    const isPictured = pictured.checked && plane.pictured.includes(place);
    const point = isPictured ? element("img", { src: thumbnail, alt: name }) : mark(label);
    const [x, y] = plane.points[place];
    Object.assign(point.style, { left: `${6 + 88 * x}%`, top: `${94 - 88 * y}%`, color: marks[label][0] });
    point.title = `${label}: ${name}`;
    point.classList.toggle("faint", only.value !== "" && only.value !== label);
    point.classList.toggle("current", place === current);
    point.classList.toggle("near", page.nearest.some(([other]) => other === place));
    point.addEventListener("click", () => choose(place));
    return point;
  });
  plot.replaceChildren(...points);
  chosen.replaceChildren(
    element("div", { className: "asked" }, card(page, "")),
    ...page.nearest.map(([place, alike]) => card(pages[place], alike.toFixed(2))),
  );
}

function choose(place) {
  current = (place + pages.length) % pages.length;
  draw();
}

plot.addEventListener("keydown", (event) => {
  const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
  if (step) choose(current + step);
});
const labels = Object.keys(marks);
method.append(...Object.keys(planes).reverse().map((name) => new Option(name)));
only.append(...labels.map((label) => new Option(label, label)));
if (labels.length <= MOST_IN_LEGEND) legend.append(...labels.map((label) => element("div", {}, mark(label), ` ${label}`)));
for (const control of [method, only, pictured]) control.addEventListener("change", draw);
draw();
