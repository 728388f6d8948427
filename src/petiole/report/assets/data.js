// The page's data: plants, their leaves, and how each trait is titled and written.

const DATA = JSON.parse(byId("data").textContent);

const records = ({ columns, rows }) =>
  rows.map((row) => Object.fromEntries(row.map((cell, index) => [columns[index], cell])));

const PLANTS = records(DATA.plants);
const LEAVES = records(DATA.leaves);
const plantKey = (row) => JSON.stringify([row.file, row.plant_id]);
const PICTURES = new Map(DATA.pictures.map((picture) => [plantKey(picture), picture]));
const LEAVES_OF = new Map(PLANTS.map((plant) => [plantKey(plant), []]));
const PLANT_OF = new Map(PLANTS.map((plant) => [plantKey(plant), plant]));
for (const leaf of LEAVES) LEAVES_OF.get(plantKey(leaf))?.push(leaf);

const leavesOf = (plant) => LEAVES_OF.get(plantKey(plant));
const flagsOf = (row) => (row.flags ? row.flags.split(";") : []);
const CROWDED_FILES = new Set(PLANTS.filter((plant) => plant.plant_id > 1).map((plant) => plant.file));
const plantName = ({ file, plant_id }) => (CROWDED_FILES.has(file) ? `${file}, plant ${plant_id}` : file);
const UNITS = [...new Set(PLANTS.map((plant) => plant.unit).filter(Boolean))];

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const counted = (count, one, many) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

/** Three significant figures, but every digit of a whole number. */
function figures(value) {
  if (Number.isInteger(value) || Math.abs(value) >= 100) return String(Math.round(value));
  return value.toPrecision(3);
}

const isTree = (plant) => plant.ground_share != null;
const ONLY_TREES = PLANTS.some(isTree) && PLANTS.every((plant) => plant.error || isTree(plant));
const METRIC = ONLY_TREES ? { symbol: "m", inMetre: 1 } : { symbol: "cm", inMetre: 100 };

/** A column of numbers. Sizes have the `power` of a length; other numbers are shown times their `factor`. */
class Trait {
  constructor(name, title, { power = 0, symbol = "", factor = 1, decimals } = {}) {
    Object.assign(this, { name, title, power, symbol, factor, decimals });
  }

  value(row) {
    if (row[this.name] == null) return null;
    return row[this.name] * this.factor * (row.unit === "m" ? METRIC.inMetre ** this.power : 1);
  }

  text(row) {
    const value = this.value(row);
    if (value == null) return "–";
    return this.decimals == null ? figures(value) : value.toFixed(this.decimals);
  }

  unit(stated) {
    if (!this.power) return this.symbol;
    return (stated === "m" ? METRIC.symbol : "file units") + ["", "²", "³"][this.power - 1];
  }
}

const measuredIn = (rows) => (trait) => rows.some((row) => row[trait.name] != null);
const ANGLE = { symbol: "°", decimals: 0 };
const SHARE = { symbol: "%", factor: 100, decimals: 1 };

const PLANT_TRAITS = [
  new Trait("blade_count", "Blades"),
  new Trait("leaf_area", "Leaf area", { power: 2 }),
  new Trait("height", "Height", { power: 1 }),
  new Trait("width", "Width", { power: 1 }),
  new Trait("wood_share", "Wood", SHARE),
  new Trait("leaf_share", "Leaf", SHARE),
  new Trait("ground_share", "Ground", SHARE),
  new Trait("whole_leaf_count", "Whole leaves"),
  new Trait("fruit_count", "Fruits"),
  new Trait("projected_area", "Projected area", { power: 2 }),
  new Trait("hull_volume", "Hull volume", { power: 3 }),
  new Trait("stem_length", "Stem length", { power: 1 }),
  new Trait("stem_diameter", "Stem diameter", { power: 1 }),
  new Trait("internode_mean", "Mean internode", { power: 1 }),
  new Trait("confidence", "Confidence", { decimals: 2 }),
  new Trait("points", "Points"),
].filter(measuredIn(PLANTS));

const LEAF_TRAITS = [
  new Trait("area", "Area", { power: 2 }),
  new Trait("length", "Length", { power: 1 }),
  new Trait("width", "Width", { power: 1 }),
  new Trait("inclination", "Inclination", ANGLE),
  new Trait("azimuth", "Azimuth", ANGLE),
  new Trait("height", "Height", { power: 1 }),
  new Trait("confidence", "Confidence", { decimals: 2 }),
  new Trait("rank", "Rank"),
  new Trait("whole_leaf_id", "Whole leaf"),
  new Trait("joint_height", "Joint height", { power: 1 }),
  new Trait("joint_angle", "Joint angle", ANGLE),
  new Trait("points", "Points"),
].filter(measuredIn(LEAVES));
