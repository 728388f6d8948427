// Keeps the state in step with the server: the lists, and the open scan's points, labels and traits.

import { call, get, getBytes } from "./api.js";
import { keepShades, successors } from "./colours.js";
import { leafOf, state, update } from "./state.js";
import { notify, sentence } from "./tray.js";

const MEASURE_AFTER = 700; // Milliseconds without a correction.
const LOOK_AGAIN_AFTER = 100; // While the job that labelled a scan measures it.
const ASK_AGAIN_AFTER = 3000; // While the server does not answer.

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

/** Fetch how one scan stands. */
export async function refreshScan(id) {
  const turn = listing;
  const scan = await get(`scans/${id}`).catch((error) =>
    error.status === 404 ? null : Promise.reject(error),
  );
  if (turn === listing) await (scan ? showScan(scan) : refreshScans());
}

function showScan(scan) {
  update({ scans: state.scans.map((other) => (other.id === scan.id ? scan : other)) });
  return isOpen(scan.id) && openScan(scan.id);
}

let settling = Promise.resolve();

/** Give the open scan settings of its own. Changes reach the server in their order. */
export function settle(settings) {
  const { id } = state.scan;
  const change = async () => void showScan(await call("PATCH", `scans/${id}`, settings));
  const done = settling.then(change);
  settling = done.catch(() => update({ scan: state.scan && { ...state.scan } })); // The menus go back.
  return done;
}

/** Resolves once the server has all changes of settings. */
export const settled = () => settling;

export async function refreshWorkspace() {
  update({ workspace: await get("workspace") });
  await refreshScans();
}

const some = ({ settings }, ...names) => JSON.stringify(names.map((name) => settings[name]));
const layoutOf = (scan) => some(scan, "columns", "intrinsics");
const numberingOf = (scan) => some(scan, "crop", "grid");
const measuringOf = (of) => some(of, "units", "scale", "crop", "grid", "columns", "intrinsics");

/** Open a scan, perhaps with a `plant` and its leaf of some `number` chosen; or bring the open one up to date. */
export async function openScan(id, chosen) {
  const before = state.scan;
  const scan = state.scans.find((scan) => scan.id === id) ?? state.scans[0] ?? null;
  history.replaceState(null, "", scan ? `#${scan.id}` : "/");
  if (scan && scan.id === before?.id && layoutOf(scan) === layoutOf(before)) {
    update({ scan });
    const correctedElsewhere = state.labels && !state.saving && scan.revision !== state.labels.revision;
    const isRelabelled = scan.labelling !== before.labelling || numberingOf(scan) !== numberingOf(before);
    if (state.cloud && (isRelabelled || correctedElsewhere)) await refreshLabels();
    else if (measuringOf(scan) !== measuringOf(before)) measureSoon(0);
    return;
  }
  const nothing = { cloud: null, labels: null, traits: null, series: null, leaf: 0, plant: 0, held: null };
  update({
    scan,
    ...nothing,
    refused: false,
    alone: Boolean(chosen) && state.alone,
    message: scan ? "Opening…" : "",
  });
  if (scan) await load(scan.id, chosen);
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

async function load(id, chosen) {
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
    const series = labels && (await fetchSeries(id, labels));
    if (!isOpen(id)) return;
    const message = cloud.drawn ? "" : "No point of this scan has a position.";
    const choice = labels &&
      chosen && { plant: chosen.plant, leaf: leafOf(chosen.plant, chosen.number, labels) };
    update({ cloud, labels, series, message, ...choice });
    measureSoon(0);
  } catch (error) {
    if (isOpen(id)) update({ cloud: null, message: sentence(error.message) });
  }
}

let seriesTurn = 0;

async function fetchSeries(id, { revision }) {
  return { revision, visits: await get(`experiment/series/${id}`), turn: ++seriesTurn };
}

export async function refreshSeries() {
  const { scan, labels } = state;
  const series = labels && (await fetchSeries(scan.id, labels));
  if (series && isOpen(scan.id) && (series.visits.length || state.series?.visits.length)) update({ series });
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
  if (!sameModel && labels.corrections) notify("Your corrections were laid over the new labels.");
  const before = state.labels ?? labels;
  const heirs = successors(before.leaves, labels.leaves);
  if (sameModel) keepShades(before, labels, heirs);
  const leaf = (sameModel && heirs.get(state.leaf)) || 0;
  const plant = leaf
    ? labels.named.get(leaf).plant
    : state.plant && (successors(before.plants, labels.plants).get(state.plant) ?? 0);
  update({ labels, leaf, plant });
  measureSoon(delay);
}

function decoded(answer) {
  const bytes = (text) =>
    Uint8Array.fromBase64?.(text) ?? Uint8Array.from(atob(text), (c) => c.charCodeAt(0));
  const [labels, confidence] = [answer.labels, answer.confidence].map(bytes);
  const [numbers, plants] = [answer.leaves, answer.plants].map((text) => new Int32Array(bytes(text).buffer));
  return { ...answer, labels, plants, confidence, shades: new Map(), ...distinctLeaves(numbers, plants) };
}

/** A file may number the leaves of each plant from 1. A leaf's id is its number, unless another has taken that. */
function distinctLeaves(numbers, plants) {
  const [named, idsOfPlant] = [new Map(), new Map()];
  let spare = numbers.reduce((a, b) => Math.max(a, b), 0);
  const leaves = numbers.map((number, point) => {
    if (!number) return 0;
    const plant = plants[point];
    const ids = idsOfPlant.get(plant) ?? idsOfPlant.set(plant, new Map()).get(plant);
    if (!ids.has(number)) {
      ids.set(number, named.has(number) ? ++spare : number);
      named.set(ids.get(number), { plant, number });
    }
    return ids.get(number);
  });
  return { leaves, named, idsOfPlant };
}

export const isMeasured = ({ scan, labels, traits }) =>
  Boolean(traits) && traits.revision === labels?.revision && measuringOf(traits) === measuringOf(scan);

let timer;
const measuring = new Set();

function measureSoon(delay) {
  clearTimeout(timer);
  timer = setTimeout(measure, delay);
}

async function measure() {
  if (!state.labels || isMeasured(state) || measuring.has(state.scan.id)) return;
  const [{ id, settings }, { revision }] = [state.scan, state.labels];
  if (state.jobs.some((job) => job.scan === id && job.stage === "Measuring"))
    return measureSoon(LOOK_AGAIN_AFTER);
  measuring.add(id);
  const traits = await get(`scans/${id}/traits`).catch(
    ({ message, key }) => key !== "server" && { revision, settings, error: message },
  );
  measuring.delete(id);
  if (!isOpen(id)) return;
  if (!traits) return measureSoon(ASK_AGAIN_AFTER);
  update({ traits });
  await Promise.all([refreshScan(id), refreshSeries()]);
  if (state.labels?.revision === revision && traits.revision !== revision) await refreshLabels();
  else measureSoon(MEASURE_AFTER);
}
