// The square to draw in, with a mouse, a pen or a finger.

import { contextOf, greyOf, paintGrey } from "./pictures.js";

const PEN = 0.03; // of the pad's side
// The model gets the strokes drawn again, so a small character has no fatter pen than a large one.
const COPY = { side: 112, writing: 56, pen: 4.5 };
const SMALLEST = 0.1; // of the pad's side; a dot is not blown up beyond this

function trace(context, strokes, placed, pen) {
  const { width, height } = context.canvas;
  Object.assign(context, { fillStyle: "white", lineWidth: pen, lineCap: "round", lineJoin: "round" });
  context.fillRect(0, 0, width, height);
  context.beginPath();
  for (const stroke of strokes) {
    const [x, y] = placed(stroke[0]);
    context.moveTo(x + 0.01, y); // a line of no length would leave no dot
    for (const point of stroke) context.lineTo(...placed(point));
  }
  context.stroke();
}

export class Pad {
  #strokes = []; // of points, from 0 to 1 across the pad
  #pointer = null;

  /** `onChange` gets a grey image after each stroke, and null when the pad is empty. */
  constructor(canvas, onChange) {
    Object.assign(this, { canvas, onChange, side: canvas.width });
    canvas.onpointerdown = (event) => {
      if (event.button !== 0 || this.#pointer !== null) return;
      this.#pointer = event.pointerId;
      this.#strokes.push([]);
      this.#extend(event);
      if (event.isTrusted) canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => event.pointerId === this.#pointer && this.#extend(event);
    canvas.onpointerup = canvas.onpointercancel = (event) => event.pointerId === this.#pointer && this.#lift();
  }

  show(grey) {
    this.#strokes = [];
    this.#pointer = null;
    paintGrey(this.canvas, grey);
  }

  undo() {
    this.#strokes.pop();
    this.#lift();
  }

  clear() {
    this.#strokes = [];
    this.#lift();
  }

  #extend({ clientX, clientY }) {
    const { left, top, width, height } = this.canvas.getBoundingClientRect();
    const point = [(clientX - left) / width, (clientY - top) / height];
    this.#strokes.at(-1).push(point.map((share) => Math.min(Math.max(share, 0), 1)));
    this.#draw();
  }

  #draw() {
    const context = Object.assign(this.canvas, { width: this.side, height: this.side }).getContext("2d");
    trace(context, this.#strokes, (point) => point.map((share) => share * this.side), PEN * this.side);
  }

  #lift() {
    this.#pointer = null;
    this.#draw();
    this.onChange(this.#strokes.length ? this.#copy() : null);
  }

  #copy() {
    const axes = [0, 1].map((axis) => this.#strokes.flat().map((point) => point[axis]));
    const [low, high] = [Math.min, Math.max].map((extreme) => axes.map((shares) => extreme(...shares)));
    const scale = COPY.writing / Math.max(high[0] - low[0], high[1] - low[1], SMALLEST);
    const placed = (point) => point.map((share, axis) => COPY.side / 2 + scale * (share - (low[axis] + high[axis]) / 2));
    const context = contextOf(COPY.side, COPY.side);
    trace(context, this.#strokes, placed, COPY.pen);
    return greyOf(context.canvas, COPY.side);
  }
}
