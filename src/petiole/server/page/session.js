// Keeps the state in step with the server: the lists, and the open scan's points, labels and traits.

import { get, getBytes } from "./api.js";
import { followLeaves } from "./colours.js";
import { state, update } from "./state.js";
import { notify, sentence } from "./tray.js";

const MEASURE_AFTER = 700; // Milliseconds without a correction.

export const refreshModels = async () => update({ models: await get("ml/models") });

let listing = 0;

/** Fetch the list of scans, and open the one with this id, or else the same as before. */
export async function refreshScans(id) {
  const turn = ++listing;
  if (id) history.replaceState(null, "", `#${id}`);
  const scans = await get("scans");
  if (turn !== listing) return;
  update({ scans });
  await openScan(location.hash.slice(1));
}

export async function refreshWorkspace() {
  update({ workspace: await get("workspace") });
  await refreshScans();
}

export async function openScan(id) {
  const before = state.scan;
  const scan = state.scans.find((scan) => scan.id === id) ?? state.scans[0] ?? null;
  history.replaceState(null, "", scan ? `#${scan.id}` : "/");
  if (scan && scan.id === before?.id) {
    update({ scan });
    const correctedElsewhere = state.labels && !state.saving && scan.revision !== state.labels.revision;
    if (state.cloud && (scan.labelling !== before.labelling || correctedElsewhere)) await refreshLabels();
    else if (scan.units !== before.units) measureSoon(0);
    return;
  }
  update({ scan, cloud: null, labels: null, traits: null, leaf: 0, message: scan ? "Opening…" : "" });
  if (scan) await load(scan.id);
}

const isOpen = (id) => state.scan?.id === id;

/** A scan's view with its drawn points; null if there is none. */
async function fetchCloud(id, query = "") {
  const view = await get(`scans/${id}/view${query}`);
  if (!view) return null;
  const bytes = await getBytes(`scans/${id}/points${query}`);
  return {
    ...view,
    xyz: new Float32Array(bytes, 0, 3 * view.drawn),
    rgb: new Uint8Array(bytes, 12 * view.drawn),
  };
}

async function load(id) {
  let waiting = true;
  const showGlimpse = (cloud) =>
    cloud &&
    waiting &&
    isOpen(id) &&
    update({ cloud: { ...cloud, glimpse: true }, message: "A first glimpse, while the rest is read…" });
  if (!state.scan.labelling) fetchCloud(id, "?glimpse=true").then(showGlimpse, () => null);
  try {
    const cloud = await fetchCloud(id).finally(() => (waiting = false));
    const labels = isOpen(id) && state.scan.labelling ? decoded(await get(`scans/${id}/labels`)) : null;
    if (!isOpen(id)) return;
    update({ cloud, labels, message: cloud.drawn ? "" : "No point of this scan has a position." });
    measureSoon(0);
  } catch (error) {
    if (isOpen(id)) update({ cloud: null, message: sentence(error.message) });
  }
}

export async function refreshLabels() {
  const { id, labelling } = state.scan;
  if (labelling) showLabels(id, await get(`scans/${id}/labels`), 0);
}

/** Show a scan's labels as the server sent them. */
export function showLabels(id, answer, delay = MEASURE_AFTER) {
  if (!isOpen(id) || !state.cloud || state.cloud.glimpse) return;
  const labels = decoded(answer);
  const sameModel = state.labels?.revision.split("-")[0] === labels.revision.split("-")[0];
  const successors = sameModel ? followLeaves(state.labels, labels) : new Map();
  if (!sameModel && labels.corrections) notify("Your corrections were laid over the new labels.");
  update({ labels, leaf: successors.get(state.leaf) ?? 0 });
  measureSoon(delay);
}

function decoded(answer) {
  const bytes = (text) =>
    Uint8Array.fromBase64?.(text) ?? Uint8Array.from(atob(text), (c) => c.charCodeAt(0));
  const [labels, leaves, confidence] = [answer.labels, answer.leaves, answer.confidence].map(bytes);
  return { ...answer, labels, leaves: new Int32Array(leaves.buffer), confidence, shades: new Map() };
}

export const isMeasured = ({ scan, labels, traits }) =>
  Boolean(traits) && traits.revision === labels?.revision && traits.units === scan.units;

let timer;
const measuring = new Set();

function measureSoon(delay) {
  clearTimeout(timer);
  timer = setTimeout(measure, delay);
}

async function measure() {
  if (!state.labels || isMeasured(state) || measuring.has(state.scan.id)) return;
  const [{ id, units }, { revision }] = [state.scan, state.labels];
  measuring.add(id);
  const traits = await get(`scans/${id}/traits`).catch(({ message }) => ({
    revision,
    units,
    error: message,
  }));
  measuring.delete(id);
  if (!isOpen(id)) return;
  update({ traits });
  await refreshScans();
  if (state.labels?.revision === revision && traits.revision !== revision) await refreshLabels();
  else measureSoon(MEASURE_AFTER);
}
