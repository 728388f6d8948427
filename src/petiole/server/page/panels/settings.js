// The dialog of settings: those of the open scan, or those for all scans, with which a batch is started.

import { call, post } from "../api.js";
import { onSubmit, open } from "../dialogs.js";
import { $, counted, fillMenu, make } from "../dom.js";
import { start } from "../jobs.js";
import { refreshWorkspace, settle, settled } from "../session.js";
import { state } from "../state.js";
import { notify } from "../tray.js";

export const TITLES = {
  model: "model",
  units: "units",
  up: "up",
  grid: "tray grid",
  scale: "scale",
  crop: "crop box",
  intrinsics: "depth camera",
  columns: "columns",
};
const MODEL_TITLES = { organs: "organs: crops and herbs", wood: "wood: trees" };
const UNITS = { "": "Not known", m: "metres", cm: "centimetres", mm: "millimetres", ft: "feet" };
const UPS = ["", "z", "-z", "y", "-y", "x", "-x"].map((axis) => [axis, axis || "Automatic"]);
const LISTS = ["crop", "intrinsics", "columns"];
const MOST_NAMED = 4;

const dialog = $("#settings");
const fields = dialog.querySelector("form").elements;
let purpose; // "own", "all", or for a batch "remaining" or "again".

for (const menu of [$("#units"), fields.units]) fillMenu(menu, Object.entries(UNITS));
for (const menu of [$("#up"), fields.up]) fillMenu(menu, UPS);

export const remains = (scan) => !scan.error && !scan.failure && (scan.outdated || !scan.labelling);

/** [name, title] of the models that can be used, and of the chosen one even if it is gone. */
export function modelChoices(chosen) {
  const usable = state.models.filter(({ error }) => !error);
  const choices = usable.map(({ name, bundled }) => [name, (bundled && MODEL_TITLES[name]) || name]);
  const isGone = chosen && usable.length && usable.every(({ name }) => name !== chosen);
  return isGone ? [...choices, [chosen, `${chosen} (deleted)`]] : choices;
}

/** Whether a setting was picked in the scan's own points. Units belong to the scale beside them. */
const isPicked = ({ own }, name) =>
  ["scale", "crop"].includes(name) || (name === "units" && own.includes("scale"));

/** For all scans, the open scan's settings are offered, but for those that can be true of it alone. */
function offered() {
  const { scan, workspace } = state;
  if (purpose === "own") return scan.settings;
  if (!givers().length) return workspace.settings;
  const isParticular = (name) => isPicked(scan, name) || (name === "units" && scan.file_units);
  const own = scan.own.filter((name) => !isParticular(name)).map((name) => [name, scan.settings[name]]);
  return { ...workspace.settings, ...Object.fromEntries(own) };
}

export async function openSettings(why) {
  await settled();
  purpose = why;
  const settings = offered();
  const isOwn = why === "own";
  fillMenu(fields.model, modelChoices(settings.model));
  for (const name of Object.keys(TITLES)) fields[name].value = [settings[name] ?? ""].flat().join(", ");
  fields.overrule.checked = false;
  $("#settings-title").textContent = isOwn ? "Settings of this scan" : "Settings for all scans";
  $("#units-note").hidden = isOwn;
  $("#more-settings").open = isOwn || ["grid", "scale", ...LISTS].some((name) => settings[name]);
  $("#take-framing").hidden = isOwn || !state.scan?.own.some((name) => name === "scale" || name === "crop");
  $("#start-batch").hidden = isOwn || why === "all";
  $("#save-settings").className = $("#start-batch").hidden ? "primary" : "";
  showExceptions();
  open(dialog);
}

export const gridOf = (text) => text.toLowerCase().replace("×", "x").replace(/\s/g, "") || null;

function entered() {
  const value = (name) => {
    const text = fields[name].value.trim();
    if (name === "grid") return gridOf(text);
    if (!text || !LISTS.includes(name)) return text;
    return text.split(name === "columns" ? /\s*[,;]\s*/ : /[,;\s]+/);
  };
  return Object.fromEntries(Object.keys(TITLES).map((name) => [name, value(name) || null]));
}

/** The scans whose own settings give way unasked: the one from which the dialog was filled. */
const givers = () => (purpose !== "all" && state.scan && !state.scan.from_photos ? [state.scan.id] : []);

/** What a scan would keep in place of the settings for all, in words. */
function kept(scan, settings) {
  const field = state.models.find(({ name }) => name === settings.model)?.output_field;
  const isProtected = scan.model && (scan.corrections || scan.field !== field);
  const own = givers().includes(scan.id) ? [] : scan.own;
  const values = Object.fromEntries(
    own.filter((name) => !isPicked(scan, name)).map((name) => [name, scan.settings[name]]),
  );
  if (isProtected) values.model ??= scan.model;
  if (scan.file_units) delete values.units;
  return Object.entries(values)
    .filter(([name, value]) => String(value) !== String(settings[name]))
    .map(([name, value]) => `${TITLES[name]} ${value ?? "not set"}`)
    .join(", ");
}

function showExceptions() {
  const settings = entered();
  const exceptions = state.scans.map((scan) => [scan.name, kept(scan, settings)]).filter(([, text]) => text);
  const lines = exceptions.slice(0, MOST_NAMED).map(([name, text]) => `${name}: ${text}`);
  if (exceptions.length > MOST_NAMED) lines.push(`and ${exceptions.length - MOST_NAMED} more`);
  $("#exceptions").hidden = purpose === "own" || !exceptions.length;
  $("#exceptions p").textContent = `${counted(exceptions.length, "scan keeps its", "scans keep their")} own:`;
  $("#exceptions ul").replaceChildren(...lines.map((line) => make("li.note", line)));
}

dialog.oninput = showExceptions;

$("#take-framing").onclick = () => {
  const { settings, own } = state.scan;
  if (own.includes("crop")) fields.crop.value = settings.crop?.join(", ") ?? "";
  if (own.includes("scale"))
    [fields.scale.value, fields.units.value] = [settings.scale ?? "", settings.units ?? ""];
};

async function undo() {
  await post("settings/undo");
  await refreshWorkspace();
}

onSubmit(dialog, async (_, button) => {
  if (purpose === "own") return settle(entered());
  const overrule = fields.overrule.checked && !$("#exceptions").hidden;
  const before = JSON.stringify(state.scans.map(({ settings }) => settings));
  const scans = overrule ? state.scans.map(({ id }) => id) : givers();
  await call("PATCH", "settings", { ...entered(), scans, overrule });
  await refreshWorkspace();
  if (JSON.stringify(state.scans.map(({ settings }) => settings)) !== before)
    notify("The settings for all scans have changed.", {
      key: "settings",
      seconds: 20,
      action: ["Undo", undo],
    });
  if (button.id !== "start-batch") return;
  const isRedone = (scan) =>
    remains(scan) || (!scan.error && (scan.failure || (scan.model && !scan.corrections)));
  const again = state.scans.filter(isRedone).map(({ id }) => id);
  await start("batches", purpose === "again" ? { scans: again } : {});
});
