// Rubs out the lines of ruled or squared paper, step for step as views/ruling.py does.

import { greatest, mapped, smoothed, transposed } from "./filters.js";

/** The ink without ruled lines in either direction, and whether there were any. */
export function withoutRuling(ink, view) {
  const reach = Math.floor(Math.max(ink.width, ink.height) / 128) + 2;
  const darkest = greatest(smoothed(ink).data);
  let ruled = false;
  for (let turn = 0; turn < 2; turn++) {
    const lines = ruledLines(straightLines(ink, reach, view), ink.width, darkest, view);
    ink = transposed(rubbedOut(ink, lines, reach, view));
    ruled ||= lines.length > 0;
  }
  return [ink, ruled];
}

const within = (place, length) => Math.min(Math.max(place, 0), length - 1);
const levelAt = ({ width, height, data }, x, y) => data[within(y, height) * width + within(x, width)];

function ridgePoints(ink, reach, view) {
  const points = [];
  for (let y = 0; y < ink.height; y++) {
    for (let x = 0; x < ink.width; x++) {
      const level = ink.data[y * ink.width + x];
      if (level < view.RIDGE || level <= levelAt(ink, x, y - 1) || level < levelAt(ink, x, y + 1)) continue;
      if (level - Math.max(levelAt(ink, x, y - reach), levelAt(ink, x, y + reach)) >= view.RIDGE) points.push({ x, y, level });
    }
  }
  return points;
}

function straightLines(ink, reach, view) {
  const { width, height } = ink;
  const points = ridgePoints(ink, reach, view);
  // For each row of the middle column, the longest line through it.
  const [lengths, rises] = [new Int32Array(height + 2 * width), []];
  for (let slope = -view.SLOPES; slope <= view.SLOPES; slope++) {
    const rise = new Int32Array(width).map((_, x) => Math.floor((slope * (x - (width >> 1))) / view.SLOPES + 0.5));
    const votes = new Int32Array(lengths.length);
    for (const { x, y } of points) votes[y - rise[x] + width]++;
    for (let middle = 1; middle < votes.length - 1; middle++) {
      const length = votes[middle - 1] + votes[middle] + votes[middle + 1];
      if (length > lengths[middle]) [lengths[middle], rises[middle]] = [length, rise];
    }
  }
  const lines = [];
  while (greatest(lengths) >= view.SHORTEST_LINE * width) {
    const middle = lengths.indexOf(greatest(lengths));
    const rows = rises[middle].map((rise) => middle - width + rise);
    const levels = Uint8Array.from(points.filter(({ x, y }) => Math.abs(y - rows[x]) <= 1), (point) => point.level).sort();
    lines.push({ rows, length: levels.length, level: levels[(3 * levels.length) >> 2] });
    lengths.fill(0, Math.max(middle - reach, 0), middle + reach + 1);
  }
  return lines;
}

function ruledLines(found, width, darkest, view) {
  const lines = found.filter((line) => line.length >= view.EVEN_LENGTH * found[0].length);
  if (lines.length >= view.MANY_LINES) return lines;
  return lines.filter((line) => line.level < darkest * (line.length >= view.WHOLE_WIDTH * width ? view.PALER_LINE : view.FAINT_LINE));
}

function rubbedOut(ink, lines, reach, view) {
  const rubbed = mapped(ink, (level) => level);
  const beside = (x, y) => Math.max(levelAt(ink, x - 1, y), levelAt(ink, x, y), levelAt(ink, x + 1, y));
  for (const { rows, level } of lines) {
    rows.forEach((row, x) => {
      const crossing = Math.min(beside(x, row - reach), beside(x, row + reach));
      for (let y = Math.max(row - reach + 1, 0); y < Math.min(row + reach, ink.height); y++) {
        const place = y * ink.width + x;
        if (rubbed.data[place] <= view.ON_LINE * level) rubbed.data[place] = Math.min(rubbed.data[place], crossing);
      }
    });
  }
  return rubbed;
}
