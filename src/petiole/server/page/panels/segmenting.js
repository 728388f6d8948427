// Choosing a model and the units, and starting to segment.

import { call } from "../api.js";
import { $, counted, fillMenu } from "../dom.js";
import { isActive, start } from "../jobs.js";
import { refreshScans } from "../session.js";
import { state, watch } from "../state.js";
import { notify } from "../tray.js";

const [model, units, up] = [$("#model"), $("#units"), $("#up")];
const TITLES = { organs: "organs: crops and herbs", wood: "wood: trees" };

async function settle(scans, settings) {
  for (const { id } of scans) await call("PATCH", `scans/${id}`, settings);
  await refreshScans();
}

/** A scan that has no units or up of its own, or in its file, takes those that show. */
async function segment(scans) {
  const [name, shown] = [model.value, { units: units.value || null, up: up.value || null }];
  const open = state.scan.id;
  for (const scan of scans) {
    const own = scan.id === open ? shown : { default_units: shown.units, up: scan.up ?? shown.up };
    await start(`scans/${scan.id}/segment`, { model: name, ...own });
  }
  await refreshScans();
}

/** The scans for "all": those without labels or, if there are none, a model's that nobody corrected. */
function remaining({ scans, jobs }) {
  const latest = new Map(jobs.map((job) => [job.scan, job]));
  const busy = ({ id }) => latest.has(id) && isActive(latest.get(id));
  const fresh = scans.filter(
    (scan) => !scan.labelling && !busy(scan) && latest.get(scan.id)?.state !== "failed",
  );
  if (fresh.length || scans.some(busy)) return fresh;
  return scans.filter(({ model, corrections }) => model && !corrections);
}

function describeModel() {
  const chosen = state.models.find(({ name }) => name === model.value);
  $("#model-note").textContent = chosen ? `Finds ${chosen.classes.map(({ name }) => name).join(", ")}.` : "";
}

export function chooseModel(name) {
  model.value = name;
  describeModel();
}

model.onchange = describeModel;
units.onchange = () => settle([state.scan], { units: units.value || null });
up.onchange = () => {
  if (state.scan.labelling) notify("Segment this scan again to use that direction.");
  return settle([state.scan], { up: up.value || null });
};
$("#share-units").onclick = () => settle(state.scans, { units: state.scan.units });
$("#segment").onclick = () => segment([state.scan]);
$("#segment-all").onclick = () => segment(remaining(state));
$("#adopt").onclick = () => start(`scans/${state.scan.id}/adopt`);

watch(["models"], ({ models }) => {
  const usable = models.filter(({ error }) => !error);
  fillMenu(
    model,
    usable.map(({ name, bundled }) => [name, (bundled && TITLES[name]) || name]),
  );
  describeModel();
});

watch(["scan", "cloud"], ({ scan, cloud }) => {
  units.disabled = up.disabled = !scan;
  units.options[0].text = cloud?.unit ? `${cloud.unit} (in file)` : "Not known";
  units.value = scan?.units ?? "";
  up.value = scan?.up ?? "";
});

watch(["scans", "scan", "cloud", "jobs"], ({ scans, scan, cloud, jobs }) => {
  const busy = jobs.some((job) => job.scan === scan?.id && isActive(job)),
    rest = remaining(state);
  Object.assign($("#segment"), {
    disabled: !scan || busy,
    className: scan?.labelling ? "" : "primary",
    textContent: scan?.labelling ? "Segment this scan again" : "Segment this scan",
    title: scan?.corrections ? "Your corrections are kept" : "",
  });
  const which = rest.length === scans.length ? `all ${rest.length}` : counted(rest.length, "scan");
  Object.assign($("#segment-all"), {
    hidden: rest.every(({ id }) => id === scan?.id),
    textContent: rest[0]?.labelling
      ? `Segment ${which.replace(/ scans?/, " uncorrected")} again`
      : `Segment ${which.replace(" scan", " remaining scan")}`,
  });
  Object.assign($("#share-units"), {
    hidden: !scan?.units || !scans.some((other) => other.labelling && other.units !== scan.units),
    textContent: `Use ${scan?.units} for all ${scans.length} scans`,
  });
  $("#adopt").hidden = !cloud?.label_field || (scan.labelling && !scan.model) || busy;
});
