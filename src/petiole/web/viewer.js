// The 3D view of the app, the report and notebooks: points that can be turned, moved, zoomed and clicked.

import { Camera } from "./camera.js";
import { Frame } from "./frame.js";

const WHILE_MOVING = 100_000; // Points, so that turning is smooth.
const REST = 150; // Milliseconds without a move, after which all points are drawn.
const CLICK = 5; // Pixels that a click may wander, and by which it may miss.
const NUMBERS_APART = 22;
const TURNS = { ArrowLeft: [-0.2, 0], ArrowRight: [0.2, 0], ArrowUp: [0, -0.2], ArrowDown: [0, 0.2] };
const ZOOMS = { "+": 1.25, "=": 1.25, "-": 0.8 };

const pixelOf = (event) => [event.offsetX, event.offsetY];

/** A cloud is `xyz` in random order and within some units of the origin, and their `spacing`. */
export class Viewer {
  camera = new Camera();
  cloud = null;
  #colours = null;
  #numbers = null;
  #frame = null;
  #drag = null;
  #lastLook = null; // The arguments of `lookFrom`, until the user moves the camera.
  #nextFrame;
  #resting;

  /**
   * The canvas fills its parent. All options may be left out:
   * `surface` takes the pointer and the keys, if it lies over the canvas. `onClick` gets a point or -1.
   * `grab` may take over a press, by giving { move, end, abandon }. `onDraw` follows each picture.
   */
  constructor(canvas, { surface = canvas, onClick, grab, onDraw } = {}) {
    Object.assign(this, { canvas, onClick, onDraw });
    const resized = () => (this.#lastLook ? this.lookFrom(...this.#lastLook) : this.redraw());
    new ResizeObserver(resized).observe(canvas.parentElement);
    const listen = (name, react) => surface.addEventListener(name, react, { passive: false });
    listen("pointerdown", (event) => {
      if (!this.cloud || this.#drag) return;
      surface.setPointerCapture(event.pointerId);
      this.#drag = grab?.(event, pixelOf(event)) ?? this.#steer(event);
    });
    listen("pointermove", (event) => this.#drag?.move(pixelOf(event)));
    listen("pointerup", () => this.#release("end"));
    listen("pointercancel", () => this.#release("abandon"));
    listen("contextmenu", (event) => event.preventDefault());
    listen("wheel", (event) => {
      event.preventDefault();
      if (this.#drag) return;
      this.camera.zoom(Math.exp(-Math.max(Math.min(event.deltaY, 100), -100) / 450), ...pixelOf(event));
      this.redraw({ moving: true });
    });
    listen("keydown", (event) => this.#press(event));
  }

  /**
   * Show a cloud, or none, in the colours of `pointColours`. The camera stays where it is.
   * `numbers` has the `ids` of the points, and gives the `text` to write on each id, if any.
   */
  show(cloud, colours, numbers = null) {
    [this.cloud, this.#colours, this.#numbers] = [cloud, colours, numbers];
    this.redraw();
  }

  /** Look from "home", "side" or "top" at the points that show, so that they `fill` a share of the view. */
  lookFrom(direction, fill) {
    this.#lastLook = [direction, fill];
    this.#measure();
    if (this.cloud) this.camera.fit(this.cloud.xyz, direction, (point) => this.#colours[4 * point + 3], fill);
    this.redraw();
  }

  /** The point that shows at a pixel or within `radius` of it; -1 if there is none. */
  pointAt([x, y], radius = CLICK) {
    return this.#count ? this.#wholeFrame().pointAt(x, y, radius) : -1;
  }

  placeOf(point) {
    return [...this.cloud.xyz.subarray(3 * point, 3 * point + 3)];
  }

  /** Draw at the next frame: in part while the camera moves, and whole once it rests. */
  redraw({ moving = false } = {}) {
    this.#frame = null;
    if (moving) this.#lastLook = null;
    cancelAnimationFrame(this.#nextFrame);
    clearTimeout(this.#resting);
    this.canvas.ariaBusy = true;
    this.#nextFrame = requestAnimationFrame(() => {
      this.#draw(moving);
      if (moving) this.#resting = setTimeout(() => this.redraw(), REST);
      else this.canvas.ariaBusy = false;
    });
  }

  get #count() {
    return (this.cloud?.xyz.length ?? 0) / 3;
  }

  #measure() {
    const { clientWidth, clientHeight } = this.canvas.parentElement;
    Object.assign(this.camera, { width: clientWidth || 1, height: clientHeight || 1 });
  }

  #wholeFrame() {
    const density = Math.min(devicePixelRatio, 2);
    return (this.#frame ??= new Frame(this.cloud, this.#colours, this.camera, this.#count, density));
  }

  #draw(moving) {
    const count = this.#count;
    this.#measure();
    this.canvas.hidden = !count;
    if (count && moving) {
      new Frame(this.cloud, this.#colours, this.camera, Math.min(count, WHILE_MOVING), 1).paint(this.canvas);
    } else if (count) {
      this.#wholeFrame().paint(this.canvas);
      if (this.#numbers) this.#writeNumbers();
    }
    this.onDraw?.();
  }

  /** Write each number on its leaf or plant, unless it would cover another. */
  #writeNumbers() {
    const { density } = this.#frame;
    const pen = Object.assign(this.canvas.getContext("2d"), {
      font: `600 ${12 * density}px system-ui, sans-serif`,
      textAlign: "center",
      textBaseline: "middle",
      lineJoin: "round",
      lineWidth: 3 * density,
      strokeStyle: "#ffffffd8",
      fillStyle: "#1d2a22",
    });
    const written = [];
    for (const [id, x, y] of this.#frame.anchors(this.#numbers.ids)) {
      const text = this.#numbers.text(id);
      if (!text || written.some(([u, v]) => Math.hypot(x - u, y - v) < NUMBERS_APART * density)) continue;
      written.push([x, y]);
      pen.strokeText(text, x, y);
      pen.fillText(text, x, y);
    }
  }

  /** A drag that turns or moves the camera, or is a click. */
  #steer(event) {
    const { camera } = this;
    const [start, panning] = [pixelOf(event), event.shiftKey || event.button === 1];
    const ahead = this.pointAt([camera.width / 2, camera.height / 2], 60);
    if (ahead >= 0) camera.focus(this.placeOf(ahead));
    let [last, moved] = [start, false];
    return {
      move: (at) => {
        moved ||= Math.hypot(at[0] - start[0], at[1] - start[1]) > CLICK;
        if (!moved) return;
        const [dx, dy] = [at[0] - last[0], at[1] - last[1]];
        if (panning) camera.pan(dx, dy);
        else camera.turn(dx / 150, dy / 150);
        last = at;
        this.redraw({ moving: true });
      },
      end: () => moved || event.button || this.onClick?.(this.pointAt(start)),
    };
  }

  #release(how) {
    const drag = this.#drag;
    this.#drag = null;
    if (this.cloud) drag?.[how]?.();
  }

  #press(event) {
    const [turn, zoom] = [TURNS[event.key], ZOOMS[event.key]];
    if (event.key === "Escape") this.#release("abandon");
    if (this.#drag || event.ctrlKey || event.metaKey || !(turn || zoom)) return;
    event.preventDefault();
    if (turn) this.camera.turn(...turn);
    else this.camera.zoom(zoom);
    this.redraw({ moving: true });
  }
}

/** Fill a canvas with a small picture of a cloud, so many pixels square. */
export function drawSmall(canvas, cloud, colours, side) {
  const camera = Object.assign(new Camera(), { width: side, height: side });
  camera.fit(cloud.xyz, "home", () => true, 0.96);
  new Frame(cloud, colours, camera, cloud.xyz.length / 3, 1).paint(canvas);
}
