// The square to draw in with a mouse, a pen or a finger, and to crop a photograph in. Any change can be undone.

import { contextOf, partOf } from "./pictures.js";

const PEN = 0.03; // of the pad's side
// The model gets the strokes drawn again, so a small character has no fatter pen than a large one.
const COPY = { side: 112, writing: 56, pen: 4.5 };
const SMALLEST = 0.1; // of the pad's side; a dot is not blown up beyond this
const SMALLEST_CROP = 0.04; // likewise; anything narrower is a stray touch
const CROP_SIDE = 160; // a smaller crop is enlarged, so that the view still looks for ruled lines in it
const MOST_UNDONE = 50;
const EMPTY = { strokes: [] };

function trace(context, strokes, placed, pen) {
  const { width, height } = context.canvas;
  Object.assign(context, { fillStyle: "white", strokeStyle: "black", lineWidth: pen, lineCap: "round", lineJoin: "round" });
  context.fillRect(0, 0, width, height);
  context.beginPath();
  for (const stroke of strokes) {
    const [x, y] = placed(stroke[0]);
    context.moveTo(x + 0.01, y); // a line of no length would leave no dot
    for (const point of stroke) context.lineTo(...placed(point));
  }
  context.stroke();
}

function extent(points) {
  return [Math.min, Math.max].flatMap((extreme) => [0, 1].map((axis) => extreme(...points.map((point) => point[axis]))));
}

function tracedAgain(strokes) {
  const box = extent(strokes.flat());
  const scale = COPY.writing / Math.max(box[2] - box[0], box[3] - box[1], SMALLEST);
  const context = contextOf(COPY.side, COPY.side);
  trace(context, strokes, (point) => point.map((share, axis) => COPY.side / 2 + scale * (share - (box[axis] + box[axis + 2]) / 2)), COPY.pen);
  return context.canvas;
}

export class Pad {
  // What the pad has shown, the newest last: strokes, or a picture. Drawing replaces a sample, and crops any other picture.
  #history = [EMPTY];
  #drag = null; // the pointer that is down, and its points from 0 to 1 across the pad

  /** `onChange` gets the picture to read, which is null when the pad is empty. */
  constructor(canvas, onChange) {
    Object.assign(this, { canvas, onChange, context: canvas.getContext("2d") });
    canvas.onpointerdown = (event) => {
      if (event.button !== 0 || this.#drag) return;
      this.#drag = { pointer: event.pointerId, points: [] };
      this.#extend(event);
      if (event.isTrusted) canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => event.pointerId === this.#drag?.pointer && this.#extend(event);
    canvas.onpointerup = canvas.onpointercancel = (event) => event.pointerId === this.#drag?.pointer && this.#lift();
  }

  get shown() {
    return this.#history.at(-1);
  }

  get isCropping() {
    return Boolean(this.shown.picture && !this.shown.sample);
  }

  get canUndo() {
    return this.#history.length > 1;
  }

  show(picture, sample = null) {
    // Looking through the samples must not push a drawing out of the history.
    if (sample && this.shown.sample) this.#history.pop();
    this.#change({ strokes: [], picture, sample });
  }

  clear() {
    if (this.shown === EMPTY) this.#settle();
    else this.#change(EMPTY);
  }

  undo() {
    if (this.canUndo) this.#history.pop();
    this.#settle();
  }

  /** Frame what the model was given: a box in shares of the picture's width and height. */
  markFound(box) {
    if (!this.isCropping || this.#drag) return;
    const [left, top, width, height] = this.#pictureArea();
    this.#frame(box.map((share, at) => (at % 2 ? top + share * height : left + share * width)));
  }

  #change(state) {
    this.#history = [...this.#history.slice(-MOST_UNDONE), state];
    this.#settle();
  }

  #settle() {
    this.#drag = null;
    this.#draw();
    const { strokes, picture } = this.shown;
    this.onChange(picture ?? (strokes.length ? tracedAgain(strokes) : null));
  }

  #extend({ clientX, clientY }) {
    const { left, top, width, height } = this.canvas.getBoundingClientRect();
    const point = [(clientX - left) / width, (clientY - top) / height];
    this.#drag.points.push(point.map((share) => Math.min(Math.max(share, 0), 1)));
    this.#draw();
  }

  #lift() {
    if (!this.isCropping) return this.#change({ strokes: [...this.shown.strokes, this.#drag.points] });
    const [left, top, width, height] = this.#pictureArea();
    const shares = this.#dragged().map((share, at) => (at % 2 ? (share - top) / height : (share - left) / width));
    const box = shares.map((share) => Math.min(Math.max(share, 0), 1));
    if (Math.min((box[2] - box[0]) * width, (box[3] - box[1]) * height) < SMALLEST_CROP) this.#settle();
    else this.show(partOf(this.shown.picture, box, CROP_SIDE));
  }

  #dragged() {
    return extent([this.#drag.points[0], this.#drag.points.at(-1)]);
  }

  /** Left, top, width and height, in shares of the pad. */
  #pictureArea() {
    const { width, height } = this.shown.picture;
    const sides = [width, height].map((length) => length / Math.max(width, height));
    return [...sides.map((side) => (1 - side) / 2), ...sides];
  }

  #draw() {
    const { context, shown } = this;
    const side = this.canvas.width;
    const drawing = this.#drag && !this.isCropping;
    trace(context, drawing ? [...shown.strokes, this.#drag.points] : shown.strokes, (point) => point.map((share) => share * side), PEN * side);
    if (!shown.picture || drawing) return;
    const area = this.#pictureArea().map((share) => share * side);
    context.fillStyle = "#bbb"; // both black and white ink show on it, where a picture is transparent
    context.fillRect(...area);
    context.drawImage(shown.picture, ...area);
    if (this.#drag) this.#frame(this.#dragged());
  }

  #frame(box) {
    const [left, top, right, bottom] = box.map((share) => share * this.canvas.width);
    for (const [strokeStyle, lineWidth] of [["white", 7], ["#1f5f99", 3]]) {
      Object.assign(this.context, { strokeStyle, lineWidth }).strokeRect(left, top, right - left, bottom - top);
    }
  }
}
