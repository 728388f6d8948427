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
  leaf: 0, // The chosen leaf's id in `labels.leaves`.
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

/** The id in `labels.leaves` of the leaf that has this number in this plant. */
export const leafOf = (plant, number, labels = state.labels) =>
  labels.idsOfPlant.get(plant)?.get(number) ?? 0;

// Once tracked, leaves and plants are shown with the numbers that last from day to day.
export const plantNumber = (plant) => visitOf(state)?.plants[plant] || plant;
export const leafNumber = (leaf) => trackedLeaf(leaf)?.track_id ?? state.labels.named.get(leaf)?.number;

export function trackedLeaf(leaf) {
  const { plant, number } = state.labels.named.get(leaf) ?? {};
  const namesakes = visitOf(state)?.leaves.filter(({ leaflet_id }) => leaflet_id === number) ?? [];
  return namesakes.find(({ plant_id }) => plant_id === plantNumber(plant)) ?? namesakes[0];
}

/** A leaf or plant for the server, by one of its points, since a step on its way may change its number. */
export const at = (ids, number) => ({ point: ids.indexOf(number) });
