// The experiment: its design table and grid, tracking it, and its figures.

import { call, get, getBlob, post } from "../api.js";
import { attempt, open } from "../dialogs.js";
import { $, $$, iconButton, make } from "../dom.js";
import { isActive, start, whenDone } from "../jobs.js";
import { refreshSeries, refreshWorkspace } from "../session.js";
import { state, watch } from "../state.js";
import { withToken } from "../token.js";
import { notify, sentence } from "../tray.js";
import { onChoice } from "../uploads.js";
import { gridOf } from "./settings.js";

const KEYS = ["file", "plant", "plant_id", "day", "date"];
const dialog = $("#experiment");
let design;
let isSaved = true;
let saving = Promise.resolve();

const isTracking = () => state.jobs.some((job) => job.kind === "track" && isActive(job));

/** Changes reach the server in their order. */
function inTurn(request) {
  saving = saving.catch(() => null).then(request);
  return attempt(dialog, () => saving.then(showOutcome));
}

/** A design that cannot be saved stays in the page, and is sent again at the next chance. */
function save() {
  return inTurn(async () => {
    isSaved = false;
    await call("PUT", "experiment/design", design);
    isSaved = true;
  });
}

function reshape(change) {
  change();
  showDesign();
  return save();
}

function cell(cells, index, ariaLabel) {
  const input = make("input", { value: cells[index], ariaLabel, size: Math.max(cells[index].length, 6) });
  input.onchange = () => {
    const [old, text] = [cells[index], input.value.trim()];
    cells[index] = text;
    if (cells === design.titles)
      design.group_by = design.group_by.map((title) => (title === old ? text : title));
    showGroups();
    save();
  };
  return input;
}

function removeColumn(index) {
  design.group_by = design.group_by.filter((title) => title !== design.titles[index]);
  for (const cells of [design.titles, ...design.rows]) cells.splice(index, 1);
}

function showDesign() {
  const { titles, rows } = design;
  const head = titles.map((title, k) => {
    const remove = iconButton("close", `Remove the column ${title}`, () => reshape(() => removeColumn(k)));
    return make("th", make("div", cell(titles, k, "Title"), remove));
  });
  const line = (cells, row) => {
    const remove = iconButton("close", `Remove row ${row + 1}`, () => reshape(() => rows.splice(row, 1)));
    const inputs = cells.map((_, k) => cell(cells, k, `${titles[k]} in row ${row + 1}`));
    return make(
      "tr",
      [...inputs, remove].map((content) => make("td", content)),
    );
  };
  $("#design").replaceChildren(make("thead", make("tr", head)), make("tbody", rows.map(line)));
  showGroups();
}

function showGroups() {
  const titles = design.titles.filter((title) => title && !KEYS.includes(title.toLowerCase()));
  const choice = (title) => {
    const box = make("input", { type: "checkbox", value: title, checked: design.group_by.includes(title) });
    box.onchange = () => {
      design.group_by = $$("#groups :checked").map(({ value }) => value);
      save();
    };
    return make("label.choice", box, title);
  };
  $("#groups").replaceChildren(
    ...(titles.length ? titles.map(choice) : ["Add a column, such as treatment."]),
  );
}

const OF_SCANS = { titles: ["file", "plant", "day", "treatment"], rows: [], group_by: [] };
const fileColumn = () => design.titles.findIndex((title) => title.toLowerCase() === "file");

/** Give a row to each scan that has none, by its whole name or a shorter one. */
function listScans() {
  if (fileColumn() < 0) design = structuredClone(OF_SCANS);
  const column = fileColumn();
  const listed = new Set(design.rows.map((cells) => cells[column]));
  for (const { name } of state.scans) {
    const forms = [name, name.split("/").at(-1)].flatMap((form) => [form, form.replace(/\.\w+$/, "")]);
    if (!forms.some((form) => listed.has(form)))
      design.rows.push(design.titles.map((_, k) => (k === column ? name : "")));
  }
}

