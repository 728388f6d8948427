// What the page shows, in one place. Each panel watches the parts that it draws.

export const state = {
  workspace: null,
  models: [],
  scans: [],
  jobs: [],
  scan: null, // The one of `scans` that is open. The next four are of it.
  cloud: null, // Its view, with the `xyz` and `rgb` of the drawn points.
  labels: null,
  traits: null,
  series: null, // The tracked scans of its plant or tray, for the `revision` of its labels.
  message: "", // Shown in place of the cloud.
  leaf: 0, // The chosen leaf's number.
  plant: 0,
  alone: false, // Whether all but the chosen plant is hidden.
  colouring: "leaf",
  hidden: [], // The names of classes that are neither drawn nor changed.
  tool: "look",
  level: "leaf", // What Merge and Split work on: "leaf" or "plant".
  held: null, // What Merge or Move has taken up: { leaf } or { plant } as `at` gives it, or { region }.
  box: null, // The low and high corners of the crop box while it is being set, in view coordinates.
  paint: { label: "stem" }, // A class's name, and for "leaf" perhaps `leaf`: "new" or "chosen".
  brush: 18, // Its radius in pixels.
  saving: 0, // Corrections that are on their way.
  unsaved: null, // Why the first of them could not be saved yet.
  refused: false, // Whether the last correction was turned down.
};

const watchers = [];

/** Call a function now, and whenever any of these keys is given another value. */
export function watch(keys, react) {
  watchers.push({ keys, react });
  react(state);
}

export function update(changes) {
  const changed = Object.keys(changes).filter((key) => state[key] !== changes[key]);
  Object.assign(state, changes);
  for (const { keys, react } of watchers) if (keys.some((key) => changed.includes(key))) react(state);
}

export const hasPlants = ({ labels }) => labels?.plant_count > 1;

/** The open scan as it was tracked, unless it has changed since. */
export const visitOf = ({ series, labels, scan }) =>
  series?.revision === labels?.revision ? series?.visits.find((visit) => visit.scan === scan.id) : undefined;

// Once tracked, leaves and plants are shown with the numbers that last from day to day.
export const trackedLeaf = (leaf) => visitOf(state)?.leaves.find(({ leaflet_id }) => leaflet_id === leaf);
export const leafNumber = (leaf) => trackedLeaf(leaf)?.track_id ?? leaf;
export const plantNumber = (plant) => visitOf(state)?.plants[plant] || plant;

/** A leaf or plant for the server, by one of its points, since a step on its way may change its number. */
export const at = (ids, number) => ({ point: ids.indexOf(number) });

/** Choose a leaf and its plant; or a plant alone. */
export function choose({ leaf = 0, plant = state.labels.plants[state.labels.leaves.indexOf(leaf)] ?? 0 }) {
  update({ leaf, plant });
}
