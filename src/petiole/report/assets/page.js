// The page: what is chosen, and keeping every part in step with it.

const state = { plants: PLANTS, plant: null, leaf: null, colouring: "leaf", scope: "plant", group: "" };

const thumbnails = new Thumbnails(state.colouring);
const plantTable = new Table(byId("plants"), 500, choosePlant);
const leafTable = new Table(byId("leaves"), 200, (leaf) => chooseLeaf(leaf === state.leaf ? null : leaf));
const viewer = new Viewer(byId("viewer").querySelector("canvas"), (id) =>
  chooseLeaf(leavesOf(state.plant).find((leaf) => leaf.leaflet_id === id)),
);

const folderOf = ({ file }) => file.slice(0, Math.max(file.lastIndexOf("/"), 0));
const GROUPINGS = [
  ...DATA.groups.map((title) => ({ title, groupOf: (plant) => plant[title] || "(none)" })),
  { title: "folder", groupOf: (plant) => folderOf(plant) || "(none)" },
].filter(({ groupOf }) => {
  const { size } = new Set(PLANTS.filter((plant) => plant.plant_id).map(groupOf));
  return size > 1 && size <= MOST_GROUPS;
});

const byGroup = (rows, marked, trait) =>
  boxes(rows, marked, trait, GROUPINGS[state.group]?.groupOf ?? (() => ""), choosePlant);
const PLOTTED = ONLY_TREES ? ["height", "wood_share", "width"] : ["leaf_area", "height", "blade_count"];
const plantFigures = PLANT_TRAITS.length
  ? PLOTTED.map((name) => new Figure(PLANT_TRAITS, [name], byGroup))
  : [];
const leafFigures = LEAF_TRAITS.length
  ? [
      new Figure(LEAF_TRAITS, ["area"], histogram),
      new Figure(LEAF_TRAITS, ["inclination"], histogram),
      new Figure(LEAF_TRAITS, ["width", "length"], scatter),
    ]
  : [];

const fact = (title, value, style) =>
  html("div", { class: style }, html("dt", {}, title), html("dd", {}, value));

function choosePlant(plant) {
  if (plant === state.plant) return;
  Object.assign(state, { plant, leaf: null });
  plantTable.mark(plant);
  showPlant();
  if (state.scope === "plant") showLeaves();
  leafTable.mark(null);
  showPlots();
}

function chooseLeaf(leaf) {
  if (leaf) choosePlant(PLANT_OF.get(plantKey(leaf)));
  state.leaf = leaf;
  leafTable.mark(leaf);
  showColours();
}

function filterPlants(query) {
  const words = query.toLowerCase().split(/\s+/);
  state.plants = PLANTS.filter((plant) => {
    const parts = [
      plantName(plant),
      plant.error && "failed",
      ...flagsOf(plant).map(spoken),
      ...DATA.groups.map((title) => plant[title]),
    ];
    const text = parts.join(" ").toLowerCase();
    return words.every((word) => text.includes(word));
  });
  plantTable.show(state.plants);
  byId("plant-note").textContent = query ? `${state.plants.length} of ${PLANTS.length} match` : "";
  if (state.plants.length && !state.plants.includes(state.plant)) {
    choosePlant(plantTable.sorted.find((plant) => !plant.error) ?? plantTable.sorted[0]);
  } else if (state.plant) showPlots();
  if (state.scope === "all") showLeaves();
}

function showPlant() {
  const { plant } = state,
    picture = PICTURES.get(plantKey(plant));
  byId("plant-name").textContent = byId("plant-name").title = plantName(plant);
  byId("no-picture").textContent = picture ? "" : (plant.error ?? "No point was classified.");
  viewer.canvas.hidden = byId("views").hidden = !picture;
  viewer.load(picture ? new Points(picture) : null);
  showColours();
  const traits = PLANT_TRAITS.filter((trait) => trait.value(plant) != null).slice(0, 4);
  byId("facts").replaceChildren(
    ...traits.map((trait) =>
      fact(trait.title, [trait.text(plant), html("small", {}, ` ${trait.unit(plant.unit)}`)]),
    ),
    ...(plant.up ? [fact(`Up, ${plant.up_source}`, plant.up)] : []),
  );
  byId("remarks").replaceChildren(
    ...flagsOf(plant).map((flag) => html("li", {}, flagChip(flag), DATA.flags[flag])),
  );
}

function showColours() {
  viewer.colour(state.colouring, state.leaf?.leaflet_id);
  const entries = viewer.points ? legend(viewer.points, state.colouring) : [];
  byId("legend").replaceChildren(...entries.map(([colour, text]) => html("span", {}, swatch(colour), text)));
}