function listPositions() {
  const [rows, columns] = state.workspace.settings.grid.split("x");
  const positions = Array.from({ length: rows * columns }, (_, k) => [String(k + 1), ""]);
  design = { titles: ["plant_id", "treatment"], rows: positions, group_by: [] };
}

const mayReplace = () =>
  design.rows.every((cells) => cells.filter(Boolean).length < 2) || confirm("Replace the design table?");

/** As data, since the page's policy against styles would hold for an SVG file from the server. */
async function figure(name) {
  const path = `experiment/figures/${name}`;
  const reader = new FileReader();
  const image = make("img", { alt: name });
  reader.onload = () => (image.src = reader.result);
  reader.readAsDataURL(await getBlob(path));
  const link = make(
    "a.link",
    { href: withToken(`/api/${path}`), download: "" },
    `Download ${name.split("/").at(-1)}`,
  );
  return make("figure", image, link);
}

async function showOutcome({ figures: anew } = {}) {
  const { current, figures, warnings } = await get("experiment");
  $("#stale").hidden = current || !figures.length;
  $("#figures").classList.toggle("stale", !current);
  $("#download-experiment").disabled = !current;
  $("#map-tray").disabled = !state.workspace.settings.grid;
  $("#warnings").replaceChildren(...warnings.map((text) => make("p.flag", sentence(text))));
  if (anew) $("#figures").replaceChildren(...(await Promise.all(figures.map(figure))));
}

$("#open-experiment").onclick = async () => {
  if (isSaved) ({ design } = await get("experiment"));
  if (!design.titles.length) listScans();
  $("#grid").value = state.workspace.settings.grid ?? "";
  showDesign();
  open(dialog);
  await attempt(dialog, () => showOutcome({ figures: true }));
  if (!isSaved) await save();
};

$("#grid").onchange = ({ target }) =>
  inTurn(async () => {
    await call("PATCH", "settings", { grid: gridOf(target.value) });
    await refreshWorkspace();
  });

$("#add-row").onclick = () => reshape(() => design.rows.push(design.titles.map(() => "")));
$("#add-column").onclick = () =>
  reshape(() => {
    let number = design.titles.length + 1;
    while (design.titles.includes(`column ${number}`)) number++;
    design.titles.push(`column ${number}`);
    for (const cells of design.rows) cells.push("");
  });
$("#list-scans").onclick = () => (fileColumn() >= 0 || mayReplace()) && reshape(listScans);
$("#map-tray").onclick = () => mayReplace() && reshape(listPositions);
$("#choose-table").onclick = () => mayReplace() && $("#table-file").click();

onChoice($("#table-file"), ([{ file }]) =>
  inTurn(async () => {
    design = await post(`experiment/table?${new URLSearchParams({ name: file.name })}`, file);
    isSaved = true;
    showDesign();
  }),
);

dialog.querySelector("form").onsubmit = (event) => event.preventDefault();
$("#track").onclick = () =>
  attempt(dialog, async () => {
    if (!isSaved) await save();
    await saving;
    await start("experiment/track");
  });
$("#download-experiment").onclick = () => attempt(dialog, () => start("downloads/experiment"));

whenDone(
  "track",
  async () => {
    await refreshSeries();
    if (!dialog.open) return notify("The experiment is tracked.", { key: "track" });
    await showOutcome({ figures: true });
    $("#figures").scrollIntoView({ block: "start" });
  },
  (error) => dialog.open && (dialog.querySelector(".problem").textContent = sentence(error)),
);

addEventListener("beforeunload", (event) => isSaved || event.preventDefault());

watch(["scans", "jobs"], ({ scans, jobs }) => {
  const job = jobs.findLast(({ kind }) => kind === "track");
  $("#open-experiment").disabled = !scans.length;
  $("#track").disabled = isTracking();
  $("#tracking").textContent = isTracking() ? `${job.stage}…` : "";
});
