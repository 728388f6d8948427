// The open scan's main settings, and starting to segment it or all scans.

import { $, counted, fillMenu } from "../dom.js";
import { busyScans, start } from "../jobs.js";
import { settle, settled } from "../session.js";
import { state, watch } from "../state.js";
import { modelChoices, openSettings, remains, TITLES } from "./settings.js";

for (const name of ["model", "units", "up"]) {
  $(`#${name}`).onchange = ({ target }) => settle({ [name]: target.value || null });
}

async function label(route) {
  const { id } = state.scan;
  await settled();
  await start(`scans/${id}/${route}`);
}

/** The scans that a batch has yet to be started for. */
function remaining({ scans, jobs }) {
  const busy = busyScans(jobs);
  return scans.filter((scan) => remains(scan) && !busy.has(scan.id));
}

$("#segment").onclick = () => label("segment");
$("#adopt").onclick = () => label("adopt");
$("#segment-all").onclick = () => openSettings(remaining(state).length ? "remaining" : "again");
$("#own-settings").onclick = () => openSettings("own");
$("#all-settings").onclick = () => openSettings("all");

watch(["models", "scan", "cloud"], ({ models, scan, cloud }) => {
  const settings = scan?.settings ?? state.workspace?.settings ?? {};
  fillMenu($("#model"), modelChoices(settings.model), settings.model);
  const model = models.find(({ name }) => name === settings.model);
  $("#model-note").textContent = model ? `Finds ${model.classes.map(({ name }) => name).join(", ")}.` : "";
  for (const id of ["#model", "#units", "#up", "#own-settings"]) $(id).disabled = !scan;
  $("#units").options[0].text = cloud?.unit ? `${cloud.unit} (in file)` : "Not known";
  $("#units").value = settings.units ?? "";
  $("#up").value = settings.up ?? "";
});

watch(["scans", "scan", "cloud", "jobs"], ({ scans, scan, cloud, jobs }) => {
  const busy = busyScans(jobs);
  const rest = remaining(state);
  const own = scans.length > 1 && scan?.own.length ? scan.own.map((name) => TITLES[name]).join(", ") : "";
  $("#own-note").textContent = own && `Set for this scan alone: ${own}.`;
  Object.assign($("#segment"), {
    disabled: !scan || busy.has(scan.id),
    className: scan?.labelling && !scan.outdated ? "" : "primary",
    textContent: scan?.labelling ? "Segment this scan again" : "Segment this scan",
    title: scan?.corrections ? "Your corrections are kept" : "",
  });
  const some = rest.length === scans.length ? `all ${rest.length}` : counted(rest.length, "remaining scan");
  Object.assign($("#segment-all"), {
    hidden: scans.length < 2 || (busy.size > 0 && !rest.length),
    textContent: rest.length ? `Segment ${some}…` : "Segment all again…",
  });
  $("#adopt").hidden =
    !cloud?.label_field || busy.has(scan.id) || (scan.labelling && !scan.model && !scan.outdated);
});