function legend(points, colouring) {
  if (colouring !== "confidence") {
    const loose = new Set(points.label.filter((_, point) => colouring === "organ" || !points.leaf[point]));
    const title = ({ name }) => (colouring === "leaf" && name === "leaf" ? "leaf, not numbered" : name);
    return points.classes
      .filter(({ value }) => loose.has(value))
      .map((one) => [points.classColour(one, colouring), title(one)]);
  }
  if (points.confidence.every((step) => step === NO_CONFIDENCE))
    return [[GREY, "These labels state no confidence"]];
  return CONFIDENCE_STOPS.map(({ level, colour }, index) => [
    colour,
    level.toFixed(2) + (index ? "" : " or less"),
  ]).reverse();
}

function showLeaves() {
  const leaves = state.scope === "all" ? state.plants.flatMap(leavesOf) : leavesOf(state.plant);
  leafTable.setColumns(state.scope === "all" ? [OWNER_COLUMN, ...LEAF_COLUMNS] : LEAF_COLUMNS);
  leafTable.show(leaves);
  leafTable.mark(state.leaf);
  byId("leaf-note").textContent = counted(leaves.length, "blade", "blades");
}

/** Plots never mix units: they hold the plants that are measured in the unit of the chosen one. */
function showPlots() {
  const measured = state.plants.filter((plant) => plant.plant_id);
  const plants = measured.filter(({ unit }) => unit === (state.plant.unit ?? UNITS[0]));
  const marked = plants.length > 1 && plants.includes(state.plant) ? [state.plant] : [];
  const others = measured.length - plants.length;
  const note = [
    counted(plants.length, "plant", "plants"),
    plants.length > 1 && plants[0].unit === "file" && "sizes compare only if the files share a unit",
    others && `${others} in other units left out`,
    marked.length && `orange is ${plantName(state.plant)}`,
  ]
    .filter(Boolean)
    .join("; ");
  for (const element of document.querySelectorAll(".plots .note")) element.textContent = note;
  for (const figure of plantFigures) figure.show(plants, marked);
  const leaves = plants.flatMap(leavesOf);
  for (const figure of leafFigures) figure.show(leaves, marked.flatMap(leavesOf));
}

function showTotals() {
  const failed = PLANTS.filter((plant) => plant.error).length;
  const total = (title, count, style) => fact(title, count.toLocaleString("en"), style);
  byId("makers").textContent = DATA.makers.join("; ");
  byId("totals").append(
    total("Files", new Set(PLANTS.map((plant) => plant.file)).size),
    total(ONLY_TREES ? "Trees or plots" : "Plants", PLANTS.filter((plant) => plant.plant_id).length),
    ...(ONLY_TREES ? [] : [total("Leaf blades", LEAVES.length)]),
    ...(failed ? [total("Failed", failed, "failed")] : []),
  );
}

function addFigures(card, figures, wanted) {
  card.hidden = !figures.length || !wanted;
  card.append(
    html(
      "div",
      { class: "figures" },
      figures.map((figure) => figure.element),
    ),
  );
}

function addGroupMenu() {
  state.group = "0";
  const choices = [
    ...GROUPINGS.map(({ title }, index) => [String(index), `By ${title}`]),
    ["", "All together"],
  ];
  byId("plant-plots").firstElementChild.append(
    menu("Compare by", choices, state.group, (group) => {
      state.group = group;
      showPlots();
    }),
  );
}

/** Trees have no numbered leaves, so whatever shows or picks one goes. */
function hideLeaves() {
  byId("leaves").hidden = byId("leaf-hint").hidden = true;
  byId("colouring").querySelector("[value=leaf]").hidden = true;
  byId("colouring").querySelector("[value=organ]").textContent = "Class";
  byId("plants").querySelector("h2").textContent = "Trees and plots";
}

showTotals();
if (ONLY_TREES) hideLeaves();
addFigures(byId("plant-plots"), plantFigures, PLANTS.filter((plant) => plant.plant_id).length > 1);
addFigures(byId("leaf-plots"), leafFigures, true);
if (GROUPINGS.length) addGroupMenu();
byId("search").hidden = byId("leaf-scope").hidden = PLANTS.length < 2;
byId("search").addEventListener("input", ({ target }) => filterPlants(target.value));
onSwitch(byId("views"), (name) => viewer.lookFrom(name));
onSwitch(byId("colouring"), (colouring) => {
  state.colouring = colouring;
  thumbnails.colour(colouring);
  showColours();
});
onSwitch(byId("leaf-scope"), (scope) => {
  state.scope = scope;
  showLeaves();
});
plantTable.setColumns(plantColumns(thumbnails));
plantTable.sort(DOUBT_COLUMN, true);
filterPlants("");
if (!LEAVES.length) byId("colouring").querySelector("[value=organ]").click();
