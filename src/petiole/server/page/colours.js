// The colour of each drawn point. Leaves and confidence look as they do in the report.

const rgb = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
const palette = (text) => text.split(" ").map((hex) => `#${hex}`);

const LEAVES = palette(
  "3fae6a 4a90d9 f2b134 e2665c 9a72cf 35bdb8 a9cc45 ee8a3c e57fb5 5b6ee1 1f8a70 d9cf4a b85490 7cc4ee",
);
const QUIET = new Map([
  ["soil", "#c4b5a3"],
  ["stem", "#8b9474"],
  ["leaf", "#c9ccc6"],
]);
export const UNCLASSIFIED = "#b8bcc4";
export const CONFIDENCE = palette("c2281f f0803c f7d774 9ccbe0 3f7fbf"); // From 0.5 to 1.
const HEIGHT = palette("5d7d8a 7fa896 b4cf9a");
const NO_CONFIDENCE = 255;

const shadeOf = (labels, leaf) => labels.shades.get(leaf) ?? leaf - 1;
export const leafColour = (labels, leaf) => LEAVES[shadeOf(labels, leaf) % LEAVES.length];

/**
 * A correction renumbers the leaves, which would change their colours. Give each leaf of `after` the shade of
 * the leaf that it mostly was, and return what became of each leaf of `before`.
 */
export function followLeaves(before, after) {
  const span = 2 ** 26,
    overlaps = new Map();
  after.leaves.forEach((leaf, point) => {
    const pair = before.leaves[point] * span + leaf;
    if (leaf) overlaps.set(pair, (overlaps.get(pair) ?? 0) + 1);
  });
  const successors = new Map(),
    fresh = new Set();
  for (const [pair] of [...overlaps].sort((a, b) => b[1] - a[1])) {
    const [old, leaf] = [Math.floor(pair / span), pair % span];
    fresh.add(leaf);
    if (!old || successors.has(old)) continue;
    successors.set(old, leaf);
    if (!after.shades.has(leaf)) after.shades.set(leaf, shadeOf(before, old));
  }
  let unused = [...after.shades.values()].reduce((a, b) => Math.max(a, b), -1);
  for (const leaf of fresh) if (!after.shades.has(leaf)) after.shades.set(leaf, ++unused);
  return successors;
}

/** The colourings that a scan has something to show for. */
export function colourings({ cloud, labels }) {
  const offered = {
    leaf: labels?.leaf_count > 0,
    class: labels,
    confidence: labels?.confidence.some((level) => level !== NO_CONFIDENCE),
    own: cloud?.coloured,
  };
  return Object.keys(offered).filter((name) => offered[name]);
}

/** The colouring that was asked for if it is possible, or else the best that is. */
export function colouringOf(state) {
  const possible = colourings(state);
  return possible.includes(state.colouring) ? state.colouring : (possible[0] ?? "height");
}

/** Red, green, blue and opacity of each point. Beside a chosen leaf, everything else is pale. */
export function pointColours(state) {
  const { cloud, labels, leaf: chosen, hidden } = state;
  const pick = pickers[colouringOf(state)](state);
  const unseen = new Set(
    labels?.classes.filter(({ name }) => hidden.includes(name)).map(({ value }) => value),
  );
  const colours = new Uint8Array(4 * cloud.drawn);
  for (let point = 0; point < cloud.drawn; point++) {
    const colour = pick(point),
      pale = chosen && labels.leaves[point] !== chosen ? 0.6 : 0;
    for (let channel = 0; channel < 3; channel++) {
      colours[4 * point + channel] = colour[channel] + pale * (238 - colour[channel]);
    }
    colours[4 * point + 3] = unseen.size && unseen.has(labels.labels[point]) ? 0 : 255;
  }
  return colours;
}

/** 255 colours that run through these. */
function ramp(stops) {
  const colours = stops.map(rgb);
  return Array.from({ length: 255 }, (_, step) => {
    const place = (step / 255) * (stops.length - 1),
      [low, high] = colours.slice(Math.floor(place));
    return low.map((channel, k) => channel + (place % 1) * (high[k] - channel));
  });
}

function byValue(classes, colourOf) {
  const colours = Array(256).fill(rgb(UNCLASSIFIED));
  for (const one of classes) colours[one.value] = rgb(colourOf(one));
  return colours;
}

/** For each colouring, what makes the function from a point to its colour. */
const pickers = {
  class({ labels }) {
    const colours = byValue(labels.classes, ({ colour }) => colour);
    return (point) => colours[labels.labels[point]];
  },
  leaf({ labels }) {
    const others = byValue(labels.classes, ({ name, colour }) => QUIET.get(name) ?? colour),
      leaves = [];
    return (point) => {
      const leaf = labels.leaves[point];
      return leaf ? (leaves[leaf] ??= rgb(leafColour(labels, leaf))) : others[labels.labels[point]];
    };
  },
  confidence({ labels: { labels, confidence } }) {
    const [colours, grey] = [ramp(CONFIDENCE), rgb(UNCLASSIFIED)];
    return (point) => (labels[point] && colours[Math.max(2 * confidence[point] - 254, 0)]) || grey;
  },
  own({ cloud }) {
    const colour = [0, 0, 0];
    return (point) => {
      for (let channel = 0; channel < 3; channel++) colour[channel] = cloud.rgb[3 * point + channel];
      return colour;
    };
  },
  height({ cloud }) {
    const colours = ramp(HEIGHT);
    return (point) => colours[Math.round(127 + 127 * Math.tanh(0.7 * cloud.xyz[3 * point + 2]))];
  },
};
