// The cards of plots below the tables. Each shows the plants that match the filter, and marks the chosen one.

const folderOf = ({ file }) => file.slice(0, Math.max(file.lastIndexOf("/"), 0));
const byColumns = (titles) => ({
  title: titles.join(" and "),
  groupOf: (plant) => titles.map((title) => plant[title] || "(none)").join(", "),
});
const isTime = (title) => IS_TIMED && /^(day|date)$/i.test(title);
const isSeries = (title) => IS_TIMED && /^plant$/i.test(title);
const GROUPINGS = [
  ...(DATA.group_by.length ? [byColumns(DATA.group_by)] : []),
  ...[
    ...DATA.groups.filter((title) => !isTime(title) && !isSeries(title)).map((title) => byColumns([title])),
    ...DATA.groups.filter(isSeries).map((title) => byColumns([title])),
    ...(IS_TIMED ? [] : [{ title: "folder", groupOf: (plant) => folderOf(plant) || "(none)" }]),
  ].filter(({ title, groupOf }) => {
    const { size } = new Set(PLANTS.filter(isPlant).map(groupOf));
    return size > 1 && size <= MOST_GROUPS && title !== DATA.group_by.join(" and ");
  }),
];
const groupOf = (plant) => GROUPINGS[state.group]?.groupOf(plant) ?? "";

const fact = (title, value, style) =>
  html("div", { class: style }, html("dt", {}, title), html("dd", {}, value));
const traitFact = (trait, row) =>
  fact(trait.title, [trait.text(row), html("small", {}, ` ${trait.unit(row.unit)}`)]);

/** A card of figures. It is hidden while it has nothing to show. */
class Card {
  constructor(id, figures, { compares = false } = {}) {
    this.element = byId(id);
    this.figures = figures;
    this.element.append(
      html(
        "div",
        { class: "figures" },
        figures.map((figure) => figure.element),
      ),
    );
    if (compares && GROUPINGS.length) this.element.firstElementChild.append(groupMenu());
  }

  /** Give each figure its [rows, marked rows]; the last pair serves any further ones. */
  show(wanted, notes, ...contents) {
    this.element.hidden = !wanted || !this.figures.length;
    if (this.element.hidden) return;
    this.element.querySelector(".note").textContent = notes.filter(Boolean).join("; ");
    this.figures.forEach((figure, index) => figure.show(...(contents[index] ?? contents.at(-1))));
  }
}

function groupMenu() {
  const choices = [
    ...GROUPINGS.map(({ title }, index) => [String(index), `By ${title}`]),
    ["", "All together"],
  ];
  return menu("Compare by", choices, "0", (group) => {
    state.group = group;
    for (const other of document.querySelectorAll("[aria-label='Compare by']")) other.value = group;
    showPlots();
  });
}

const figuresOf = (traits, ...figures) =>
  traits.length ? figures.map(([names, plot, options]) => new Figure(traits, names, plot, options)) : [];
const pick = (plant) => choosePlant(plant);

const byGroup = (rows, marked, trait) => boxes(rows, marked, trait, groupOf, pick);
const PLOTTED = ONLY_TREES ? ["height", "dbh", "crown_area"] : ["leaf_area", "height", "blade_count"];
const plantCard = new Card(
  "plant-plots",
  figuresOf(PLANT_TRAITS, ...PLOTTED.map((name) => [[name], byGroup])),
  {
    compares: true,
  },
);

const leafCard = new Card(
  "leaf-plots",
  figuresOf(LEAF_TRAITS, [["area"], histogram], [["inclination"], histogram], [["width", "length"], scatter]),
);

const overTime = (rows, marked, trait) => groupCurves(rows, marked, trait, groupOf, pick);
const byDay = new Figure(PLANT_TRAITS, PLANT_TRAITS.length ? ["leaf_area"] : [], (rows, _, trait) =>
  groupsByDay(rows, trait, groupOf),
);
byDay.element.id = "by-day";
const growthCard = new Card(
  "growth",
  [
    ...figuresOf(LEAVES.some((leaf) => leaf.track_id) ? LEAF_TRAITS : [], [
      ["area"],
      (leaves, marked, trait) => leafCurves(leaves, marked, trait, chooseLeaf),
      { caption: "Each leaf of this plant" },
    ]),
    ...figuresOf(PLANT_TRAITS, [["leaf_area"], overTime], [["height"], overTime]),
    byDay,
  ],
  { compares: true },
);

