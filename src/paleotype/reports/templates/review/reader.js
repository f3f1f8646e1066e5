// The page at reading size, in a pane that scrolls, zooms and turns.

const ZOOM_STEP = 1.4;
const GREATEST_SCALE = 6;
const GREATEST_OPENING_SCALE = 1.5;

class Reader {
  #page;
  #scale = 1; // pixels of the screen to one of the picture
  #quarters = 0; // turns clockwise

  constructor() {
    const pane = (this.pane = byId("pane"));
    byId("larger").onclick = () => this.zoom(ZOOM_STEP);
    byId("smaller").onclick = () => this.zoom(1 / ZOOM_STEP);
    byId("fit").onclick = () => this.toggleWhole();
    byId("rotate").onclick = () => this.rotate();
    pane.ondblclick = (event) => this.zoom(2, event);
    pane.onpointermove = (event) => {
      if (event.pointerType === "mouse" && event.buttons === 1) pane.scrollBy(-event.movementX, -event.movementY);
    };
    pane.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
  }

  /** Opens on whole lines of the text that gave the answer. */
  show(page) {
    this.#page = page;
    this.#quarters = 0;
    byId("reader").hidden = !page.size;
    if (!page.size) return;
    const boxes = page.inputs.map(([, , left, top, width, height], number) => {
      const box = element("span", { className: "box" }, element("b", {}, number + 1));
      Object.assign(box.style, { left: `${left}%`, top: `${top}%`, width: `${width}%`, height: `${height}%` });
      return box;
    });
    byId("leaf").replaceChildren(picture(page, "scan", { alt: "The page", loading: "eager", draggable: false }), ...boxes);
    this.#showLines();
  }

  /** Keeps the place under the pointer, or else the middle of the pane, where it is. */
  zoom(factor, pointer) {
    if (!this.#page.size) return;
    const [pane, sheet] = [this.pane, byId("sheet")].map((each) => each.getBoundingClientRect());
    const [x, y] = pointer ? [pointer.clientX, pointer.clientY] : [pane.left + pane.width / 2, pane.top + pane.height / 2];
    const place = [(x - sheet.left) / sheet.width, (y - sheet.top) / sheet.height];
    this.#draw(this.#scale * factor, place, [x - pane.left, y - pane.top]);
  }

  toggleWhole() {
    if (!this.#page.size) return;
    if (this.#scale > this.#wholeScale) this.#draw(0, [0.5, 0.5]);
    else this.#showLines();
  }

  rotate() {
    if (!this.#page.size) return;
    this.#quarters = (this.#quarters + 1) % 4;
    this.#showLines();
  }

  get #size() {
    return this.#quarters % 2 ? this.#page.size.toReversed() : this.#page.size;
  }

  get #wholeScale() {
    const [width, height] = this.#size;
    return Math.min((this.pane.offsetWidth - 1) / width, (this.pane.offsetHeight - 1) / height, GREATEST_SCALE);
  }

  #showLines() {
    if (!this.#page.lines) return this.#draw(0, [0.5, 0.5]);
    let [left, top, width, height] = this.#page.lines.map((share) => share / 100);
    for (let turn = 0; turn < this.#quarters; turn++) [left, top, width, height] = [1 - top - height, left, height, width];
    const scale = this.pane.clientWidth / (width * this.#size[0]);
    this.#draw(Math.min(scale, GREATEST_OPENING_SCALE), [left + width / 2, top + height / 2]);
  }

  /** Puts a place on the sheet, in shares of its sides, at a point of the pane. */
  #draw(scale, [across, down], [x, y] = [this.pane.clientWidth / 2, this.pane.clientHeight / 2]) {
    this.#scale = Math.min(Math.max(scale, this.#wholeScale), GREATEST_SCALE);
    const scaled = (size) => size.map((length) => Math.floor(length * this.#scale));
    const sized = ([width, height]) => ({ width: `${width}px`, height: `${height}px` });
    const [width, height] = scaled(this.#size);
    Object.assign(byId("sheet").style, sized([width, height]));
    Object.assign(byId("leaf").style, sized(scaled(this.#page.size)), { rotate: `${90 * this.#quarters}deg` });
    this.pane.scrollTo(across * width - x, down * height - y);
    byId("fit").textContent = this.#scale > this.#wholeScale ? "Whole page" : "Lines";
  }

  /** A pinch on a touchpad arrives as the wheel with Ctrl. */
  #wheel(event) {
    if (!event.ctrlKey) return;
    event.preventDefault();
    this.zoom(Math.min(Math.max(Math.exp(-event.deltaY / 100), 1 / ZOOM_STEP), ZOOM_STEP), event);
  }
}
