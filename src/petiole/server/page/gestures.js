// The pointer and the keys on the 3D view: moving the camera, choosing leaves, and drawing with the tools.

import { UNCLASSIFIED } from "./colours.js";
import { $ } from "./dom.js";
import { merge, paint, split } from "./editing.js";
import { showBrush, sketch, strokes } from "./overlay.js";
import { state, update } from "./state.js";
import { camera, placeOf, pointAt, redraw } from "./viewer.js";

const CLICK = 5; // Pixels that a click may wander, and by which it may miss.
const MOST_CORNERS = 5000;
const surface = $("#overlay");
let drag = null;

const pixel = (event) => [event.offsetX, event.offsetY];
const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

/** A drag that turns or moves the camera, or is a click. */
function steer(event) {
  const panning = event.shiftKey || event.button === 1,
    start = pixel(event);
  let last = start,
    moved = false;
  return {
    move(at) {
      if (!(moved ||= distance(at, start) > CLICK)) return;
      const [dx, dy] = [at[0] - last[0], at[1] - last[1]];
      if (panning) camera.pan(dx, dy);
      else camera.turn(dx / 150, dy / 150);
      last = at;
      redraw({ moving: true });
    },
    end: () => moved || event.button || click(start),
  };
}

function click(at) {
  const leaf = state.labels?.leaves[pointAt(...at, CLICK)] ?? 0;
  if (state.tool === "merge" && leaf && state.leaf && leaf !== state.leaf) merge([state.leaf, leaf]);
  else update({ leaf: leaf === state.leaf ? 0 : leaf });
}

/** A drag that draws a stroke. It stays on the screen until the server has applied it. */
function draw(event) {
  const { tool, brush, labels } = state;
  const colour =
    (tool !== "split" && labels.classes.find(({ name }) => name === state.paint.label)?.colour) ||
    UNCLASSIFIED;
  const stroke = { path: [pixel(event)], colour, radius: tool === "brush" ? brush : null };
  strokes.add(stroke);
  sketch();
  return {
    stroke,
    move(at) {
      if (distance(at, stroke.path.at(-1)) > 2 && stroke.path.length < MOST_CORNERS) stroke.path.push(at);
      sketch();
    },
    async end() {
      const region = stroke.radius ? brushed(stroke) : enclosed(stroke);
      if (region) await (tool === "split" ? split : paint)(region);
      else if (!stroke.radius) click(stroke.path[0]);
      erase(stroke);
    },
  };
}

function erase(stroke) {
  strokes.delete(stroke);
  sketch();
}

/** Balls on the surfaces that show along a stroke. What lies far behind them is left alone. */
function brushed({ path, radius }) {
  const points = new Set();
  path.forEach((to, index) => {
    const from = path[index - 1] ?? to,
      steps = Math.ceil((3 * distance(from, to)) / radius) || 1;
    for (let step = 1; step <= steps; step++) {
      points.add(pointAt(...from.map((part, k) => part + ((to[k] - part) * step) / steps), radius));
    }
  });
  points.delete(-1);
  return points.size && { kind: "brush", centres: [...points].map(placeOf), radius: radius / camera.scale };
}

const enclosed = ({ path }) =>
  path.length > 2 && { kind: "lasso", projection: camera.projection.slice(0, 2), outline: path };

function abandon() {
  if (drag?.stroke) erase(drag.stroke);
  drag = null;
}

function zoom(factor, ...at) {
  if (drag?.stroke) return;
  camera.zoom(factor, ...at);
  redraw({ moving: true });
}

surface.onpointerdown = (event) => {
  if (!state.cloud || drag) return;
  surface.setPointerCapture(event.pointerId);
  const drawing =
    ["brush", "lasso", "split"].includes(state.tool) && !(event.button || event.shiftKey || event.altKey);
  if (!drawing) {
    const ahead = pointAt(camera.width / 2, camera.height / 2, 60);
    if (ahead >= 0) camera.focus(placeOf(ahead));
  }
  drag = drawing ? draw(event) : steer(event);
};

surface.onpointermove = (event) => {
  drag?.move(pixel(event));
  showBrush(state.tool === "brush" && [...pixel(event), state.brush]);
};

surface.onpointerup = () => {
  if (state.cloud) drag?.end();
  drag = null;
};

surface.onpointercancel = abandon;
surface.onpointerleave = () => showBrush(null);
surface.oncontextmenu = (event) => event.preventDefault();

surface.addEventListener(
  "wheel",
  (event) => {
    event.preventDefault();
    zoom(Math.exp(-Math.max(Math.min(event.deltaY, 100), -100) / 450), ...pixel(event));
  },
  { passive: false },
);

surface.onkeydown = (event) => {
  const turn = { ArrowLeft: [-0.2, 0], ArrowRight: [0.2, 0], ArrowUp: [0, -0.2], ArrowDown: [0, 0.2] }[
    event.key
  ];
  const factor = { "+": 1.25, "=": 1.25, "-": 0.8 }[event.key];
  if (event.key === "Escape") abandon();
  if (drag || event.ctrlKey || event.metaKey || !(turn || factor)) return;
  event.preventDefault();
  if (turn) camera.turn(...turn);
  zoom(factor ?? 1);
};
