// The glyph view: polarity, crop and resize, step for step as views/glyph.py has them.

import { blurred, boxAround, closed, connectedParts, cropped, dilated, gapBetween, greatest, mapped, ranked, separably } from "./filters.js";
import { isolateCharacter } from "./photograph.js";
import { reducedTo } from "./pictures.js";

/**
 * The model's input for a grey image, and the ink's box in shares of the image; or null if there is no ink.
 * `view` also holds the constants of the Python modules.
 */
export function prepare(grey, view) {
  const reduced = reducedTo(grey, view.long_side);
  const input = cutGlyph(reduced, view);
  const tooSmall = view.isolate && input && input.span < view.SHARP_ENOUGH * view.size;
  return tooSmall && reduced !== grey ? cutGlyph(reducedTo(grey, 2 * view.long_side), view) : input;
}

function cutGlyph(grey, view) {
  let ink = inkOf(view.isolate ? isolateCharacter(grey, view) : grey);
  const smooth = blurred(ink, 1, true);
  const darkest = greatest(smooth.data);
  if (darkest < view.FAINTEST_INK) return null;
  const box = inkBox(mapped(smooth, (level) => level > view.INK * darkest), view);
  ink = cropped(ink, ...box);
  const longer = Math.max(ink.width, ink.height);
  const grown = Math.max(0, Math.trunc((view.pen * longer - strokeWidth(ink)) / 2 + 0.5));
  if (grown) ink = dilated(cropped(ink, -grown, -grown, ink.width + grown, ink.height + grown), grown);

  const span = Math.max((longer + 2 * grown) / view.FILL, view.frame * Math.max(grey.width, grey.height));
  const square = separably(ink, () => (row) => resampled(row, span / view.size, view.size));
  const most = Math.max(greatest(square.data), 1e-6);
  const clipped = (level) => Math.min(Math.max((level / most - view.PAPER) / (1 - view.PAPER), 0), 1);
  const levels = mapped(square, clipped);
  const pixels = Uint8Array.from((view.pen ? levels : sharpened(levels, view)).data, (level) => 255.5 - 255 * level);
  return { pixels, span, box: box.map((edge, at) => edge / (at % 2 ? grey.height : grey.width)) };
}

function sharpened(levels, view) {
  const { width, data } = levels;
  const stepTo = (level, place) =>
    Math.max(place % width ? Math.abs(level - data[place - 1]) : 0, place >= width ? Math.abs(level - data[place - width]) : 0);
  const amount = Math.min(Math.max((view.SHARP - greatest(data.map(stepTo))) * view.SHARPENING, 0), view.MOST_SHARPENING);
  const around = blurred(levels, 1).data;
  const crisp = mapped(levels, (level, place) => Math.max(level + amount * (level - around[place]), 0));
  const most = Math.max(greatest(crisp.data), 1e-6);
  return mapped(crisp, (level) => level / most);
}

function inkOf(grey) {
  const { width, height, data } = grey;
  const reach = Math.floor(Math.max(width, height) / 4);
  const sides = [[0, 0, width, 1], [0, height - 1, width, height], [0, 0, 1, height], [width - 1, 0, width, height]];
  const edge = sides.flatMap((side) => [...cropped(grey, ...side).data]);
  const usual = ranked(edge, edge.length >> 1);
  const relief = mapped(grey, (level) => level - usual);
  const around = blurred(relief, reach).data;
  let skew = 0;
  for (let place = 0; place < data.length; place++) {
    const level = relief.data[place] - around[place];
    skew += level * level * level;
  }
  const darkOnLight = skew > 0 ? mapped(grey, (level) => 255 - level) : grey;
  const ink = mapped(closed(darkOnLight, reach), (paper, place) => paper - darkOnLight.data[place]);
  const grain = ranked(ink.data, Math.floor(data.length / 3));
  return mapped(ink, (level) => Math.max(level - grain, 0));
}

function inkBox(inked, view) {
  const size = [inked.width, inked.height];
  const isRuled = ({ start, end }) =>
    size.some((length, axis) => end[axis] <= view.RIM * length || start[axis] >= (1 - view.RIM) * length);
  const all = connectedParts(inked).parts;
  const parts = all.every(isRuled) ? all : all.filter((part) => !isRuled(part));
  const largest = greatest(parts.map((part) => part.area));
  const main = boxAround(parts.filter((part) => part.area >= view.MAIN_PART * largest));
  const near = view.NEAR * Math.max(main[2] - main[0], main[3] - main[1]);
  return boxAround(parts.filter((part) => part.area >= view.SPECK * largest && gapBetween(part, main) <= near));
}

function strokeWidth(ink) {
  const half = greatest(ink.data) / 2;
  const { width, data } = cropped(mapped(ink, (level) => level >= half), -1, -1, ink.width + 1, ink.height + 1);
  let [area, steps] = [0, 0];
  for (let place = width; place < data.length; place++) {
    area += data[place];
    steps += (data[place] !== data[place - 1]) + (data[place] !== data[place - width]);
  }
  return ((8 / Math.PI) * area) / steps;
}

function resampled(row, step, side) {
  const start = Math.floor((row.length - side * step) / 2);
  const width = Math.max(step, 1);
  return new Float32Array(side).map((_, place) => {
    const centre = start + (place + 0.5) * step - 0.5;
    let sum = 0;
    for (let x = Math.max(Math.floor(centre - width), 0); x < Math.min(centre + width, row.length); x++) {
      sum += row[x] * Math.min(Math.max((width + 1) / 2 - Math.abs(centre - x), 0), 1);
    }
    return sum / width;
  });
}
