// Sends corrections, one after another, and shows the labels that come back.

import { post } from "./api.js";
import { refreshLabels, refreshScans, showLabels } from "./session.js";
import { state, update } from "./state.js";
import { complain } from "./tray.js";

let queue = Promise.resolve();

/** `describe` makes the request when its turn comes, since the one before may renumber the leaves. */
function send(action, describe = () => undefined) {
  const { id } = state.scan;
  update({ saving: state.saving + 1 });
  queue = queue.then(async () => {
    try {
      showLabels(id, await post(`scans/${id}/${action}`, describe()));
      await refreshScans();
    } catch (error) {
      complain(error, error.status === 422 ? 6 : null);
      if (error.status === 409) await refreshLabels().catch(complain);
    }
    update({ saving: state.saving - 1 });
  });
  return queue;
}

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
  return send("corrections", () => ({
    tool: "paint",
    region,
    label,
    spare,
    ...(leaf === "chosen" ? chosen() : { leaf }),
  }));
}

export function split(region) {
  const chosen = chosenLeaf();
  return send("corrections", () => ({ tool: "split", region, ...chosen() })).then(() => update({ leaf: 0 }));
}

export function merge(leaves) {
  const { revision } = state.labels;
  return send("corrections", () => ({ tool: "merge", leaves, revision })).then(() => update({ leaf: 0 }));
}

export const undo = () => state.labels?.undo && send("undo");
export const redo = () => state.labels?.redo && send("redo");

addEventListener("beforeunload", (event) => state.saving && event.preventDefault());
