// What clicks and strokes in the 3D view do with the tool in hand, and how strokes show until they are saved.

import { $ } from "./dom.js";
import { join, move, paint, queue, shownOnly, split } from "./editing.js";
import { grabBox, pickEnd } from "./panels/framing.js";
import { state, update, watch } from "./state.js";
import { handlers, INK, outline, sketch, sketchers, viewer } from "./viewer.js";

const MOST_CORNERS = 5000;
const LEAST_LOOP = 6; // Pixels. A smaller outline is a click.
const GREY = "#b8bcc4";
const { camera } = viewer;
let drawing = null;
let pointer = null;

const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
const viewpoint = () => String(camera.projection.slice(0, 2));

function look(point, leaf, plant) {
  if (leaf && state.colouring !== "plant" && leaf !== state.leaf) update({ leaf, plant });
  else if (plant) update({ leaf: 0, plant });
  else update({ leaf: 0, plant: state.leaf || state.alone ? state.plant : 0 });
}

function merge(point, leaf, plant) {
  const { held, level, labels } = state;
  const [ids, number] = level === "leaf" ? [labels.leaves, leaf] : [labels.plants, plant];
  if (!number || (held && ids[held[level].point] === number)) return update({ held: null, leaf: 0 });
  if (!held) return update({ held: { [level]: { point } }, plant, leaf: level === "leaf" ? leaf : 0 });
  join(level, [held[level], { point }]);
  update({ held: null, leaf: 0 });
}

function hand(point, leaf, plant) {
  const { held, labels } = state;
  const isElsewhere = held?.region || (held && labels.plants[held.leaf.point] !== plant);
  if (plant && isElsewhere) {
    move(held, { point });
    update({ held: null, leaf: 0, plant });
  } else update({ held: leaf ? { leaf: { point } } : null, leaf, plant: plant || state.plant });
}

handlers.click = (point) => {
  const { tool, labels } = state;
  if (tool === "scale") return pickEnd(point);
  if (!labels || tool === "crop") return;
  const act = { merge, move: hand }[tool] ?? look;
  act(point, labels.leaves[point] ?? 0, labels.plants[point] ?? 0);
};

handlers.grab = (event, at) => {
  if (event.button || event.shiftKey || event.altKey) return null;
  if (state.tool === "crop") return grabBox(at);
  return ["brush", "lasso", "split", "move"].includes(state.tool) ? draw(at) : null;
};

/** A drag that draws a stroke. */
function draw(start) {
  const { tool, brush, labels } = state;
  const painted =
    ["brush", "lasso"].includes(tool) && labels.classes.find(({ name }) => name === state.paint.label);
  const radius = tool === "brush" ? brush : null;
  const stroke = { path: [start], colour: painted?.colour ?? GREY, radius, viewpoint: viewpoint() };
  const show = (shown) => {
    drawing = shown;
    sketch();
  };
  show(stroke);
  return {
    move(at) {
      if (distance(at, stroke.path.at(-1)) > 2 && stroke.path.length < MOST_CORNERS) stroke.path.push(at);
      sketch();
    },
    abandon: () => show(null),
    end() {
      const region = radius ? brushed(stroke) : enclosed(stroke);
      if (region && tool === "move") update({ held: { region, ...shownOnly(), stroke }, leaf: 0 });
      else if (region) (tool === "split" ? split : paint)(region, stroke);
      else if (!radius) handlers.click(viewer.pointAt(start));
      show(null);
    },
  };
}

/** Balls on the surfaces that show along a stroke. What lies far behind them is left alone. */
function brushed({ path, radius }) {
  const points = new Set();
  path.forEach((to, index) => {
    const from = path[index - 1] ?? to;
    const steps = Math.ceil((3 * distance(from, to)) / radius) || 1;
    for (let step = 1; step <= steps; step++) {
      const place = from.map((part, k) => part + ((to[k] - part) * step) / steps);
      points.add(viewer.pointAt(place, radius));
    }
  });
  points.delete(-1);
  const centres = [...points].map((point) => viewer.placeOf(point));
  return centres.length && { kind: "brush", centres, radius: radius / camera.scale };
}

const enclosed = ({ path }) =>
  path.length > 2 &&
  path.some((corner) => distance(corner, path[0]) > LEAST_LOOP) && {
    kind: "lasso",
    projection: camera.projection.slice(0, 2),
    outline: path,
  };

sketchers.push((pen) => {
  const unsaved = queue.filter(({ scan }) => scan === state.scan.id).map(({ stroke }) => stroke);
  const strokes = [...unsaved, state.held?.stroke, drawing].filter((one) => one?.viewpoint === viewpoint());
  for (const { path, colour, radius } of strokes) {
    pen.beginPath();
    for (const corner of [path[0], ...path]) pen.lineTo(...corner);
    Object.assign(pen, {
      lineWidth: 2 * (radius ?? 0.75),
      strokeStyle: radius ? `${colour}88` : INK,
      fillStyle: `${colour}44`,
    });
    if (!radius) pen.fill();
    pen.stroke();
  }
  if (state.tool !== "brush" || !pointer) return;
  pen.beginPath();
  pen.arc(...pointer, state.brush, 0, 2 * Math.PI);
  outline(pen);
});

function point(at) {
  pointer = at;
  if (state.tool === "brush") sketch();
}

$("#overlay").addEventListener("pointermove", ({ offsetX, offsetY }) => point([offsetX, offsetY]));
$("#overlay").addEventListener("pointerleave", () => point(null));
watch(["saving", "held"], sketch);
