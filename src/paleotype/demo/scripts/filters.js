// The few image operations that the glyph view takes from OpenCV. An image is {width, height, data}.

export const image = (width, height, data = new Float32Array(width * height)) => ({ width, height, data });

// Plain loops here and below: on typed arrays they are several times faster than `map` and `reduce`.
export function mapped({ width, height, data }, change) {
  const changed = image(width, height);
  for (let place = 0; place < data.length; place++) changed.data[place] = change(data[place], place);
  return changed;
}

export function greatest(values) {
  let most = -Infinity;
  for (let place = 0; place < values.length; place++) if (values[place] > most) most = values[place];
  return most;
}

/** Beyond the edges it is zero. */
export function cropped(source, left, top, right, bottom) {
  const part = image(right - left, bottom - top);
  for (let y = Math.max(top, 0); y < Math.min(bottom, source.height); y++) {
    const row = source.data.subarray(y * source.width, (y + 1) * source.width);
    part.data.set(row.subarray(Math.max(left, 0), right), (y - top) * part.width + Math.max(-left, 0));
  }
  return part;
}

/** With its edges repeated for `reach` pixels on every side. */
export function padded(source, reach) {
  return separably(source, (length) => {
    const longer = new Float32Array(length + 2 * reach);
    return (row) => {
      longer.fill(row[0], 0, reach).fill(row[length - 1], reach + length).set(row, reach);
      return longer;
    };
  });
}

export function transposed({ width, height, data }) {
  return mapped(image(height, width), (_, place) => data[(place % height) * width + Math.floor(place / height)]);
}

/** Filter each row, then each column. `filterFor` takes their length, and gives a filter that may reuse its arrays. */
export function separably(source, filterFor) {
  const turned = ({ width, height, data }) => {
    const filter = filterFor(width);
    let columns;
    for (let y = 0; y < height; y++) {
      const row = filter(data.subarray(y * width, (y + 1) * width));
      columns ??= new Float32Array(height * row.length);
      for (let x = 0; x < row.length; x++) columns[x * height + y] = row[x];
    }
    return image(height, columns.length / height, columns);
  };
  return turned(turned(source));
}

/** The mean within `reach`. Beyond the edges is zero, or with `repeat`, the edge itself. */
export function blurred(source, reach, repeat = false) {
  const span = 2 * reach + 1;
  return separably(source, (length) => {
    const [padded, means] = [new Float32Array(length + 2 * reach), new Float32Array(length)];
    return (row) => {
      if (repeat) padded.fill(row[0], 0, reach).fill(row[length - 1], reach + length);
      padded.set(row, reach);
      let sum = 0;
      for (let x = 0; x < span - 1; x++) sum += padded[x];
      for (let x = 0; x < length; x++) {
        sum += padded[x + span - 1];
        means[x] = sum / span;
        sum -= padded[x];
      }
      return means;
    };
  });
}

/** The mean of 3 × 3 pixels, in whole levels. */
export const smoothed = (source) => mapped(blurred(source, 1, true), Math.round);

/** The greatest within `reach`, or with a `sign` of -1, the least. */
export function dilated(source, reach, sign = 1) {
  // Van Herk's way: with the row cut in blocks of a window's span, each window is the end of one and the start of the next.
  const span = 2 * reach + 1;
  return separably(source, (length) => {
    const [padded, fromStart, toEnd] = [0, 1, 2].map(() => new Float32Array(length + 2 * reach).fill(-Infinity));
    const best = new Float32Array(length);
    return (row) => {
      for (let x = 0; x < length; x++) padded[reach + x] = sign * row[x];
      for (let start = 0; start < padded.length; start += span) {
        const end = Math.min(start + span, padded.length);
        for (let x = start, most = -Infinity; x < end; x++) fromStart[x] = most = padded[x] > most ? padded[x] : most;
        for (let x = end - 1, most = -Infinity; x >= start; x--) toEnd[x] = most = padded[x] > most ? padded[x] : most;
      }
      for (let x = 0; x < length; x++) best[x] = sign * Math.max(toEnd[x], fromStart[x + span - 1]);
      return best;
    };
  });
}

/** Without whatever is dark and narrower than twice `reach`. */
export const closed = (source, reach) => dilated(dilated(source, reach), reach, -1);

/** The level that is `rank`th from the lowest, of whole levels from 0 to 255. */
export function ranked(levels, rank) {
  const counts = new Uint32Array(256);
  for (let place = 0; place < levels.length; place++) counts[levels[place] | 0]++;
  let below = 0;
  return counts.findIndex((count) => (below += count) > rank);
}

/** The box and area of each set of non-zero pixels that touch, by a side or a corner, and each pixel's part, from 1. */
export function connectedParts({ width, height, data }) {
  const left = new Uint8Array(data);
  const [parts, numbers] = [[], image(width, height)];
  for (let seed = left.indexOf(1); seed >= 0; seed = left.indexOf(1, seed)) {
    const part = { start: [width, height], end: [0, 0], area: 0 };
    left[seed] = 0;
    for (const waiting = [seed]; waiting.length; part.area++) {
      const place = waiting.pop();
      numbers.data[place] = parts.length + 1;
      const x = place % width;
      const y = (place - x) / width;
      part.start[0] = Math.min(part.start[0], x);
      part.start[1] = Math.min(part.start[1], y);
      part.end[0] = Math.max(part.end[0], x + 1);
      part.end[1] = Math.max(part.end[1], y + 1);
      for (let row = Math.max(y - 1, 0); row <= Math.min(y + 1, height - 1); row++) {
        for (let near = row * width + Math.max(x - 1, 0); near <= row * width + Math.min(x + 1, width - 1); near++) {
          if (left[near]) waiting.push(near);
          left[near] = 0;
        }
      }
    }
    parts.push(part);
  }
  return { parts, numbers };
}

/** Left, top, right and bottom. */
export function boxAround(parts) {
  const starts = [0, 1].map((axis) => 0 - greatest(parts.map((part) => -part.start[axis])));
  return [...starts, ...[0, 1].map((axis) => greatest(parts.map((part) => part.end[axis])))];
}

/** Below zero where they overlap. */
export const gapBetween = ({ start, end }, box) => Math.max(box[0] - end[0], box[1] - end[1], start[0] - box[2], start[1] - box[3]);
