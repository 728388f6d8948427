// Downloading clouds, tables and the report.

import { onSubmit, open } from "../dialogs.js";
import { $, counted, make } from "../dom.js";
import { start, whenDone } from "../jobs.js";
import { state, watch } from "../state.js";
import { withToken } from "../token.js";
import { notify, sentence } from "../tray.js";

const dialog = $("#downloads");
const having = (test) => state.scans.filter(test).length;
const hasRow = ({ labelling, failure, error }) => labelling || failure || error;
const hasUnits = ({ units, file_units }) => units || file_units;

/** What the user should know before comparing the rows. */
function cautions() {
  const unknown = having((scan) => scan.labelling && !hasUnits(scan));
  const counts = [
    [having((scan) => !hasRow(scan)), "is not segmented, and left out", "are not segmented, and left out"],
    [
      having(({ labelling, failure, error }) => error || (failure && !labelling)),
      "failed, and has a row that says why",
      "failed, and have rows that say why",
    ],
    [
      having(({ outdated }) => outdated),
      "still has labels of earlier settings",
      "still have labels of earlier settings",
    ],
    [
      having((scan) => scan.labelling && hasUnits(scan)) && unknown,
      "has no units, unlike the others",
      "have no units, unlike the others",
    ],
  ];
  return counts
    .filter(([count]) => count)
    .map(([count, one, many]) => `${counted(count, `scan ${one}`, `scans ${many}`)}.`);
}

$("#open-downloads").onclick = () => {
  const count = having(({ labelling }) => labelling);
  const numbers = state.series?.visits.length
    ? " For numbers that last from day to day, download the experiment."
    : "";
  $("#download-note").textContent =
    `The results of ${counted(count, "scan")}, with your corrections.${numbers}`;
  $("#cautions").replaceChildren(...cautions().map((text) => make("p.flag", text)));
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

whenDone("download", ({ url, name, warnings }) => {
  make("a", { href: withToken(url), download: name }).click();
  if (warnings.length)
    notify(`About ${name}:`, { items: warnings.map(sentence), failed: true, key: "download" });
});

watch(["scans"], () => ($("#open-downloads").disabled = !having(hasRow)));
