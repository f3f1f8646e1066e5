// The demo: from a sample, a file or a drawing to what the page shows of it.

import { showAnswers, showMaps } from "./answers.js";
import { byId, isolated, percent } from "./elements.js";
import { image } from "./filters.js";
import { Network } from "./network.js";
import { paintFalls, sweep } from "./occlusion.js";
import { Pad } from "./pad.js";
import { greyOf, paintGrey, partOf } from "./pictures.js";
import { statusOf } from "./status.js";
import { say, showVerdict } from "./verdict.js";
import { prepare } from "./view.js";

const LARGEST_PICTURE = 2048; // pixels on the longer side; a larger one is halved, to spare a phone's memory

export const settings = JSON.parse(byId("settings").textContent);
export const network = await Network.load(settings);

const { view, heads, layers } = settings;
const pad = new Pad(byId("pad"), read);
const samples = document.querySelectorAll("#samples input");
let current = null; // the input in view, and its likeliest label

const chosenLayer = () => layers[byId("layer").value - 1];
const showLayerOf = (outputs, layer) => showMaps(outputs[layer], layers.indexOf(layer) + 1, layers.length);

async function read(picture) {
  const started = performance.now();
  showControls();
  const reading = (current = picture && prepare(greyOf(picture), view));
  if (!reading) {
    showResults(false);
    say(picture ? "No writing was found in that picture." : "Draw a character, pick a sample or open a photograph.");
    if (picture) byId("said").dataset.status = "blank";
    performance.measure("glyph", { start: started });
    return;
  }
  const layer = chosenLayer();
  const outputs = await network.run(reading.pixels, [...heads.map((head) => head.name), settings.embedding, layer]);
  if (reading !== current) return;
  const best = showAnswers(outputs, settings);
  reading.label = best[0];
  showLayerOf(outputs, layer);
  for (const id of ["prepared", "falls"]) paintGrey(byId(id), image(view.size, view.size, reading.pixels));
  byId("swept").textContent = "";
  pad.markFound(reading.box);
  showResults(true);
  showVerdict(best, statusOf(best, outputs[settings.embedding].data, network.reference, settings), settings);
  performance.measure("glyph", { start: started });
}

function showControls() {
  for (const each of samples) each.checked = each === pad.shown.sample;
  byId("undo").disabled = !pad.canUndo;
  byId("refused").hidden = true;
  byId("to-draw").hidden = pad.isCropping;
  byId("to-crop").hidden = !pad.isCropping;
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

/** A sample's <img>, or a file. One that cannot be read leaves the pad and the answer as they are. */
async function open(source, sample) {
  let picture;
  try {
    await source.decode?.();
    picture = partOf(await createImageBitmap(source), [0, 0, 1, 1], 1, LARGEST_PICTURE);
  } catch {
    byId("refused").replaceChildren(isolated(source.name), " is not an image that this browser can read. Use PNG or JPEG.");
    byId("refused").hidden = false;
    return;
  }
  pad.show(picture, sample);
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
