// The demo: from a sample, a file or a drawing to what the page shows of it.

import { showAnswers, showMaps } from "./answers.js";
import { byId, isolated, percent } from "./elements.js";
import { image } from "./filters.js";
import { Network } from "./network.js";
import { paintFalls, sweep } from "./occlusion.js";
import { Pad } from "./pad.js";
import { greyOf, paintGrey } from "./pictures.js";
import { prepare } from "./view.js";

export const settings = JSON.parse(byId("settings").textContent);
export const network = await Network.load(settings);

const { view, heads, layers } = settings;
const pad = new Pad(byId("pad"), read);
const samples = document.querySelectorAll("#samples input");
let current = null; // the input in view, and its likeliest label

const say = (...words) => byId("said").replaceChildren(...words);
const chosenLayer = () => layers[byId("layer").value - 1];
const showLayerOf = (outputs, layer) => showMaps(outputs[layer], layers.indexOf(layer) + 1, layers.length);

async function read(grey, sample, started = performance.now()) {
  for (const each of samples) each.checked = each === sample;
  const pixels = grey && prepare(grey, view);
  const reading = (current = pixels && { pixels });
  if (!reading) {
    showResults(false);
    say(grey ? "No ink was found in that picture." : "Draw a character, pick a sample or drop an image.");
    return;
  }
  const layer = chosenLayer();
  const outputs = await network.run(pixels, [...heads.map((head) => head.name), layer]);
  if (reading !== current) return;
  const [label, probability] = showAnswers(outputs, heads);
  reading.label = label;
  showLayerOf(outputs, layer);
  for (const id of ["prepared", "falls"]) paintGrey(byId(id), image(view.size, view.size, pixels));
  byId("swept").textContent = "";
  showResults(true);
  say("Most like ", isolated(label), `, at ${percent(probability)}.`);
  performance.measure("glyph", { start: started });
}

function showResults(shown) {
  for (const part of document.querySelectorAll(".result")) part.hidden = !shown;
}

async function showLayer(step = 0) {
  byId("layer").valueAsNumber += step;
  const [reading, layer] = [current, chosenLayer()];
  const outputs = await network.run(reading.pixels, [layer]);
  if (reading === current) showLayerOf(outputs, layer);
}

async function showSweep() {
  const [reading, started] = [current, performance.now()];
  if (reading.sweeping) return;
  reading.sweeping = true;
  for await (const { falls, done } of sweep(network, reading.pixels, heads[0], heads[0].classes.indexOf(reading.label))) {
    if (reading !== current) return;
    paintFalls(byId("falls"), reading.pixels, view.size, falls);
    byId("swept").replaceChildren(...(done < 1 ? [percent(done)] : ["Swept for ", isolated(reading.label), "."]));
    await new Promise((resolve) => setTimeout(resolve)); // lets the browser draw, and take a new input
  }
  reading.sweeping = false;
  performance.measure("sweep", { start: started });
}

/** A sample's <img>, or a file. */
async function open(source, sample) {
  const started = performance.now();
  let picture;
  try {
    await source.decode?.();
    picture = await createImageBitmap(source);
  } catch {
    pad.clear();
    say(isolated(source.name), " is not an image that this browser can read. Use PNG or JPEG.");
    return;
  }
  const grey = greyOf(picture, view.long_side);
  pad.show(grey);
  await read(grey, sample, started);
}

function openFirst(files, event) {
  if (!files.length) return;
  event.preventDefault();
  open(files[0]);
}

byId("clear").onclick = () => pad.clear();
byId("undo").onclick = () => pad.undo();
byId("choose").onclick = () => byId("file").click();
byId("file").onchange = (event) => {
  openFirst(event.target.files, event);
  event.target.value = ""; // or the same file could not be chosen twice
};
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => openFirst(event.dataTransfer.files, event));
addEventListener("paste", (event) => openFirst(event.clipboardData.files, event));
// As radio buttons, the samples are one stop for the Tab key, and the arrow keys go through them.
for (const sample of samples) sample.onclick = () => open(sample.nextElementSibling, sample);
byId("layer").oninput = () => showLayer();
byId("shallower").onclick = () => showLayer(-1);
byId("deeper").onclick = () => showLayer(1);
byId("sweep").onclick = showSweep;

byId("demo").inert = false;
if (samples.length) samples[0].click();
else pad.clear();
