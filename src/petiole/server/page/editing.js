// Sends corrections, one after another, and shows the labels that come back.

import { post } from "./api.js";
import { refreshLabels, refreshScans, showLabels } from "./session.js";
import { state, update } from "./state.js";
import { complain } from "./tray.js";

let queue = Promise.resolve();
const answered = new Map(); // By scan, the revision that the last step gave, while more are on their way.

/** `describe` makes the request when its turn comes, since the one before may renumber the leaves. */
function send(describe) {
  const { id } = state.scan;
  update({ saving: state.saving + 1 });
  queue = queue.then(async () => {
    try {
      const [action, body] = describe();
      const answer = await post(`scans/${id}/${action}`, body);
      answered.set(id, answer.revision);
      showLabels(id, answer);
    } catch (error) {
      complain(error, error.status === 422 ? 6 : null);
      if (error.status === 409) await refreshLabels().catch(complain);
    }
    if (state.saving === 1) answered.clear();
    update({ saving: state.saving - 1 });
    refreshScans().catch(() => null); // The step is saved, so leaving the page need not wait for the list.
  });
  return queue;
}

const correct = (describe) => send(() => ["corrections", describe()]);

/** A function that gives the chosen leaf as it is numbered by then, with the revision of that numbering. */
function chosenLeaf() {
  const before = { ...state };
  return () => {
    const { leaf, labels } = state.scan?.id === before.scan.id && state.leaf ? state : before;
    return leaf ? { leaf, revision: labels.revision } : {};
  };
}

export function paint(region) {
  const { label, leaf } = state.paint,
    chosen = chosenLeaf();
  const spare = state.labels.classes
    .filter(({ name }) => state.hidden.includes(name))
    .map(({ value }) => value);
  return correct(() => ({
    tool: "paint",
    region,
    label,
    spare,
    ...(leaf === "chosen" ? chosen() : { leaf }),
  }));
}

export function split(region) {
  const chosen = chosenLeaf();
  return correct(() => ({ tool: "split", region, ...chosen() })).then(() => update({ leaf: 0 }));
}

export function merge(leaves) {
  const { revision } = state.labels;
  return correct(() => ({ tool: "merge", leaves, revision })).then(() => update({ leaf: 0 }));
}

/** Undo or redo from the labels as this tab knows them, so that it takes back no step that it never showed. */
function retrace(action) {
  const { scan, labels } = state;
  if (labels?.[action]) send(() => [`${action}?revision=${answered.get(scan.id) ?? labels.revision}`]);
}

export const undo = () => retrace("undo");
export const redo = () => retrace("redo");

addEventListener("beforeunload", (event) => state.saving && event.preventDefault());
