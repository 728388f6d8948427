// Follows the server's jobs while there are any: a bar for each kind, and a word when one ends.

import { get, post } from "./api.js";
import { refreshModels, refreshScans } from "./session.js";
import { update } from "./state.js";
import { Activity, complain, notify } from "./tray.js";

const PAUSE = 400;
const KINDS = ["segment", "teach", "photos", "download"];

export const isActive = (job) => job.state === "queued" || job.state === "running";

const followed = new Set();
const bars = new Map();
const onDone = new Map();
let timer;

/** Call a function with the result of each job of a kind that ends well. */
export const whenDone = (kind, react) => onDone.set(kind, react);

/** Start a job. */
export async function start(path, body) {
  follow(await post(path, body));
}

export function follow(job) {
  followed.add(job.id);
  pollSoon(0);
}

export function pollSoon(pause = PAUSE) {
  clearTimeout(timer);
  timer = setTimeout(() => poll().catch(giveUp), pause);
}

async function poll() {
  const jobs = (await get("jobs")).filter((job) => KINDS.includes(job.kind));
  const ended = jobs.filter((job) => !isActive(job) && followed.delete(job.id));
  for (const job of jobs.filter(isActive)) followed.add(job.id);
  if (jobs.some(isActive)) pollSoon();
  if (ended.some((job) => job.kind === "teach")) await refreshModels();
  if (ended.length) await refreshScans();
  update({ jobs });
  for (const kind of KINDS)
    showBar(
      kind,
      jobs.filter((job) => job.kind === kind),
    );
  for (const job of ended) {
    const seconds = job.scan && 6; // The list of scans keeps the reason.
    if (job.state === "failed") notify(`${job.title} failed: ${job.error}`, { failed: true, seconds });
    if (job.state === "done") onDone.get(job.kind)?.(job.result);
  }
}

function giveUp(error) {
  for (const kind of KINDS) showBar(kind, []);
  update({ jobs: [] });
  complain(error);
}

/** One bar stands for all the jobs of a kind that were active while it showed. */
function showBar(kind, jobs) {
  const active = jobs.filter(isActive);
  if (!active.length) {
    bars.get(kind)?.activity.end();
    bars.delete(kind);
    return;
  }
  if (!bars.has(kind)) bars.set(kind, { activity: new Activity(() => cancel(kind)), ids: new Set() });
  const bar = Object.assign(bars.get(kind), { job: active[0] });
  for (const { id } of active) bar.ids.add(id);
  const [{ title, stage, progress, seconds }, total] = [bar.job, bar.ids.size];
  const done = total - active.length;
  const parts = [total > 1 && `${done + 1} of ${total}`, stage, seconds >= 1 && duration(seconds)];
  const share = total > 1 ? (done + (progress ?? 0)) / total : progress;
  bar.activity.show(title, parts.filter(Boolean).join(" · "), share);
}

async function cancel(kind) {
  await post(`jobs/${bars.get(kind).job.id}/cancel?all_of_its_kind=true`);
  pollSoon(0);
}

const duration = (seconds) =>
  seconds < 60 ? `${Math.floor(seconds)} s` : `${Math.floor(seconds / 60)} min ${Math.floor(seconds % 60)} s`;
