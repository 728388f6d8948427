// The measurements of the open scan: of the chosen leaf, of its plant, and a table of the leaves.

import { leafColour } from "../colours.js";
import { $, counted, iconButton, make, refill, swatch } from "../dom.js";
import { isMeasured } from "../session.js";
import { state, update, watch } from "../state.js";
import { sentence } from "../tray.js";

const MOST_ROWS = 300;
const UNSHOWN_FLAGS = ["no_diameter", "no_internodes", "no_fruit_class", "no_joint"]; // Their traits are in the tables.

// A column, its title, and either the power of the length that it is or its symbol.
const PLANT = [
  ["blade_count", "Leaves"],
  ["leaf_area", "Leaf area", 2],
  ["height", "Height", 1],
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

const inCentimetres = (row) => row.unit === "m" && state.scan.field !== "wood_class";

function figure(row, [name, , power]) {
  if (row[name] == null) return "–";
  const value = row[name] * (power === "%" ? 100 : power > 0 && inCentimetres(row) ? 100 ** power : 1);
  const whole = typeof power === "string" || Number.isInteger(value) || Math.abs(value) >= 99.95;
  return whole ? Math.round(value).toLocaleString("en") : value.toPrecision(3);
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
  const flags = row.flags ? row.flags.split(";").filter((flag) => !UNSHOWN_FLAGS.includes(flag)) : [];
  return [
    make("dl", {}, traits.filter(([name]) => row[name] != null).map(fact)),
    ...flags.map((flag) => make("p", { className: "flag" }, state.traits.flags[flag])),
  ];
}

const heading = (...content) => make("h3", {}, ...content);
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

const rowOfLeaf = () =>
  isMeasured(state) && state.traits.leaves?.find((row) => row.leaflet_id === state.leaf);

function leafCard() {
  const close = iconButton("close", "Choose no leaf", () => update({ leaf: 0 }));
  const content = rowOfLeaf()
    ? facts(rowOfLeaf(), LEAF)
    : [make("p", { className: "note" }, isMeasured(state) ? "Not measured." : "Measuring…")];
  return [heading(leafName(state.leaf, "Leaf "), close), ...content];
}

function sections() {
  const { traits, scan } = state,
    fresh = isMeasured(state);
  const [kind, status] = [
    scan.field === "wood_class" ? "Tree or plot" : "Plant",
    make("small", {}, fresh ? "" : "Measuring…"),
  ];
  if (!traits?.plants) {
    return [
      make(
        "section",
        {},
        heading(kind, status),
        fresh && make("p", { className: "problem" }, sentence(traits.error)),
      ),
    ];
  }
  const { plants, leaves } = traits;
  const plant = plants.find((row) => row.plant_id === rowOfLeaf()?.plant_id) ?? plants[0];
  const title = plants.length > 1 ? `${kind} ${plant.plant_id} of ${plants.length}` : kind;
  const notes = [
    plants.length > 1 && leaves.length && "Click a leaf of another plant to see that one.",
    plant.unit !== "m" && "Sizes are in the scan's own units. If you know those, choose them under Segment.",
  ];
  const summary = make(
    "section",
    {},
    heading(title, status),
    facts(plant, PLANT),
    notes.map((note) => make("p", { className: "note" }, note)),
  );
  const own = leaves.filter((row) => row.plant_id === plant.plant_id);
  return own.length ? [summary, table(own)] : [summary];
}

watch(["scan", "labels", "traits", "leaf", "tool"], ({ labels, traits, leaf, tool }) => {
  const fresh = isMeasured(state),
    shown = [labels?.revision, traits?.revision, traits?.units, fresh, leaf];
  $("#traits").ariaBusy = !fresh;
  $("#leaf").hidden = !leaf || tool !== "look";
  if (labels) refill($("#traits"), shown, sections);
  if (leaf) refill($("#leaf"), shown, leafCard);
});
