// Follows elements.js. The chosen page is kept in the address, so that links, Back and a reload all work.

const { pages, asked, plotted, projections, marks } = JSON.parse(byId("data").textContent);
const [plot, method, only, pictured, search] = ["plot", "method", "class", "pictured", "search"].map(byId);
const MOST_IN_LEGEND = 63; // as many as have a mark of their own
const MOST_FOUND = 30;

/** Without case or accents. */
const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const searched = pages.map(({ name, book, label }) => plain(`${name} ${book} ${label}`));
const address = (place) => `#page-${place}`;

function current() {
  const place = Number(location.hash.match(/^#page-(\d+)$/)?.[1]);
  return place in pages ? place : (asked[0] ?? plotted[0]);
}

function mark(label) {
  const [colour, shape] = marks[label];
  const node = element("span", {}, shape);
  node.style.color = colour;
  return node;
}

function card({ name, label, guessed, thumbnail }, lead) {
  const picture = thumbnail
    ? element("img", { src: thumbnail, alt: "" })
    : element("div", { className: "no-picture soft" }, "No picture");
  const title = element("b", {}, `${lead} ${guessed ? "read as " : ""}`, isolated(label));
  return element("figure", {}, picture, element("figcaption", {}, title, element("br"), isolated(name)));
}

function link(place) {
  const made = element("a", { href: address(place) }, isolated(pages[place].name));
  made.setAttribute("aria-current", place === current());
  return made;
}

function drawNeighbours() {
  const page = pages[current()];
  byId("heading").replaceChildren("Nearest to ", isolated(page.name));
  byId("chosen").replaceChildren(
    element("div", { className: "asked" }, card(page, "")),
    ...page.nearest.map(([place, alike]) => element("a", { href: address(place) }, card(pages[place], alike.toFixed(2)))),
  );
  if (asked.length) byId("asked").replaceChildren("Asked about:", ...asked.map(link));
}

function drawPlot() {
  const projection = projections[method.value];
  const chosen = current();
  const near = pages[chosen].nearest.map(([place]) => place);
  const points = plotted.map((place, at) => {
    const { label, name, thumbnail } = pages[place];
    const isPictured = pictured.checked && projection.pictured.includes(at);
    const point = isPictured ? element("img", { src: thumbnail, alt: name }) : mark(label);
    const [x, y] = projection.points[at];
    Object.assign(point.style, { left: `${6 + 88 * x}%`, top: `${94 - 88 * y}%`, color: marks[label][0] });
    point.title = `${label}: ${name}`;
    point.classList.toggle("faint", only.value !== "" && only.value !== label);
    point.classList.toggle("current", place === chosen);
    point.classList.toggle("near", near.includes(place));
    point.addEventListener("click", () => location.assign(address(place)));
    return point;
  });
  plot.replaceChildren(...points);
  const absent = [chosen, ...near].filter((place) => !plotted.includes(place)).length;
  byId("unplotted").textContent = absent ? `The plot lacks ${absent} of these ${near.length + 1} pages.` : "";
}

function drawFound() {
  const words = plain(search.value).split(/\s+/).filter(Boolean);
  const found = [...pages.keys()].filter((place) => words.every((word) => searched[place].includes(word)));
  const more = found.length > MOST_FOUND ? `, the first ${MOST_FOUND}` : "";
  const summary = found.length ? `${counted(found.length, "page")}${more}:` : "No page matches.";
  byId("found").replaceChildren(...(words.length ? [summary, ...found.slice(0, MOST_FOUND).map(link)] : []));
}

function draw() {
  drawFound();
  drawNeighbours();
  drawPlot();
}

addEventListener("hashchange", () => {
  const byLink = document.activeElement.matches("a"); // which drawing replaces, and its focus with it
  draw();
  if (byLink) byId("heading").focus();
});
search.addEventListener("input", drawFound);
search.addEventListener("keydown", (event) => {
  if (event.key === "Enter") byId("found").querySelector("a")?.click();
});
plot.addEventListener("keydown", (event) => {
  const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
  if (step) location.replace(address(plotted.at((plotted.indexOf(current()) + step) % plotted.length)));
});
const labels = Object.keys(marks);
method.append(...Object.keys(projections).reverse().map((name) => new Option(name)));
only.append(...labels.map((label) => new Option(label, label)));
if (labels.length <= MOST_IN_LEGEND) {
  byId("legend").append(...labels.map((label) => element("div", {}, mark(label), " ", isolated(label))));
}
for (const control of [method, only, pictured]) control.addEventListener("change", drawPlot);
draw();
