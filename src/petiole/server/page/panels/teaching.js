// Teaching a model from the corrected scans.

import { onSubmit, open } from "../dialogs.js";
import { $, counted, make } from "../dom.js";
import { isActive, start, whenDone } from "../jobs.js";
import { refreshWorkspace } from "../session.js";
import { state, watch } from "../state.js";
import { notify } from "../tray.js";

const dialog = $("#teach");
const corrected = () => state.scans.filter(({ corrections }) => corrections);

function unusedName() {
  const taken = new Set(state.models.map(({ name }) => name));
  let name = "my-plants";
  for (let number = 2; taken.has(name); number++) name = `my-plants-${number}`;
  return name;
}

$("#open-teach").onclick = () => {
  const { field } = state.scan?.corrections ? state.scan : corrected()[0];
  const choices = corrected().map((scan) => {
    const box = make("input", {
      type: "checkbox",
      name: "scans",
      value: scan.id,
      checked: scan.field === field,
    });
    const label = make(
      "label.choice",
      box,
      scan.name,
      make("small", counted(scan.corrections, "correction")),
    );
    return make("li", label);
  });
  const rest = state.scans.filter(
    (scan) => !scan.error && !scan.corrections && (!scan.labelling || (scan.model && scan.field === field)),
  ).length;
  $("#examples").replaceChildren(...choices);
  $("#rest").textContent = `Then segment the ${counted(rest, "uncorrected scan")} with it`;
  $("#rest").parentElement.hidden = !rest;
  dialog.querySelector("[name=title]").value = unusedName();
  open(dialog);
};

onSubmit(dialog, (fields) => {
  if (!fields.has("scans")) throw new Error("Tick at least one scan.");
  return start("teach", {
    name: fields.get("title"),
    scans: fields.getAll("scans"),
    apply: fields.has("apply"),
  });
});

whenDone("teach", ({ model, jobs }) => {
  notify(`The model ${model} is saved${jobs.length ? ", and is being applied to the other scans" : ""}.`);
  return refreshWorkspace();
});

watch(["scans", "jobs"], ({ jobs }) => {
  const { length } = corrected();
  $("#open-teach").disabled = !length || jobs.some((job) => job.kind === "teach" && isActive(job));
  $("#open-teach").title = length ? "" : "Correct a scan, and a model can learn from it";
});
