// The page's data: plants, their leaves, and how each trait is titled and written.

const DATA = JSON.parse(byId("data").textContent);

const records = ({ columns, rows }) =>
  rows.map((row) => Object.fromEntries(row.map((cell, index) => [columns[index], cell])));

const PLANTS = records(DATA.plants);
const LEAVES = records(DATA.leaves);
const PLOT_OF = new Map(records(DATA.plots).map((plot) => [plot.file, plot]));
const plantKey = (row) => JSON.stringify([row.file, row.plant_id]);
const PICTURES = new Map(DATA.pictures.map((picture) => [plantKey(picture), picture]));
const PLANT_OF = new Map(PLANTS.map((plant) => [plantKey(plant), plant]));

/** Rows in lists, by a key of theirs. */
function listsBy(rows, keyOf) {
  const lists = new Map();
  for (const row of rows) {
    const key = keyOf(row);
    if (!lists.has(key)) lists.set(key, []);
    lists.get(key).push(row);
  }
  return lists;
}

const LEAVES_OF = listsBy(LEAVES, plantKey);
const SECTIONS_OF = listsBy(records(DATA.stems), plantKey);
const PLANTS_IN = listsBy(PLANTS, (plant) => plant.file);
const leavesOf = (plant) => LEAVES_OF.get(plantKey(plant)) ?? [];
const ownerOf = (row) => PLANT_OF.get(plantKey(row));
const flagsOf = (row) => (row.flags ? row.flags.split(";") : []);
const isPlant = (row) => Boolean(row.plant_id) && !flagsOf(row).includes("no_plant");
const UNITS = [...new Set(PLANTS.map((plant) => plant.unit).filter(Boolean))];

// A tracked leaf has the same number, and so the same colour, on every day.
const leafNumber = (leaf) => leaf.track_id ?? leaf.leaflet_id;
for (const picture of PICTURES.values()) {
  const numbers = new Map(leavesOf(picture).map((leaf) => [leaf.leaflet_id, leafNumber(leaf)]));
  picture.leaf_ids = picture.leaf_ids.map((id) => numbers.get(id) ?? id);
}

// A row of PLANTS is one plant in one scan. Beside it are its series, its time and its place on the map.
const ABOUT = new Map(records(DATA.about).map((row, index) => [PLANTS[index], row]));
const about = (plant) => ABOUT.get(plant);
const dayOf = (plant) => about(plant).day;
const roundOf = (plant) => about(plant).round;
const IS_TIMED = new Set(PLANTS.map(roundOf).filter((round) => round != null)).size > 1;
const TIME_TITLE = DATA.plants.columns.some((title) => /^day$/i.test(title)) ? "Day" : "Scan";
const dayName = (day) => `${TIME_TITLE.toLowerCase()} ${Number(day.toFixed(2))}`;

const isInSeries = (plant) => about(plant).plant != null && dayOf(plant) != null;
const individualOf = (plant) =>
  isInSeries(plant) ? JSON.stringify([null, about(plant).plant, plant.plant_id]) : plantKey(plant);
const SCANS_OF = listsBy(
  PLANTS.filter((plant) => plant.plant_id).sort((a, b) => dayOf(a) - dayOf(b)),
  individualOf,
);
const scansOf = (plant) => SCANS_OF.get(individualOf(plant)) ?? [plant];

const CROWDED_FILES = new Set(PLANTS.filter((plant) => plant.plant_id > 1).map((plant) => plant.file));
const within = (name, { file, plant_id }) => (CROWDED_FILES.has(file) ? `${name}, plant ${plant_id}` : name);
const plantName = (row) => within(row.file, row);
const individualName = (plant) => (isInSeries(plant) ? within(about(plant).plant, plant) : plantName(plant));

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const counted = (count, one, many) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

/** Three significant figures, but every digit of a whole number. */
function figures(value) {
  if (Number.isInteger(value) || Math.abs(value) >= 100) return String(Math.round(value));
  return value.toPrecision(3);
}

