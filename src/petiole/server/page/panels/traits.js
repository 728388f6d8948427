// The measurements of the open scan: its plants, the chosen plant with its leaves, and the chosen leaf.

import { leafColour, plantColour } from "../colours.js";
import { $, counted, fillMenu, iconButton, make, refill, swatch } from "../dom.js";
import { isMeasured } from "../session.js";
import { at, hasPlants, leafNumber, leafOf, plantNumber, state, update, visitOf, watch } from "../state.js";
import { sentence } from "../tray.js";
import { viewer } from "../viewer.js";
import { facts, table } from "./figures.js";
import { leafHistory } from "./series.js";
import { stemSection } from "./stems.js";
import { moveTo, plantChoices } from "./tools.js";

const MOST_LEAVES = 300;

const [COUNT, AREA, HEIGHT, DBH, CROWN] = [
  ["blade_count", "Leaves"],
  ["leaf_area", "Leaf area", 2],
  ["height", "Height", 1],
  ["dbh", "DBH", 1],
  ["crown_area", "Crown", 2],
];
const PLANT = [
  COUNT,
  AREA,
  HEIGHT,
  DBH,
  ["width", "Width", 1],
  ["wood_share", "Wood", "%"],
  ["leaf_share", "Leaf", "%"],
  ["projected_area", "Projected area", 2],
  ["stem_length", "Stem length", 1],
];
const LEAF = [
  ["area", "Area", 2],
  ["length", "Length", 1],
  ["width", "Width", 1],
  ["inclination", "Inclination", "°"],
  ["azimuth", "Azimuth", "°"],
  ["height", "Height", 1],
];

const kind = () => (state.scan.field === "wood_class" ? "Tree" : "Plant");
const heading = (...content) => make("h3", ...content);
const note = (text) => make("p.note", text);
const idOf = ({ plant_id, leaflet_id }) => leafOf(plant_id, leaflet_id);
const plantName = (plant, prefix = "") => [swatch(plantColour(plant)), `${prefix}${plantNumber(plant)}`];

function plantTable(plants) {
  const traits = kind() === "Tree" ? [HEIGHT, DBH, CROWN] : [COUNT, AREA, HEIGHT];
  const rows = plants.toSorted((a, b) => plantNumber(a.plant_id) - plantNumber(b.plant_id));
  return table("plant-table", kind(), rows, traits, ({ plant_id: plant, points }) => ({
    name: plantName(plant),
    chosen: plant === state.plant,
    choose: () => points && update({ leaf: 0, plant: plant === state.plant ? 0 : plant }),
  }));
}

function leafTable(leaves) {
  const number = (row) => leafNumber(idOf(row)) ?? row.leaflet_id; // A tiny leaf may have no point drawn.
  const rows = leaves.toSorted((a, b) => number(a) - number(b));
  const more = rows.splice(MOST_LEAVES).length;
  const describe = (row) => {
    const leaf = idOf(row);
    const chosen = leaf > 0 && leaf === state.leaf;
    const choose = () => isMeasured(state) && update({ leaf: chosen ? 0 : leaf, plant: row.plant_id });
    return { name: [swatch(leafColour(state, leaf)), String(number(row))], chosen, choose };
  };
  return [
    table("leaf-table", visitOf(state) ? "Track" : "Leaf", rows, LEAF.slice(0, 3), describe),
    more && note(`${counted(more, "more leaf", "more leaves")} in the download`),
  ];
}

function plantMenu() {
  const { labels, leaf, plant } = state;
  const menu = make("select", { onchange: () => moveTo({ leaf: at(labels.leaves, leaf) }, menu.value) });
  fillMenu(menu, plantChoices(labels), String(plant));
  return make("label.choice", "Belongs to", menu);
}

function leafCard() {
  const close = iconButton("close", "Choose no leaf", () => update({ leaf: 0 }));
  const row = isMeasured(state) && state.traits.leaves?.find((row) => idOf(row) === state.leaf);
  const content = row ? facts(row, LEAF) : [note(isMeasured(state) ? "Not measured." : "Measuring…")];
  const title = heading(swatch(leafColour(state, state.leaf)), `Leaf ${leafNumber(state.leaf)}`, close);
  return [title, ...content, ...(hasPlants(state) ? [plantMenu()] : []), ...leafHistory()];
}

function aloneBox() {
  const box = make("input", {
    type: "checkbox",
    checked: state.alone,
    onchange: () => update({ alone: box.checked }),
  });
  return make("label.choice", box, "Show only this one");
}

function plantSection(plant, status) {
  const { leaves, stems, plants } = state.traits;
  const own = (rows) => rows.filter(({ plant_id }) => plant_id === plant.plant_id);
  const isOneOfMany = plants.length > 1;
  return make(
    "section",
    { id: "plant" },
    heading(isOneOfMany ? plantName(plant.plant_id, `${kind()} `) : kind(), status),
    isOneOfMany && aloneBox(),
    facts(plant, PLANT),
    plant.unit !== "m" &&
      note("Sizes are in the scan's own units. Choose those under Segment, or use Scale."),
    own(stems).length && stemSection(own(stems)),
    own(leaves).length && leafTable(own(leaves)),
  );
}

function sections() {
  const { traits } = state;
  const fresh = isMeasured(state);
  const status = make("small", fresh ? "" : "Measuring…");
  if (!traits?.plants) {
    const problem = fresh && make("p.problem", sentence(traits.error));
    return [make("section", heading(kind(), status), problem)];
  }
  const { plants } = traits;
  if (plants.length === 1) return [plantSection(plants[0], status)];
  const chosen = plants.find(({ plant_id }) => plant_id === state.plant);
  const title = counted(plants.filter(({ points }) => points).length, kind().toLowerCase());
  const list = make("div", { className: chosen ? "short" : "" }, plantTable(plants));
  return [make("section", heading(title, status), list), ...(chosen ? [plantSection(chosen)] : [])];
}

/** Put the leaf's card in the corner that is farthest from the leaf. */
function placeCard({ leaf, labels }) {
  if (!leaf) return;
  const { camera } = viewer;
  const [x, y] = camera.pixelOf(viewer.placeOf(labels.leaves.indexOf(leaf)));
  $("#leaf").classList.toggle("left", x > (camera.width + camera.inset) / 2);
  $("#leaf").classList.toggle("top", y > camera.height / 2);
}

watch(["leaf", "cloud"], placeCard);

watch(["scan", "labels", "traits", "series", "leaf", "plant", "alone", "tool"], (state) => {
  const { labels, traits, series, leaf, plant, alone, tool } = state;
  const fresh = isMeasured(state);
  const versions = [labels?.revision, traits?.revision, traits?.settings, series?.turn];
  const shown = [versions, fresh, leaf, plant, alone];
  $("#traits").ariaBusy = !fresh;
  $("#leaf").hidden = !leaf || tool !== "look";
  if (labels) refill($("#traits"), shown, sections);
  if (leaf) refill($("#leaf"), shown, leafCard);
  const [list, row] = [$("#traits .short"), $("#plant-table [aria-current=true]")];
  if (list && row) list.scrollTop = row.offsetTop - list.clientHeight / 2;
});
