// Follows the server's jobs while there are any: a bar for each kind, and a word when one ends.

import { get, post } from "./api.js";
import { counted } from "./dom.js";
import { allSaved } from "./editing.js";
import { refreshModels, refreshScan, refreshScans } from "./session.js";
import { state, update, watch } from "./state.js";
import { Activity, complain, dismiss, notify } from "./tray.js";

const PAUSE = 400;
const SHORT_PAUSE = 80; // For a job's first seconds, which are all that a small scan takes.
const FIRST_SECONDS = 3;
const PAUSE_AFTER_FAILURE = 3000;
const MOST_SINGLY = 10; // Scans that are asked for one by one, since a long list is slow to make.
const KINDS = ["segment", "teach", "photos", "track", "download"];

export const isActive = (job) => job.state === "queued" || job.state === "running";

/** The ids of the scans that jobs are labelling or have yet to label. */
export const busyScans = (jobs) =>
  new Set(jobs.filter(isActive).flatMap((job) => [job.scan ?? [], job.waiting].flat()));

const followed = new Set();
const bars = new Map();
const onEnd = new Map();
let timer;

/** Call a function with the result of each job of a kind that ends well, and another with its error if not. */
export const whenDone = (kind, done, failed) => onEnd.set(kind, { done, failed });

/** Start a job, once the corrections are saved. */
export async function start(path, body) {
  await allSaved();
  follow(await post(path, body));
}

export function follow(job) {
  followed.add(job.id);
  dismiss(job.kind);
  update({ jobs: [...state.jobs.filter(({ id }) => id !== job.id), job] });
  pollSoon(0);
}

export function pollSoon(pause) {
  clearTimeout(timer);
  timer = setTimeout(() => poll().catch(waitForServer), pause);
}

async function poll() {
  const jobs = (await get("jobs")).filter((job) => KINDS.includes(job.kind));
  const ended = jobs.filter((job) => !isActive(job) && (followed.delete(job.id) || isMissed(job, jobs)));
  const active = jobs.filter(isActive);
  for (const job of active) followed.add(job.id);
  const busy = busyScans(jobs);
  const finished = [...busyScans(state.jobs)].filter((id) => !busy.has(id));
  const isLabelled = active.some(({ scan, stage }) => scan === state.scan?.id && stage === "Measuring");
  if (isLabelled) finished.push(state.scan.id);
  if (ended.some((job) => job.kind === "teach")) await refreshModels();
  if (ended.length || finished.length > MOST_SINGLY) await refreshScans();
  else await Promise.all(finished.map(refreshScan));
  update({ jobs });
  showBars(active);
  ended.forEach(announce);
  if (active.length) pollSoon(active[0].seconds < FIRST_SECONDS ? SHORT_PAUSE : PAUSE);
}

/** Whether a job ended while the page was closed, with something to say that the list of scans does not. */
const isMissed = ({ id, kind, error, result }, jobs) =>
  (error || result?.warnings?.length) &&
  ["photos", "teach"].includes(kind) &&
  id === jobs.findLast((job) => job.kind === kind).id &&
  localStorage.getItem(`told ${kind}`) !== id;

function announce({ id, kind, state: outcome, title, error, result, total }) {
  const { done, failed } = onEnd.get(kind) ?? {};
  localStorage.setItem(`told ${kind}`, id);
  if (outcome === "failed" && !failed?.(error))
    notify(`${title} failed: ${error}`, { failed: true, key: kind });
  if (outcome !== "done") return;
  dismiss(kind);
  if (result?.failed) {
    const text = `${result.failed} of ${counted(total, "scan")} failed. The list says why.`;
    notify(text, { failed: true, key: kind });
  }
  done?.(result);
}

watch(["scans"], ({ scans }) => scans.some(({ failure }) => failure) || dismiss("segment"));

function waitForServer(error) {
  showBars([]);
  complain(error);
  pollSoon(PAUSE_AFTER_FAILURE);
}

/** One bar stands for all the active jobs of a kind. */
function showBars(active) {
  for (const kind of KINDS) {
    const [job, ...others] = active.filter((one) => one.kind === kind);
    if (!job) {
      bars.get(kind)?.end();
      bars.delete(kind);
      continue;
    }
    if (!bars.has(kind)) bars.set(kind, new Activity(() => cancel(kind)));
    const { title, stage, progress, seconds, total, waiting } = job;
    const begun = total - waiting.length;
    const parts = [
      total > 1 && begun && `${begun} of ${total}`,
      stage,
      seconds >= 1 && duration(seconds),
      others.length && `${others.length} more to come`,
    ];
    const share = total > 1 ? (Math.max(begun - 1, 0) + (progress ?? 0)) / total : progress;
    bars.get(kind).show(title, parts.filter(Boolean).join(" · "), share);
  }
}

async function cancel(kind) {
  const job = state.jobs.findLast((one) => one.kind === kind);
  await post(`jobs/${job.id}/cancel?all_of_its_kind=true`);
  pollSoon(0);
}

const duration = (seconds) =>
  seconds < 60 ? `${Math.floor(seconds)} s` : `${Math.floor(seconds / 60)} min ${Math.floor(seconds % 60)} s`;
