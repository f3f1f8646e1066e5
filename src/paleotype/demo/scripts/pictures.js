// Between the browser's pictures and arrays of numbers.

import { image } from "./filters.js";

export function contextOf(width, height) {
  return new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
}

/** Halved, as a scan is when it is decoded, for as long as that leaves `longSide` pixels. */
export function greyOf(picture, longSide) {
  const reduction = 2 ** Math.max(0, Math.floor(Math.log2(Math.max(picture.width, picture.height) / longSide)));
  const [width, height] = [picture.width, picture.height].map((length) => Math.ceil(length / reduction));
  const context = contextOf(width, height);
  context.imageSmoothingQuality = "high";
  context.drawImage(picture, 0, 0, width, height);
  const { data } = context.getImageData(0, 0, width, height);
  const level = (place) => 0.299 * data[4 * place] + 0.587 * data[4 * place + 1] + 0.114 * data[4 * place + 2];
  const opacity = (place) => data[4 * place + 3] / 255;

  let [covered, lightness] = [0, 0];
  for (let place = 0; place < width * height; place++) {
    covered += opacity(place);
    lightness += opacity(place) * level(place);
  }
  // Light ink on nothing would vanish on white paper.
  const paper = covered < (width * height) / 2 && lightness > 128 * covered ? 0 : 255;
  const grey = new Float32Array(width * height).map((_, at) => Math.round(paper + opacity(at) * (level(at) - paper)));
  return image(width, height, grey);
}

/** `levelAt` takes a place, counted row by row, and a channel: 0 for red, 1 for green, 2 for blue. */
export function paint(canvas, width, height, levelAt) {
  const pixels = new ImageData(width, height);
  const { data } = pixels;
  for (let at = 0; at < data.length; at++) data[at] = at % 4 === 3 ? 255 : levelAt(at >> 2, at % 4);
  Object.assign(canvas, { width, height }).getContext("2d").putImageData(pixels, 0, 0);
}

export const paintGrey = (canvas, { width, height, data }) => paint(canvas, width, height, (place) => data[place]);

/** One channel, from white at a share of 0 to its level at 1. */
export const tint = (level, share) => 255 + (level - 255) * share;

export const BLUE = [20, 78, 134];
export const ORANGE = [230, 126, 0];
