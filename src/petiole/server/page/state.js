// What the page shows, in one place. Each panel watches the parts that it draws.

export const state = {
  workspace: null,
  models: [],
  scans: [],
  jobs: [],
  scan: null, // The one of `scans` that is open. The next three are of it.
  cloud: null, // Its view, with the `xyz` and `rgb` of the drawn points.
  labels: null,
  traits: null,
  message: "", // Shown in place of the cloud.
  leaf: 0, // The chosen leaf's number.
  colouring: "leaf",
  hidden: [], // The names of classes that are neither drawn nor painted over.
  tool: "look",
  paint: { label: "stem" }, // A class's name, and for "leaf" perhaps `leaf`: "new" or "chosen".
  brush: 18, // Its radius in pixels.
  saving: 0, // Corrections that are on their way.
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
