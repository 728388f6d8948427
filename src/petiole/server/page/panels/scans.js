// The list of scans, with how far each has got.

import { call } from "../api.js";
import { $, counted, iconButton, make, refill } from "../dom.js";
import { isActive } from "../jobs.js";
import { openScan, refreshWorkspace } from "../session.js";
import { watch } from "../state.js";

/** A scan's state in words, and its style. */
function progress(scan, running, waiting) {
  if (running.has(scan.id)) return ["Segmenting…", "working"];
  if (waiting.has(scan.id)) return ["Waiting its turn", "working"];
  if (scan.error || scan.failure) return [`Failed: ${scan.error ?? scan.failure}`, "failed"];
  if (!scan.labelling) return ["Not segmented", ""];
  const parts = [
    scan.plants > 1 && counted(scan.plants, scan.field === "wood_class" ? "tree" : "plant"),
    scan.blades && counted(scan.blades, "leaf", "leaves"),
    scan.model ?? "labelled",
    scan.corrections && "corrected",
    scan.outdated && "to segment again",
  ];
  return [parts.filter(Boolean).join(" · "), scan.outdated ? "working" : ""];
}

async function remove({ id, name, corrections, error }) {
  const work = error ? "labels and corrections" : corrections && counted(corrections, "correction");
  const loss = work ? ` Its ${work} will be lost.` : "";
  if (!confirm(`Remove ${name} from Petiole?${loss} Your own file is not touched.`)) return;
  await call("DELETE", `scans/${id}`);
  await refreshWorkspace();
}

function row({ scan, open, status: [text, className] }) {
  const onclick = () => openScan(scan.id);
  const isRemovable = !scan.in_folder || scan.error;
  return [
    make(
      "button.entry",
      { ariaCurrent: open, onclick },
      make("b", scan.name),
      make("small", { className }, text),
    ),
    ...(isRemovable ? [iconButton("close", `Remove ${scan.name}`, () => remove(scan))] : []),
  ];
}

watch(["scans", "scan", "jobs"], ({ scans, scan: open, jobs }) => {
  const active = jobs.filter(isActive);
  const running = new Set(active.map((job) => job.scan));
  const waiting = new Set(active.flatMap((job) => job.waiting));
  const list = $("#scans");
  const focused = list.contains(document.activeElement);
  refill(list, scans.length, () => scans.map(() => make("li")));
  scans.forEach((scan, k) =>
    refill(
      list.children[k],
      { scan, open: scan.id === open?.id, status: progress(scan, running, waiting) },
      row,
    ),
  );
  if (focused) $("#scans [aria-current=true]")?.focus({ preventScroll: true });
});

let openId;
watch(["scan"], ({ scan }) => {
  if (scan?.id !== openId) $("#scans [aria-current=true]")?.scrollIntoView({ block: "nearest" });
  openId = scan?.id;
});

watch(["workspace"], ({ workspace }) => {
  if (!workspace) return;
  const { path, links_outside: links, passed_over: others } = workspace;
  const skipped = links.length
    ? ` ${counted(links.length, "link leads", "links lead")} out of it and cannot be opened.`
    : "";
  $("#source").textContent = path
    ? `From ${path}, which is only read.${skipped}`
    : "Or drop files anywhere on the page.";
  $("#passed-over").hidden = !others.length;
  $("#passed-over summary").textContent =
    `${counted(others.length, "other file is left out", "other files are left out")}`;
  $("#passed-over ul").replaceChildren(...others.map((name) => make("li", name)));
  $("#source").title = `Your work is saved in ${workspace.workspace}`;
});
