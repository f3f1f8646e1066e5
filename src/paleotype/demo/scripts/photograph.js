// Finds the character in a photograph, step for step as views/photograph.py does.

import { boxAround, closed, connectedParts, cropped, dilated, gapBetween, greatest, mapped, padded, ranked, smoothed } from "./filters.js";
import { withoutRuling } from "./ruling.js";

const longSide = ({ width, height }) => Math.max(width, height);
const negative = (grey) => mapped(grey, (level) => 255 - level);

/** The image with only its character left: no desk, shadows, ruled lines or distant marks. */
export function isolateCharacter(grey, view) {
  if (Math.min(grey.width, grey.height) < view.SMALLEST_PHOTOGRAPH) return grey;
  const [ink, ruled] = withoutRuling(inkOf(isLightOnDark(grey, view) ? negative(grey) : grey, view), view);
  const smooth = smoothed(ink);
  const window = busiestWindow(ink, view);
  const levels = cropped(smooth, ...window).data;
  const darkest = greatest(levels);
  if (darkest < view.FAINTEST_STROKE) return mapped(grey, () => 255);
  const { parts, numbers } = connectedParts(mapped(smooth, (level) => level > view.OUTLINE * darkest));
  numbers.data.forEach((number, place) => smooth.data[place] > view.CORE * darkest && (parts[number - 1].isDark = true));
  const weights = new Float64Array(parts.length);
  cropped(numbers, ...window).data.forEach((number, place) => number && (weights[number - 1] += levels[place]));
  const [kept, [left, top, right, bottom]] = characterParts(parts, parts[weights.indexOf(greatest(weights))], grey, view);
  if (!ruled && right - left >= view.FILLED * grey.width && bottom - top >= view.FILLED * grey.height) return grey;
  const character = dilated(mapped(numbers, (number) => number && kept.has(parts[number - 1])), 1);
  return mapped(ink, (level, place) => 255 - level * character.data[place]);
}

function paperOf(grey, fraction) {
  const reach = Math.floor(longSide(grey) / fraction);
  return cropped(closed(padded(grey, reach), reach), reach, reach, grey.width + reach, grey.height + reach);
}

function isLightOnDark(grey, view) {
  const smooth = smoothed(grey);
  const lighter = greatest(smooth.data) - greatest(negative(paperOf(negative(smooth), view.FINE / 2)).data);
  const darker = greatest(mapped(paperOf(smooth, view.FINE / 2), (paper, place) => paper - smooth.data[place]).data);
  return 2 * lighter > darker;
}

function inkOf(grey, view) {
  const smooth = smoothed(grey);
  const dimmest = (greatest(smooth.data) >> 1) + 1;
  const share = (paper, place) => Math.floor((255 * Math.max(paper - grey.data[place], 0)) / Math.max(paper, dimmest));
  const [fine, broad] = [view.FINE, view.BROAD].map((fraction) => mapped(paperOf(smooth, fraction), share));
  const grain = ranked(fine.data, fine.data.length >> 1);
  return mapped(broad, (level, place) => Math.max((level >= view.SOLID_INK ? level : fine.data[place]) - grain, 0));
}

/** Gives the sum of `valueAt` over any box, from a summed-area table. */
function boxSums({ width, height }, valueAt) {
  const sums = new Float64Array((width + 1) * (height + 1));
  const at = (x, y) => y * (width + 1) + x;
  for (let y = 0; y < height; y++) {
    for (let x = 0, row = 0; x < width; x++) sums[at(x + 1, y + 1)] = sums[at(x + 1, y)] + (row += valueAt(x, y));
  }
  return ([left, top, right, bottom]) => sums[at(right, bottom)] - sums[at(left, bottom)] - sums[at(right, top)] + sums[at(left, top)];
}

function busiestWindow(ink, view) {
  const { width, height, data } = ink;
  const reach = Math.floor(longSide(ink) / view.AROUND);
  const across = boxSums(ink, (x, y) => x && (data[y * width + x] - data[y * width + x - 1]) ** 2);
  const down = boxSums(ink, (x, y) => y && (data[y * width + x] - data[(y - 1) * width + x]) ** 2);
  let [best, most] = [null, -1];
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      const box = [Math.max(x - reach, 0), Math.max(y - reach, 0), Math.min(x + reach + 1, width), Math.min(y + reach + 1, height)];
      const score = Math.min(across(box), down(box)) * ((y + 1) * (height - y) * (x + 1) * (width - x));
      if (score > most) [best, most] = [box, score];
    }
  }
  return best;
}

function characterParts(parts, first, grey, view) {
  const size = [grey.width, grey.height];
  const isInside = ({ start, end }) => size.every((length, axis) => start[axis] > 0 && end[axis] < length);
  const isSpanning = ({ start, end }) => size.some((length, axis) => start[axis] === 0 && end[axis] === length);
  const isOverMiddle = ({ start, end }) => size.every((length, axis) => 2 * start[axis] <= length && 2 * end[axis] >= length);
  const isCentral = (part) => isOverMiddle(part) && (isInside(part) || isSpanning(part));
  for (const kept = new Set([first]); ; ) {
    const box = boxAround([...kept]);
    const side = Math.max(box[2] - box[0], box[3] - box[1], view.LEAST_SIDE * longSide(grey));
    const largest = greatest([...kept].map((part) => part.area));
    const joining = parts.filter((part) => {
      const [gap, length] = [gapBetween(part, box), Math.max(part.end[0] - part.start[0], part.end[1] - part.start[1])];
      const near = gap <= view.WIDEST_GAP * side && length <= view.LONGEST_PART * side;
      const belongs = (near && (isInside(part) || gap <= 0)) || (isCentral(part) && gap <= view.WIDEST_GAP * length);
      return belongs && part.isDark && part.area >= view.LEAST_PART * largest && !kept.has(part);
    });
    if (!joining.length) {
      const enclosed = parts.filter(({ start, end }) => [0, 1].every((axis) => start[axis] >= box[axis] && end[axis] <= box[axis + 2]));
      return [new Set(enclosed), box];
    }
    for (const part of joining) kept.add(part);
  }
}
