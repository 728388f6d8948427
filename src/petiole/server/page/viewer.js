// The 3D view: draws the open scan whenever it or the camera changes, and says what is under the pointer.

import { axisFrame, Camera } from "./camera.js";
import { colouringOf, pointColours } from "./colours.js";
import { $ } from "./dom.js";
import { numberLeaves } from "./overlay.js";
import { Picker } from "./picker.js";
import { Renderer } from "./renderer.js";
import { state, watch } from "./state.js";
import { notify } from "./tray.js";

const WHILE_MOVING = 120_000; // Points, so that turning is smooth without a graphics card.
const REST = 150;

export const camera = new Camera();
const canvas = $("#points");
let renderer, colours, picker, drawnCloud, nextFrame, resting;

function startRenderer() {
  const gl = canvas.getContext("webgl2", { antialias: false, depth: false });
  renderer = gl && new Renderer(gl);
  if (!gl)
    notify("This browser has WebGL turned off, so scans cannot be drawn. The rest works.", { failed: true });
}

/** The width in pixels at which so many points close a surface. */
function pointSize(count) {
  const spacing = state.cloud.spacing * Math.sqrt(state.cloud.drawn / count) * camera.scale;
  return Math.min(Math.max(2.1 * spacing, 1.8), 5 + 0.6 * spacing, 28);
}

const currentPicker = () =>
  (picker ??= new Picker(state.cloud.xyz, colours, camera, Math.max(0.7 * pointSize(state.cloud.drawn), 3)));

/** The drawn point that shows at a pixel or within `radius` of it; -1 if there is none. */
export const pointAt = (x, y, radius) => (state.cloud?.drawn ? currentPicker().at(x, y, radius) : -1);

export const placeOf = (point) => [...state.cloud.xyz.subarray(3 * point, 3 * point + 3)];

/** Draw at the next frame: in part while the camera moves or the scan is new, and then whole. */
export function redraw({ moving = false } = {}) {
  picker = null;
  cancelAnimationFrame(nextFrame);
  clearTimeout(resting);
  canvas.ariaBusy = true;
  nextFrame = requestAnimationFrame(() => {
    const { cloud, labels, leaf } = state;
    moving ||= cloud !== drawnCloud && cloud?.drawn > WHILE_MOVING;
    drawnCloud = cloud;
    const count = Math.min(cloud?.drawn ?? 0, moving ? WHILE_MOVING : Infinity);
    canvas.hidden = !count;
    if (count) renderer?.draw(camera, count, pointSize(count));
    const numbered = count && !moving && (leaf || colouringOf(state) === "leaf");
    const anchors = numbered ? currentPicker().anchors(labels.leaves) : [];
    numberLeaves(anchors.filter(([number]) => !leaf || number === leaf));
    if (moving) resting = setTimeout(redraw, REST);
    else canvas.ariaBusy = false;
  });
}

export function lookFrom(direction) {
  if (state.cloud) camera.fit(state.cloud.xyz, direction);
  redraw();
}

function recolour() {
  colours = state.cloud && pointColours(state);
  if (colours) renderer?.setColours(colours);
  redraw();
}

function measureStage() {
  Object.assign(camera, { width: $("#stage").clientWidth || 1, height: $("#stage").clientHeight || 1 });
  redraw();
}

let shown = {};

/** Stand a newly opened scan upright, and again when its up direction changes. */
function standUp({ cloud, labels, scan }) {
  const frame = labels?.frame ?? axisFrame(scan?.up ?? "z"),
    up = String(frame[2]);
  if (cloud === shown.cloud && up === shown.up) return;
  if (cloud && cloud !== shown.cloud) renderer?.setPositions(cloud.xyz);
  shown = { cloud, up };
  camera.frame = frame;
  lookFrom("home");
}

startRenderer();
measureStage();
new ResizeObserver(measureStage).observe($("#stage"));
watch(["cloud", "labels", "scan"], standUp);
watch(["cloud", "labels", "colouring", "leaf", "hidden"], recolour);
canvas.addEventListener("webglcontextlost", (event) => event.preventDefault());
canvas.addEventListener("webglcontextrestored", () => {
  startRenderer();
  if (state.cloud) renderer.setPositions(state.cloud.xyz);
  recolour();
});
