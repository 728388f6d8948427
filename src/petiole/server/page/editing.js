// Sends corrections in their order. Each is kept, also through a reload, until the server has answered it.

import { post } from "./api.js";
import { refreshLabels, refreshScan, showLabels } from "./session.js";
import { at, state, update, watch } from "./state.js";
import { complain, dismiss, sentence } from "./tray.js";

const RETRY_AFTER = 1500;

/** Each has its `scan`, an `action` and a `body`, what it `knows` of the labels, and perhaps a `stroke`. */
export const queue = [];
let working = null;
let storageKey = null;

const knowledge = ({ revision, undo, redo }) => ({ revision, undo, redo });
// Not 401 or 404: the server may have been started anew, and by mistake on another folder.
const isRefusal = ({ status }) => [409, 413, 422].includes(status);

function changed(changes = {}) {
  sessionStorage.setItem(storageKey, JSON.stringify(queue));
  update({ saving: queue.length, ...changes });
}

function send(action, body, stroke) {
  queue.push({ scan: state.scan.id, action, body, stroke, knows: knowledge(state.labels) });
  start();
}

function start() {
  changed();
  if (queue.length) working ??= workThrough().finally(() => (working = null));
}

async function workThrough() {
  while (queue.length) {
    const step = queue[0];
    let refused = false;
    try {
      await make(step);
    } catch (error) {
      if (!isRefusal(error)) {
        update({ unsaved: sentence(error.message) });
        await new Promise((resume) => setTimeout(resume, RETRY_AFTER));
        continue;
      }
      refused = true;
      complain(error, "step");
      if (error.status === 409) await refreshLabels().catch(complain);
    }
    if (queue[0] === step) queue.shift();
    changed({ unsaved: null, refused });
    refreshScan(step.scan).catch(() => null); // The step is saved, so leaving need not wait for the list.
  }
}

/** Undo and redo go by the labels as this tab knows them, so that it takes back no step that it never showed. */
async function make({ scan, action, body, knows }) {
  if (!body && !knows[action]) return;
  const answer = await post(`scans/${scan}/${action}${body ? "" : `?revision=${knows.revision}`}`, body);
  for (const later of queue) if (later.scan === scan) later.knows = knowledge(answer);
  dismiss("step");
  showLabels(scan, answer);
}

/** Resolves once every correction is saved, for work that must include them. */
export async function allSaved() {
  if (state.unsaved) throw new Error("Some corrections are not saved yet.");
  await working;
}

export function discard() {
  queue.length = 0;
  changed({ unsaved: null });
}

/** The id lets a request be sent again when its answer was lost. */
const correct = (edit, stroke) =>
  send("corrections", { ...edit, id: crypto.randomUUID().replaceAll("-", "") }, stroke);

/** What keeps a tool off the points that are hidden. */
export function shownOnly() {
  const { labels, hidden, alone, plant } = state;
  const spare = labels.classes.filter(({ name }) => hidden.includes(name)).map(({ value }) => value);
  return { spare, within: alone && plant ? at(labels.plants, plant) : null };
}

const chosenLeaf = () => (state.leaf ? at(state.labels.leaves, state.leaf) : undefined);

export function paint(region, stroke) {
  const { label, leaf } = state.paint;
  correct(
    { tool: "paint", region, label, leaf: leaf === "chosen" ? chosenLeaf() : leaf, ...shownOnly() },
    stroke,
  );
}

export function split(region, stroke) {
  const { level, labels, plant } = state;
  const chosen =
    level === "leaf" ? { leaf: chosenLeaf() } : { plant: plant ? at(labels.plants, plant) : null };
  correct({ tool: "split", of: level, ...chosen, region, ...shownOnly() }, stroke);
  update({ leaf: 0 });
}

export const join = (level, parts) =>
  correct({ tool: "merge", [level === "leaf" ? "leaves" : "plants"]: parts });

/** Give { leaf }, or { region } with what it spares, to a plant or to a "new" one. */
export const move = ({ stroke, ...what }, plant) => correct({ tool: "move", ...what, plant }, stroke);

export const undo = () => state.labels && send("undo");
export const redo = () => state.labels && send("redo");

watch(["workspace"], ({ workspace }) => {
  if (!workspace || storageKey) return;
  storageKey = `unsaved ${workspace.workspace}`;
  queue.push(...JSON.parse(sessionStorage.getItem(storageKey) ?? "[]"));
  start();
});

addEventListener("beforeunload", (event) => state.saving && event.preventDefault());
