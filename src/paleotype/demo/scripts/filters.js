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

/** Change each row, then each column. `change` is also told which, as 0 or 1. */
export function separably(source, change) {
  return [0, 1].reduce(({ width, height, data }, axis) => {
    const rows = Array.from({ length: height }, (_, y) => change(data.subarray(y * width, (y + 1) * width), axis));
    const turned = image(height, rows[0].length);
    for (let y = 0; y < height; y++) {
      for (let x = 0; x < turned.height; x++) turned.data[x * height + y] = rows[y][x];
    }
    return turned;
  }, source);
}

/** The mean within `reach`. Beyond the edges is zero, or with `repeat`, the edge itself. */
export function blurred(source, reach, repeat = false) {
  return separably(source, (row) => {
    const at = (x) => (x < 0 ? row[0] * repeat : x < row.length ? row[x] : row.at(-1) * repeat);
    const means = new Float32Array(row.length);
    let sum = 0;
    for (let x = -reach; x < reach; x++) sum += at(x);
    for (let x = 0; x < row.length; x++) {
      sum += at(x + reach);
      means[x] = sum / (2 * reach + 1);
      sum -= at(x - reach);
    }
    return means;
  });
}

/** The greatest within `reach`, or with a `sign` of -1, the least. */
export function dilated(source, reach, sign = 1) {
  return separably(source, (row) => {
    const rivals = new Int32Array(row.length); // places that may yet be the greatest, the greatest first
    const best = new Float32Array(row.length);
    for (let x = 0, first = 0, end = 0, next = 0; x < row.length; x++) {
      for (; next <= x + reach && next < row.length; next++) {
        while (end > first && sign * row[rivals[end - 1]] <= sign * row[next]) end--;
        rivals[end++] = next;
      }
      if (rivals[first] < x - reach) first++;
      best[x] = row[rivals[first]];
    }
    return best;
  });
}

/** The box and area of each set of non-zero pixels that touch, by a side or a corner. */
export function connectedParts({ width, height, data }) {
  const left = new Uint8Array(data);
  const parts = [];
  for (let seed = left.indexOf(1); seed >= 0; seed = left.indexOf(1, seed)) {
    const part = { start: [width, height], end: [0, 0], area: 0 };
    left[seed] = 0;
    for (const waiting = [seed]; waiting.length; part.area++) {
      const place = waiting.pop();
      const [x, y] = [place % width, Math.floor(place / width)];
      part.start = [Math.min(part.start[0], x), Math.min(part.start[1], y)];
      part.end = [Math.max(part.end[0], x + 1), Math.max(part.end[1], y + 1)];
      for (let row = Math.max(y - 1, 0); row <= Math.min(y + 1, height - 1); row++) {
        for (let near = row * width + Math.max(x - 1, 0); near <= row * width + Math.min(x + 1, width - 1); near++) {
          if (left[near]) waiting.push(near);
          left[near] = 0;
        }
      }
    }
    parts.push(part);
  }
  return parts;
}
