// The list of scans, with how far each has got.

import { call } from "../api.js";
import { $, counted, iconButton, make, refill } from "../dom.js";
import { openScan, refreshWorkspace } from "../session.js";
import { watch } from "../state.js";

/** A scan's state in words, and its style. */
function progress(scan, job) {
  if (job?.state === "running") return ["Segmenting…", "working"];
  if (job?.state === "queued") return ["Waiting its turn", "working"];
  if (scan.error || job?.state === "failed") return [`Failed: ${scan.error ?? job.error}`, "failed"];
  if (!scan.labelling) return ["Not segmented", ""];
  const parts = [
    scan.blades && counted(scan.blades, "leaf", "leaves"),
    scan.model ?? "labelled",
    scan.corrections && "corrected",
  ];
  return [parts.filter(Boolean).join(" · "), ""];
}

async function remove({ id, name, corrections, error }) {
  const work = error ? "labels and corrections" : corrections && counted(corrections, "correction");
  const loss = work ? ` Its ${work} will be lost.` : "";
  if (!confirm(`Remove ${name} from Petiole?${loss} Your own file is not touched.`)) return;
  await call("DELETE", `scans/${id}`);
  await refreshWorkspace();
}

function row({ scan, open, status: [text, className] }) {
  const entry = make(
    "button",
    { className: "entry", ariaCurrent: open, onclick: () => openScan(scan.id) },
    make("b", {}, scan.name),
    make("small", { className }, text),
  );
  return make(
    "li",
    {},
    entry,
    (!scan.in_folder || scan.error) && iconButton("close", `Remove ${scan.name}`, () => remove(scan)),
  );
}

watch(["scans", "scan", "jobs"], ({ scans, scan: open, jobs }) => {
  const latest = new Map(jobs.map((job) => [job.scan, job]));
  const rows = scans.map((scan) => ({
    scan,
    open: scan.id === open?.id,
    status: progress(scan, latest.get(scan.id)),
  }));
  const focused = $("#scans").contains(document.activeElement);
  refill($("#scans"), rows, () => rows.map(row));
  if (focused) $("#scans [aria-current=true]")?.focus({ preventScroll: true });
});

watch(["workspace"], ({ workspace }) => {
  if (!workspace) return;
  const { path, links_outside: links } = workspace;
  const skipped = links.length
    ? ` ${counted(links.length, "link leads", "links lead")} out of it and cannot be opened.`
    : "";
  $("#source").textContent = path
    ? `From ${path}, which is only read.${skipped}`
    : "Or drop files anywhere on the page.";
  $("#source").title = `Your work is saved in ${workspace.workspace}`;
});
