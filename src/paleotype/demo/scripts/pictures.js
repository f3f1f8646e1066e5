// Between the browser's pictures and arrays of numbers.

import { image, mapped, separably } from "./filters.js";

export function contextOf(width, height) {
  return new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
}

/** A copy of the part of a picture in a box of shares, enlarged if its short side is under `least`, and halved while its long side is over `most`. */
export function partOf(picture, box, least, most = Infinity) {
  const [left, top, right, bottom] = box.map((share, at) => Math.round(share * (at % 2 ? picture.height : picture.width)));
  const sides = [right - left, bottom - top].map((length) => Math.max(length, 1));
  const scale = Math.max(Math.min(least / Math.min(...sides), 8), 1) / 2 ** Math.max(Math.ceil(Math.log2(Math.max(...sides) / most)), 0);
  const context = contextOf(...sides.map((length) => Math.ceil(length * scale)));
  context.imageSmoothingQuality = "high";
  context.drawImage(picture, left, top, ...sides, 0, 0, context.canvas.width, context.canvas.height);
  return context.canvas;
}

/** Halved, as a scan is when it is decoded, for as long as that leaves `longSide` pixels. */
export function reducedTo(grey, longSide) {
  const { width, height } = grey;
  const spare = Math.min(Math.max(width, height), 2 * Math.min(width, height)) / longSide;
  const reduction = 2 ** Math.floor(Math.log2(spare));
  if (reduction <= 1) return grey;
  const means = separably(grey, (length) => {
    const shorter = new Float32Array(Math.ceil(length / reduction));
    return (row) => {
      shorter.fill(0);
      for (let x = 0; x < length; x++) shorter[Math.floor(x / reduction)] += row[x];
      return shorter.map((sum, at) => sum / Math.min(reduction, length - at * reduction));
    };
  });
  return mapped(means, Math.round);
}

/** The grey levels of a canvas. */
export function greyOf(canvas) {
  const { width, height } = canvas;
  const { data } = canvas.getContext("2d").getImageData(0, 0, width, height);
  const grey = image(width, height);
  const levels = new Float64Array(width * height);
  let covered = 0;
  let lightness = 0;
  for (let place = 0, at = 0; place < levels.length; place++, at += 4) {
    levels[place] = 0.299 * data[at] + 0.587 * data[at + 1] + 0.114 * data[at + 2];
    covered += data[at + 3] / 255;
    lightness += (data[at + 3] / 255) * levels[place];
  }
  // Light ink on nothing would vanish on white paper.
  const paper = covered < levels.length / 2 && lightness > 128 * covered ? 0 : 255;
  for (let place = 0; place < levels.length; place++) {
    grey.data[place] = Math.round(paper + (data[4 * place + 3] / 255) * (levels[place] - paper));
  }
  return grey;
}

/** `levelAt` takes a place, counted row by row, and a channel: 0 for red, 1 for green, 2 for blue. */
export function paint(canvas, width, height, levelAt) {
  const data = new Uint8ClampedArray(4 * width * height);
  for (let at = 0; at < data.length; at++) data[at] = at % 4 === 3 ? 255 : levelAt(at >> 2, at % 4);
  show(canvas, new ImageData(data, width));
}

/** Not by `paint`, whose call for each channel is slow on an image of a user's size. */
export function paintGrey(canvas, { width, data: levels }) {
  const data = new Uint8ClampedArray(4 * levels.length).fill(255);
  for (let place = 0; place < levels.length; place++) data[4 * place] = data[4 * place + 1] = data[4 * place + 2] = levels[place];
  show(canvas, new ImageData(data, width));
}

function show(canvas, pixels) {
  Object.assign(canvas, { width: pixels.width, height: pixels.height }).getContext("2d").putImageData(pixels, 0, 0);
}

/** One channel, from white at a share of 0 to its level at 1. */
export const tint = (level, share) => 255 + (level - 255) * share;

export const BLUE = [20, 78, 134];
export const ORANGE = [230, 126, 0];
