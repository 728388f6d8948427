// The columns of the two tables.

const spoken = (flag) => flag.replaceAll("_", " ");
const flagChip = (flag) => html("span", { class: "flag", title: DATA.flags[flag] }, spoken(flag));
const doubtfulChip = () =>
  html("span", { class: "flag", title: "It may be another leaf of the scan before." }, "doubtful link");

/** Where units differ between files, each cell says its own. */
function traitColumn(trait) {
  const mixed = trait.power && UNITS.length > 1;
  return {
    title: trait.title,
    unit: mixed ? "" : trait.unit(UNITS[0]),
    key: (row) => trait.value(row),
    cell: (row) =>
      mixed && trait.value(row) != null ? `${trait.text(row)} ${trait.unit(row.unit)}` : trait.text(row),
  };
}

const DOUBT_COLUMN = {
  title: "Doubt",
  hint: "How much a plant's labels need checking, from 0 to 1",
  key: (plant) => (plant.error ? Infinity : plant.doubt),
  cell: ({ doubt }) =>
    doubt == null
      ? "–"
      : [
          doubt.toFixed(2),
          html("span", { class: "gauge" }, html("i", { style: `width: ${100 * clamp(doubt, 0, 1)}%` })),
        ],
};

const ownColumn = (title) => ({ title, text: true, key: (plant) => plant[title] || null });
const isOfSeries = (title) => IS_TIMED && /^(plant|day)$/i.test(title);

function plantColumns(thumbnails) {
  const named = (plant) => {
    const picture = PICTURES.get(plantKey(plant));
    return html(
      "div",
      { class: "named" },
      picture
        ? thumbnails.add(picture, plantName(plant))
        : html("span", { class: "cross" }, plant.error ? "×" : ""),
      html(
        "div",
        {},
        html(
          "b",
          {},
          plantName(plant)
            .split(/(?<=[_/])/)
            .flatMap((part) => [part, html("wbr")]),
        ),
        plant.error
          ? html("small", { class: "failed" }, `Failed: ${plant.error}`)
          : html("div", {}, flagsOf(plant).map(flagChip)),
      ),
    );
  };
  return [
    { title: "File", text: true, key: plantName, cell: named },
    ...DATA.groups.filter(isOfSeries).map(ownColumn),
    DOUBT_COLUMN,
    ...PLANT_TRAITS.slice(0, 3).map(traitColumn),
    ...DATA.groups.filter((title) => !isOfSeries(title)).map(ownColumn),
    ...PLANT_TRAITS.slice(3).map(traitColumn),
    { title: "Up", text: true, key: ({ up, up_source }) => up && `${up}, ${up_source}` },
  ];
}

const OWNER_COLUMN = { title: "File", text: true, key: plantName };

const LEAF_COLUMNS = [
  {
    title: "Leaf",
    text: true,
    key: leafNumber,
    cell: (leaf) => [swatch(leafColour(leafNumber(leaf))), leafNumber(leaf)],
  },
  ...LEAF_TRAITS.slice(0, 7).map(traitColumn),
  {
    title: "Flags",
    text: true,
    key: (leaf) => leaf.flags || (leaf.doubtful ? "doubtful" : null),
    cell: (leaf) => [...flagsOf(leaf).map(flagChip), leaf.doubtful ? doubtfulChip() : null],
  },
  ...(LEAVES.some((leaf) => leaf.track_id) ? [{ title: "leaflet_id", key: (leaf) => leaf.leaflet_id }] : []),
  ...LEAF_TRAITS.slice(7).map(traitColumn),
];