const onMap = (rows, marked, trait) => plantMap(rows, marked, trait, pick);
const MAP_TRAITS = [...PLANT_TRAITS, ...DATA.groups.map((title) => new Label(title))];
const mapCard = new Card(
  "map",
  ONLY_TREES
    ? [
        ...figuresOf(MAP_TRAITS, [["height"], onMap, { keepsAll: true }]),
        ...figuresOf(PLANT_TRAITS, [[PLANTS.some((tree) => tree.dbh) ? "dbh" : "height"], diameterClasses]),
        new Figure([], [], stemSections, { caption: "Sections of this tree's stem" }),
      ]
    : figuresOf(
        MAP_TRAITS,
        [["leaf_area"], onMap, { keepsAll: true }],
        [[DATA.group_by[0] ?? "height"], onMap, { keepsAll: true }],
      ),
);

/** Plots never mix units, and count no plant twice: they hold the chosen one's unit, and its day. */
function showPlots() {
  const { plant } = state;
  const measured = state.plants.filter(isPlant);
  const alike = measured.filter(({ unit }) => unit === (plant.unit ?? UNITS[0]));
  const plants = alike.filter((other) => roundOf(plant) == null || roundOf(other) === roundOf(plant));
  const marked = plants.length > 1 && plants.includes(plant) ? [plant] : [];
  const others = measured.length - alike.length;
  const notes = [
    counted(plants.length, "plant", "plants") +
      (roundOf(plant) == null ? "" : ` on ${dayName(roundOf(plant))}`),
    plants.length > 1 && plants[0].unit === "file" && "sizes compare only if the files share a unit",
    others && `${others} in other units left out`,
    marked.length && `orange is ${plantName(plant)}`,
  ];
  plantCard.show(SCANS_OF.size > 1, notes, [plants, marked]);
  leafCard.show(true, notes, [plants.flatMap(leavesOf), marked.flatMap(leavesOf)]);
  showGrowth(alike.filter((other) => dayOf(other) != null));
  showMap();
}

function showGrowth(scans) {
  const own = scansOf(state.plant).filter((scan) => isPlant(scan) && dayOf(scan) != null);
  const count = new Set(scans.map(individualOf)).size;
  const notes = [counted(count, "plant", "plants"), "mean ± standard error"];
  const isMarked = count > 1 && own.every((scan) => scans.includes(scan));
  if (isMarked && own.length) notes.push(`the dashed line is ${individualName(state.plant)}`);
  const leaves = [own.flatMap(leavesOf).filter((leaf) => leaf.track_id), [state.leaf].filter(Boolean)];
  const hasLeafCurves = LEAVES.some((leaf) => leaf.track_id);
  growthCard.show(IS_TIMED, notes, ...(hasLeafCurves ? [leaves] : []), [scans, isMarked ? own : []]);
}

function showMap() {
  const { plant } = state;
  const neighbours = PLANTS_IN.get(plant.file).filter((other) => about(other).x != null);
  const sections = SECTIONS_OF.get(plantKey(plant)) ?? [];
  const contents = [neighbours, [plant]];
  const notes = [plant.file, "from above", `click a ${ONLY_TREES ? "tree" : "plant"} to see it`];
  const stand = [PLANTS_IN.get(plant.file).filter(isPlant), [plant]];
  const wanted = neighbours.length > 1 || sections.length;
  mapCard.show(wanted, notes, contents, ...(ONLY_TREES ? [stand, [sections, []]] : []));
  const plot = PLOT_OF.get(plant.file);
  const traits = plot ? PLOT_TRAITS.filter((trait) => trait.value(plot) != null) : [];
  byId("plot-facts").replaceChildren(...traits.map((trait) => traitFact(trait, plot)));
}