const isTree = (plant) => plant.wood_share != null || plant.ground_share != null;
const ONLY_TREES = PLANTS.some(isTree) && PLANTS.every((plant) => !isPlant(plant) || isTree(plant));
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
    return (stated === "m" ? METRIC.symbol : "file units") + ["", "²", "³"][this.power - 1] + this.symbol;
  }
}

/** One of the user's own columns, which can colour a map like a trait. */
class Label {
  constructor(title) {
    Object.assign(this, { name: title, title, isText: true });
  }

  value = (row) => row[this.name] || null;
  text = (row) => this.value(row) ?? "–";
  unit = () => "";
}

/** The columns that depend on the input: the mean of a field, and the count of a class of the user's own. */
const ownTraits = ({ columns }) =>
  columns
    .filter((name) => /^mean_|(?<!^blade|^whole_leaf|^fruit|^branch)_count$/.test(name))
    .filter((name) => !DATA.groups.includes(name))
    .map((name) => new Trait(name, name));

const measuredIn = (rows) => (trait) => rows.some((row) => row[trait.name] != null);
const ANGLE = { symbol: "°", decimals: 0 };
const SHARE = { symbol: "%", factor: 100, decimals: 1 };
const COLOUR_TRAITS = [
  new Trait("hue", "Hue", ANGLE),
  new Trait("green_index", "Green index", { decimals: 2 }),
  new Trait("yellowed_share", "Yellowed", SHARE),
  new Trait("ndvi", "NDVI", { decimals: 2 }),
];

const PLANT_TRAITS = [
  new Trait("blade_count", "Blades"),
  new Trait("leaf_area", "Leaf area", { power: 2 }),
  new Trait("height", "Height", { power: 1 }),
  new Trait("dbh", "DBH", { symbol: "cm", factor: 100, decimals: 1 }),
  new Trait("width", "Width", { power: 1 }),
  new Trait("leaf_area_rate", "Leaf area growth", { power: 2, symbol: " a day" }),
  new Trait("relative_leaf_area_rate", "Relative growth", { symbol: "a day" }),
  new Trait("height_rate", "Height growth", { power: 1, symbol: " a day" }),
  new Trait("leaf_appearance_rate", "New leaves", { symbol: "a day" }),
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
  new Trait("branch_count", "Branches"),
  new Trait("branch_angle_mean", "Branch angle", ANGLE),
  new Trait("leaf_angle_mean", "Leaf angle", ANGLE),
  new Trait("digital_biomass", "Digital biomass", { power: 3 }),
  new Trait("lean", "Lean", ANGLE),
  new Trait("crown_base", "Crown base", { power: 1 }),
  new Trait("crown_area", "Crown area", { power: 2 }),
  new Trait("crown_volume", "Crown volume", { power: 3 }),
  new Trait("stem_volume", "Stem volume", { power: 3 }),
  ...COLOUR_TRAITS,
  ...ownTraits(DATA.plants),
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
  new Trait("petiole_length", "Petiole", { power: 1 }),
  new Trait("curvature", "Curvature", ANGLE),
  ...COLOUR_TRAITS,
  ...ownTraits(DATA.leaves),
  new Trait("points", "Points"),
].filter(measuredIn(LEAVES));

const PLOT_TRAITS = [
  new Trait("plants", ONLY_TREES ? "Trees" : "Plants"),
  new Trait("ground_area", "Ground area", { power: 2 }),
  new Trait("stems_per_ha", "Stems", { symbol: "per ha" }),
  new Trait("basal_area_per_ha", "Basal area", { symbol: "m² per ha" }),
  new Trait("quadratic_mean_dbh", "Quadratic mean DBH", { symbol: "cm", factor: 100, decimals: 1 }),
  new Trait("dominant_height", "Dominant height", { power: 1 }),
  new Trait("cover", "Cover", SHARE),
  new Trait("leaf_area_index", "Leaf area index"),
];
