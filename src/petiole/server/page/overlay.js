// What is drawn flat over the points: the leaves' numbers, the brush, and strokes that are not saved yet.

import { $ } from "./dom.js";

const canvas = $("#overlay");
const INK = "#1d2a22";

/** Each has `path`, `colour`, and a brush's `radius` unless it is a lasso. */
export const strokes = new Set();
let anchors = [],
  ring = null;

/** Write leaves' numbers at [leaf, x, y], but none over an earlier one. */
export function numberLeaves(wanted) {
  anchors = [];
  for (const [leaf, x, y] of wanted) {
    if (anchors.every(([, u, v]) => Math.hypot(x - u, y - v) > 24)) anchors.push([leaf, x, y]);
  }
  sketch();
}

/** Show the brush as [x, y, radius], or not at all. */
export function showBrush(circle) {
  if (!ring && !circle) return;
  ring = circle;
  sketch();
}

export function sketch() {
  Object.assign(canvas, {
    width: canvas.clientWidth * devicePixelRatio,
    height: canvas.clientHeight * devicePixelRatio,
  });
  const pen = Object.assign(canvas.getContext("2d"), { lineJoin: "round", lineCap: "round" });
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { font: "600 12px system-ui, sans-serif", textAlign: "center", textBaseline: "middle" });
  Object.assign(pen, { lineWidth: 3, strokeStyle: "#ffffffd8", fillStyle: INK });
  for (const anchor of anchors) {
    pen.strokeText(...anchor);
    pen.fillText(...anchor);
  }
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
  if (!ring) return;
  pen.beginPath();
  pen.arc(...ring, 0, 2 * Math.PI);
  for (const [lineWidth, strokeStyle] of [
    [3, "white"],
    [1, INK],
  ])
    Object.assign(pen, { lineWidth, strokeStyle }).stroke();
}
