// Downloading clouds, tables and the report.

import { onSubmit, open } from "../dialogs.js";
import { $, counted, make } from "../dom.js";
import { start, whenDone } from "../jobs.js";
import { state, watch } from "../state.js";
import { withToken } from "../token.js";

const dialog = $("#downloads");
const labelled = () => state.scans.filter(({ labelling }) => labelling);

$("#open-downloads").onclick = () => {
  const left = state.scans.length - labelled().length;
  const absent = left ? ` ${counted(left, "scan is", "scans are")} not segmented, and left out.` : "";
  $("#download-note").textContent =
    `The results of ${counted(labelled().length, "scan")}, with your corrections.${absent}`;
  dialog.querySelector("[value=cloud]").disabled = !state.scan.labelling;
  open(dialog);
};

onSubmit(dialog, (fields, { value: what }) =>
  start("downloads", {
    what,
    scans: what === "cloud" ? [state.scan.id] : null,
    format: fields.get("format") || null,
  }),
);

whenDone("download", ({ url, name }) => make("a", { href: withToken(url), download: name }).click());

watch(["scans"], () => ($("#open-downloads").disabled = !labelled().length));
