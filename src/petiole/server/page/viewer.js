// The 3D view of the open scan, and what is drawn flat over it.

import { axisFrame } from "/web/camera.js";
import { Viewer } from "/web/viewer.js";
import { coloursOf, numbersOf } from "./colours.js";
import { $ } from "./dom.js";
import { state, watch } from "./state.js";

const TOOLBAR = 76; // Pixels at the left that the tools cover.
const FILL_IN_BOX = 0.6; // The corners of a crop box reach further than the points do.
export const INK = "#1d2a22";

/** What gestures.js and the tools put here is asked about each click and press. */
export const handlers = { click: null, grab: null };

/** Functions that draw over the points with a pen, in pixels of the view. */
export const sketchers = [];

export const viewer = new Viewer($("#points"), {
  surface: $("#overlay"),
  onClick: (point) => handlers.click(point),
  grab: (event, at) => handlers.grab(event, at),
  onDraw: sketch,
});
viewer.camera.inset = TOOLBAR;

export function sketch() {
  const canvas = $("#overlay");
  [canvas.width, canvas.height] = [canvas.clientWidth, canvas.clientHeight].map(
    (side) => side * devicePixelRatio,
  );
  const pen = Object.assign(canvas.getContext("2d"), { lineJoin: "round", lineCap: "round" });
  pen.scale(devicePixelRatio, devicePixelRatio);
  if (state.cloud) for (const draw of sketchers) draw(pen);
}

/** Stroke the pen's path so that it shows on any colour. */
export function outline(pen, width = 1) {
  Object.assign(pen, { lineWidth: width + 2, strokeStyle: "white" }).stroke();
  Object.assign(pen, { lineWidth: width, strokeStyle: INK }).stroke();
}

let shown = {};

function show({ cloud, labels, scan, alone, plant, box }) {
  viewer.show(cloud, cloud && coloursOf(state), cloud && numbersOf(state));
  // Look anew at another scan or plant, and when its up direction or its crop changes.
  const frame = labels?.frame ?? axisFrame(scan?.up ?? cloud?.up ?? "z");
  const subject = JSON.stringify([frame[2], alone && plant, box ? "box" : scan?.settings.crop]);
  if (cloud === shown.cloud && subject === shown.subject) return;
  shown = { cloud, subject };
  viewer.camera.frame = frame;
  viewer.lookFrom("home", box ? FILL_IN_BOX : undefined);
}

const DRAWN = ["cloud", "labels", "colouring", "leaf", "plant", "alone", "hidden", "box", "tool", "series"];
watch(DRAWN, show);

let framing;
watch(["scan"], ({ scan }) => {
  const before = framing;
  framing = JSON.stringify([scan?.up, scan?.settings.crop]);
  if (framing !== before) show(state);
});
