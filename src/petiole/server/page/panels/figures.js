// Measurements as text, in units that suit the plant.

import { make } from "../dom.js";
import { state } from "../state.js";

const UNSHOWN_FLAGS = ["no_diameter", "no_internodes", "no_fruit_class", "no_joint"]; // Their traits are in the tables.

// A trait is a column, its title, and either the power of the length that it is or its symbol.
const THIN = ["dbh", "diameter"];
const inCentimetres = (row, name) =>
  row.unit === "m" && (state.scan.field !== "wood_class" || THIN.includes(name));

export function figure(row, [name, , power]) {
  if (row[name] == null) return "–";
  const value = row[name] * (power === "%" ? 100 : power > 0 && inCentimetres(row, name) ? 100 ** power : 1);
  const whole = typeof power === "string" || Number.isInteger(value) || Math.abs(value) >= 99.95;
  return whole ? Math.round(value).toLocaleString("en") : value.toPrecision(3);
}

export function unit(row, [name, , power]) {
  if (!(power > 0)) return power ?? "";
  return row.unit === "m" ? (inCentimetres(row, name) ? "cm" : "m") + ["", "²", "³"][power - 1] : "";
}

/** Those of the traits that a row has, and what its flags mean. */
export function facts(row, traits) {
  const fact = (trait) =>
    make("div", make("dt", trait[1]), make("dd", figure(row, trait), " ", make("small", unit(row, trait))));
  const flags = row.flags ? row.flags.split(";").filter((flag) => !UNSHOWN_FLAGS.includes(flag)) : [];
  return [
    make("dl", traits.filter(([name]) => row[name] != null).map(fact)),
    ...flags.map((flag) => make("p.flag", state.traits.flags[flag])),
  ];
}

/** A table in which a row can be chosen. `describe` gives a row's { name, chosen, choose }. */
export function table(id, title, rows, traits, describe) {
  const titles = traits.map((trait) => make("th", trait[1], make("small", unit(rows[0], trait))));
  const line = (row) => {
    const { name, chosen, choose } = describe(row);
    const onkeydown = ({ key }) => key === "Enter" && choose();
    const cells = [name, ...traits.map((trait) => figure(row, trait))].map((cell) => make("td", cell));
    return make("tr", { tabIndex: 0, ariaCurrent: chosen, onclick: choose, onkeydown }, cells);
  };
  const head = make("thead", make("tr", make("th", title), titles));
  return make("table", { id }, head, make("tbody", rows.map(line)));
}
