// Cover each part of the input with paper in turn, and see how far the answer falls.

import { logOdds } from "./network.js";
import { BLUE, ORANGE, paint, tint } from "./pictures.js";

const COVER = 1 / 4; // of the input's side
const STEPS = 7; // places of the cover along a side, each half over the last
const PAPER = 255;

/** After each row of places, yields every pixel's mean fall in the target's log odds, and the row's share. */
export async function* sweep(network, pixels, head, target) {
  const { side } = network;
  const cover = Math.round(side * COVER);
  const starts = Array.from({ length: STEPS }, (_, step) => Math.round((step * (side - cover)) / (STEPS - 1)));
  const oddsOf = async (inputs) => {
    const batch = new Uint8Array(inputs.length * pixels.length);
    inputs.forEach((input, place) => batch.set(input, place * pixels.length));
    const { data } = (await network.run(batch, [head.name]))[head.name];
    const classes = head.classes.length;
    return inputs.map((_, place) => logOdds(data.subarray(place * classes, (place + 1) * classes), head, target));
  };
  const [whole] = await oddsOf([pixels]);
  const [falls, times] = [new Float32Array(pixels.length), new Uint8Array(pixels.length)];
  for (const [row, top] of starts.entries()) {
    const squares = starts.map((left) =>
      Array.from({ length: cover ** 2 }, (_, at) => (top + Math.floor(at / cover)) * side + left + (at % cover)),
    );
    for (const place of squares.flat()) times[place] += 1;
    // Covering bare paper changes nothing.
    const inked = squares.filter((square) => square.some((place) => pixels[place] !== PAPER));
    const odds = inked.length ? await oddsOf(inked.map((square) => covered(pixels, square))) : [];
    inked.forEach((square, number) => square.forEach((place) => (falls[place] += whole - odds[number])));
    yield { falls: falls.map((fall, place) => fall / (times[place] || 1)), done: (row + 1) / STEPS };
  }
}

function covered(pixels, square) {
  const copy = pixels.slice();
  for (const place of square) copy[place] = PAPER;
  return copy;
}

export function paintFalls(canvas, pixels, side, falls) {
  const most = falls.reduce((sofar, fall) => Math.max(sofar, Math.abs(fall)), 1e-6);
  paint(canvas, side, side, (place, channel) => {
    const level = tint((falls[place] > 0 ? ORANGE : BLUE)[channel], Math.abs(falls[place]) / most);
    return level * (0.35 + (0.65 * pixels[place]) / PAPER);
  });
}
