// Scale and crop by hand: two picked points and the length between them, and a box whose faces are dragged.

import { cropBox } from "../colours.js";
import { $, $$ } from "../dom.js";
import { start } from "../jobs.js";
import { settle } from "../session.js";
import { state, update, watch } from "../state.js";
import { notify } from "../tray.js";
import { INK, outline, sketch, sketchers, viewer } from "../viewer.js";

const HANDLE = 7; // Its radius in pixels.
const AXES = [0, 1, 2];
const { camera } = viewer;
const ruler = $("#scale-options");
let ends = []; // The picked places, in view coordinates.

function dot(pen, place, fillStyle) {
  pen.beginPath();
  pen.arc(...camera.pixelOf(place), HANDLE - 1, 0, 2 * Math.PI);
  Object.assign(pen, { fillStyle }).fill();
  outline(pen);
}

function line(pen, from, to) {
  pen.moveTo(...camera.pixelOf(from));
  pen.lineTo(...camera.pixelOf(to));
}

// Scale

/** The length between the ends, in steps along the file's x. Its heights may be in other units. */
function span() {
  const { scale, stretch } = state.cloud;
  return (scale * Math.hypot(...AXES.map((k) => stretch[k] * (ends[0][k] - ends[1][k])))) / stretch[0];
}

function showRuler() {
  const { scan, cloud } = state;
  const isReady = ends.length === 2 && span() > 0;
  const unit = scan.settings.units ?? cloud.unit;
  const now =
    isReady &&
    `${Number((span() * (scan.settings.scale ?? cloud.stretch[0])).toPrecision(4))} ${unit ?? "units"}`;
  $("#span").textContent = isReady
    ? `Now ${now}. True length`
    : `Click the ${ends.length ? "second" : "first"} point.`;
  for (const part of $$("#scale-options [data-ready]")) part.hidden = !isReady;
  $("#remove-scale").hidden = !scan.settings.scale;
  sketch();
}

export function pickEnd(point) {
  if (point < 0) return;
  ends = [...(ends.length === 1 ? ends : []), viewer.placeOf(point)];
  showRuler();
  if (ends.length === 2) $("#length").focus();
}

ruler.onsubmit = async (event) => {
  event.preventDefault();
  const [length, units] = [$("#length").valueAsNumber, $("#length-units").value];
  await settle({ scale: length / span(), units });
  notify(`The scale is set: those points are ${length} ${units} apart.`, { key: "framing" });
  update({ tool: "look" });
};

$("#remove-scale").onclick = async () => {
  await settle({ scale: null, units: state.cloud.unit ? null : state.workspace.settings.units });
  update({ tool: "look" });
};

// Crop

/** The box around all drawn points, with a little room, as other points may lie just outside those. */
function wholeBox({ xyz }) {
  const [low, high] = [Infinity, -Infinity].map((start) => AXES.map(() => start));
  xyz.forEach((value, at) => {
    low[at % 3] = Math.min(low[at % 3], value);
    high[at % 3] = Math.max(high[at % 3], value);
  });
  const room = 0.02 * Math.max(...AXES.map((k) => high[k] - low[k]));
  return [low.map((value) => value - room), high.map((value) => value + room)];
}

const faces = (box) =>
  [0, 1].flatMap((side) =>
    AXES.map((axis) => ({
      side,
      axis,
      middle: AXES.map((k) => (k === axis ? box[side][k] : (box[0][k] + box[1][k]) / 2)),
    })),
  );

/** The box with one face moved, though not past the face opposite. */
function moved(box, side, axis, value) {
  const corners = box.map((corner) => [...corner]);
  corners[side][axis] = (side ? Math.max : Math.min)(value, box[1 - side][axis]);
  return corners;
}

/** A drag of the face whose handle is at a pixel; null if there is none. */
export function grabBox(start) {
  const { box } = state;
  const direction = (axis) => camera.projection.slice(0, 2).map((row) => row[axis]);
  const face = faces(box).find(({ middle, axis }) => {
    const [x, y] = camera.pixelOf(middle);
    const isEndOn = Math.hypot(...direction(axis)) < 0.1 * camera.scale;
    return !isEndOn && Math.hypot(x - start[0], y - start[1]) < 2 * HANDLE;
  });
  if (!face) return null;
  const [u, v] = direction(face.axis);
  return {
    move([x, y]) {
      const shift = ((x - start[0]) * u + (y - start[1]) * v) / (u * u + v * v);
      update({ box: moved(box, face.side, face.axis, box[face.side][face.axis] + shift) });
    },
    abandon: () => update({ box }),
  };
}

/** A view coordinate in the file's, to a ten-thousandth of the scan's size. */
function inFile(value, axis) {
  const { origin, scale } = state.cloud;
  const decimals = Math.min(Math.max(4 - Math.floor(Math.log10(scale)), 0), 20);
  return Number((origin[axis] + scale * value).toFixed(decimals));
}

const bounds = $$("#crop-options input"); // Least and most x, then y, then z.
bounds.forEach((input, index) => {
  const [axis, side] = [Math.floor(index / 2), index % 2];
  input.onchange = () => {
    const value = (input.valueAsNumber - state.cloud.origin[axis]) / state.cloud.scale;
    update({ box: Number.isNaN(value) ? [...state.box] : moved(state.box, side, axis, value) });
  };
});

/** A model labels best what it sees without the rest, so its labels are made again. */
async function crop(corners) {
  const { id, model } = state.scan;
  await settle({ crop: corners });
  update({ tool: "look" });
  if (model) await start(`scans/${id}/segment`);
}

$("#crop-options").onsubmit = (event) => {
  event.preventDefault();
  return crop(state.box.flatMap((corner) => corner.map(inFile)));
};
$("#remove-crop").onclick = () => crop(null);

sketchers.push((pen) => {
  const { box, tool } = state;
  if (tool === "scale") {
    pen.beginPath();
    if (ends.length === 2) line(pen, ...ends);
    outline(pen, 1.5);
    for (const end of ends) dot(pen, end, "#f2b134");
  }
  if (!box) return;
  const corner = (bits) => AXES.map((k) => box[(bits >> k) & 1][k]);
  pen.beginPath();
  for (let bits = 0; bits < 8; bits++) for (const k of AXES) line(pen, corner(bits), corner(bits | (1 << k)));
  outline(pen);
  Object.assign(pen, { font: "600 12px system-ui, sans-serif" });
  for (const { middle, axis } of faces(box)) {
    dot(pen, middle, "#f2b134");
    const [x, y] = camera.pixelOf(middle);
    Object.assign(pen, { fillStyle: INK }).fillText("xyz"[axis], x + HANDLE + 2, y - HANDLE);
  }
});

watch(["tool", "cloud"], ({ tool, cloud, scan }) => {
  ends = [];
  ruler.hidden = tool !== "scale" || !cloud;
  if (!ruler.hidden) showRuler();
  const isCropping = tool === "crop" && cloud;
  $("#remove-crop").hidden = !scan?.settings.crop;
  update({ box: isCropping ? (cropBox(state) ?? wholeBox(cloud)) : null });
});

watch(["box"], ({ box }) => {
  $("#crop-options").hidden = !box;
  if (box) bounds.forEach((input, index) => (input.value = inFile(box[index % 2][index >> 1], index >> 1)));
});
