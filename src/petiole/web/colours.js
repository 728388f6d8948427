// The colour of each point. Colours are [red, green, blue], from 0 to 255.

export const rgb = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
export const blend = (from, to, share) => from.map((channel, k) => channel + (to[k] - channel) * share);
const palette = (text) => text.split(" ").map((hex) => rgb(`#${hex}`));

const NUMBERED = palette(
  "3fae6a 4a90d9 f2b134 e2665c 9a72cf 35bdb8 a9cc45 ee8a3c e57fb5 5b6ee1 1f8a70 d9cf4a b85490 7cc4ee",
);
/** The colour of the leaf or plant with this number. */
export const numberColour = (number) => NUMBERED[(number - 1) % NUMBERED.length];

export const GREY = rgb("#b8bcc4");
const PALE = [238, 240, 236];
const PALENESS = 0.7;
const QUIET = new Map(
  Object.entries({ soil: "#c4b5a3", ground: "#c4b5a3", stem: "#8b9474", leaf: "#c9ccc6" }),
);

/** The colour of a class, which stands back where leaves or plants have their own. */
export const classColour = ({ name, colour }, colouring) =>
  rgb((colouring !== "class" && QUIET.get(name)) || colour);

export const NO_CONFIDENCE = 255;
const stops = (levels, text) => palette(text).map((colour, k) => ({ level: levels[k], colour }));
export const CONFIDENCE_STOPS = stops([0.5, 0.65, 0.8, 0.9, 1], "c2281f f0803c f7d774 9ccbe0 3f7fbf");

/** 255 colours for the levels from 0 to 1. */
const ramp = (marks) =>
  Array.from({ length: 255 }, (_, step) => {
    const above = marks.findIndex(({ level }) => level >= step / 254);
    const [low, high] = [marks[above - 1], marks[above]];
    return low
      ? blend(low.colour, high.colour, (step / 254 - low.level) / (high.level - low.level))
      : high.colour;
  });
const BY_CONFIDENCE = ramp(CONFIDENCE_STOPS);
const BY_HEIGHT = ramp(stops([0, 0.5, 1], "5d7d8a 7fa896 b4cf9a"));

/**
 * Red, green, blue and opacity of each point.
 *
 * `points` has `xyz` and what the colouring needs of `rgb`, `classes`, `labels`, `leaves`, `plants` and
 * `confidence`. `shade` gives the number whose colour a leaf or plant has.
 */
export function pointColours(points, colouring, { isPale, isHidden, shade = (id) => id } = {}) {
  const colourOf = picker(points, colouring, shade);
  const colours = new Uint8Array((4 * points.xyz.length) / 3);
  for (let point = 0; point < colours.length / 4; point++) {
    if (isHidden?.(point)) continue;
    const colour = colourOf(point);
    const paleness = isPale?.(point) ? PALENESS : 0;
    for (let k = 0; k < 3; k++) colours[4 * point + k] = colour[k] + paleness * (PALE[k] - colour[k]);
    colours[4 * point + 3] = 255;
  }
  return colours;
}

/** The function from a point to its colour. */
function picker({ xyz, rgb: own, classes, labels, leaves, plants, confidence }, colouring, shade) {
  if (colouring === "height")
    return (point) => BY_HEIGHT[Math.round(127 + 127 * Math.tanh(0.7 * xyz[3 * point + 2]))];
  if (colouring === "own") return (point) => [own[3 * point], own[3 * point + 1], own[3 * point + 2]];
  if (colouring === "confidence")
    return (point) => (labels[point] && BY_CONFIDENCE[confidence[point]]) || GREY;
  const ofClass = Array(256).fill(GREY);
  for (const one of classes) ofClass[one.value] = classColour(one, colouring);
  const ids = { leaf: leaves, plant: plants }[colouring];
  return (point) => (ids?.[point] ? numberColour(shade(ids[point])) : ofClass[labels[point]]);
}
