// The measurements of the open scan: of the chosen leaf, of its plant, and a table of the leaves.

import { leafColour } from "../colours.js";
import { $, counted, iconButton, make, refill, swatch } from "../dom.js";
import { isMeasured } from "../session.js";
import { state, update, watch } from "../state.js";
import { sentence } from "../tray.js";

const MOST_ROWS = 300;

// A column, its title, and either the power of the length that it is or its symbol.
const PLANT = [
  ["blade_count", "Leaves"],
  ["leaf_area", "Leaf area", 2],
  ["height", "Height", 1],
  ["width", "Width", 1],
  ["stem_length", "Stem length", 1],
  ["stem_diameter", "Stem width", 1],
];
const LEAF = [
  ["area", "Area", 2],
  ["length", "Length", 1],
  ["width", "Width", 1],
  ["inclination", "Inclination", "°"],
  ["azimuth", "Azimuth", "°"],
  ["height", "Height", 1],
];

const inCentimetres = (row) => row.unit === "m" && state.scan.field !== "wood_class";

function figure(row, [name, , power]) {
  if (row[name] == null) return "–";
  const value = row[name] * (inCentimetres(row) && power > 0 ? 100 ** power : 1);
  return power === "°" || Number.isInteger(value) || value >= 100
    ? Math.round(value).toLocaleString("en")
    : value.toPrecision(3);
}

function unit(row, [, , power]) {
  if (!(power > 0)) return power ?? "";
  return row.unit === "m" ? (inCentimetres(row) ? "cm" : "m") + ["", "²", "³"][power - 1] : "";
}

function facts(row, traits) {
  const fact = (trait) =>
    make(
      "div",
      {},
      make("dt", {}, trait[1]),
      make("dd", {}, figure(row, trait), " ", make("small", {}, unit(row, trait))),
    );
  const flags = row.flags ? row.flags.split(";") : [];
  return [
    make("dl", {}, traits.filter(([name]) => row[name] != null).map(fact)),
    ...flags.map((flag) => make("p", { className: "flag" }, state.traits.flags[flag])),
  ];
}

const section = (title, ...content) => make("section", {}, make("h3", {}, ...title), ...content);
const leafName = (leaf, prefix = "") => [swatch(leafColour(state.labels, leaf)), `${prefix}${leaf}`];

function table(leaves) {
  const columns = LEAF.slice(0, 3);
  const titles = columns.map((trait) => make("th", {}, trait[1], make("small", {}, unit(leaves[0], trait))));
  const rows = leaves.slice(0, MOST_ROWS).map((row) => {
    const choose = () =>
      isMeasured(state) && update({ leaf: row.leaflet_id === state.leaf ? 0 : row.leaflet_id });
    const onkeydown = ({ key }) => key === "Enter" && choose();
    const cells = [leafName(row.leaflet_id), ...columns.map((trait) => figure(row, trait))];
    const properties = {
      tabIndex: 0,
      ariaCurrent: row.leaflet_id === state.leaf,
      onclick: choose,
      onkeydown,
    };
    return make(
      "tr",
      properties,
      cells.map((cell) => make("td", {}, cell)),
    );
  });
  const more =
    leaves.length > MOST_ROWS &&
    `${counted(leaves.length - MOST_ROWS, "more leaf", "more leaves")} in the download`;
  const head = make("thead", {}, make("tr", {}, make("th", {}, "Leaf"), titles));
  return make(
    "section",
    {},
    make("table", {}, head, make("tbody", {}, rows)),
    make("p", { className: "note" }, more),
  );
}

function sections() {
  const { traits, leaf } = state,
    fresh = isMeasured(state);
  const status = make("small", {}, fresh ? "" : "Measuring…");
  if (!traits?.plants)
    return [section(["Plant", status], fresh && make("p", { className: "problem" }, sentence(traits.error)))];
  const chosen = fresh && traits.leaves.find((row) => row.leaflet_id === leaf);
  const plant = traits.plants.find((row) => row.plant_id === chosen?.plant_id) ?? traits.plants[0];
  const title = traits.plants.length > 1 ? `Plant ${plant.plant_id} of ${traits.plants.length}` : "Plant";
  const unitless =
    plant.unit !== "m" && "Sizes are in the file's own units. Choose the units to get real ones.";
  const close = iconButton("close", "Choose no leaf", () => update({ leaf: 0 }));
  return [
    chosen && section([leafName(leaf, "Leaf "), close], ...facts(chosen, LEAF)),
    section([title, status], ...facts(plant, PLANT), make("p", { className: "note" }, unitless)),
    traits.leaves.length && table(traits.leaves),
  ].filter(Boolean);
}

watch(["scan", "labels", "traits", "leaf"], ({ labels, traits, leaf }) => {
  const fresh = isMeasured(state);
  $("#traits").ariaBusy = !fresh;
  if (labels) refill($("#traits"), [labels.revision, traits?.revision, traits?.units, fresh, leaf], sections);
});

watch(["leaf"], ({ leaf }) => leaf && $("#traits section")?.scrollIntoView({ block: "nearest" }));
