// The page: what is chosen, and keeping every part in step with it.

const state = { plants: PLANTS, plant: null, leaf: null, colouring: "leaf", scope: "plant", group: "0" };

const thumbnails = new Thumbnails(state.colouring);
const plantTable = new Table(byId("plants"), 500, choosePlant);
const leafTable = new Table(byId("leaves"), 200, (leaf) => chooseLeaf(leaf === state.leaf ? null : leaf));
const viewer = new Viewer(byId("viewer").querySelector("canvas"), {
  onClick: (point) =>
    chooseLeaf(leavesOf(state.plant).find((leaf) => leafNumber(leaf) === viewer.cloud.leaves[point])),
});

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
  if (leaf) choosePlant(ownerOf(leaf));
  state.leaf = leaf;
  leafTable.mark(leaf);
  showColours();
  if (IS_TIMED) showPlots();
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
  document.body.classList.toggle("no-match", !state.plants.length);
  if (state.plants.length && !state.plants.includes(state.plant)) {
    choosePlant(
      plantTable.sorted.find(isPlant) ??
        plantTable.sorted.find((plant) => !plant.error) ??
        plantTable.sorted[0],
    );
  } else if (state.plant) showPlots();
  if (state.scope === "all") showLeaves();
}

function showPlant() {
  const { plant } = state,
    picture = PICTURES.get(plantKey(plant));
  byId("plant-name").textContent = byId("plant-name").title = plantName(plant);
  byId("no-picture").textContent = picture
    ? ""
    : (plant.error ?? (plant.plant_id ? "This position is empty." : "No point was classified."));
  byId("views").hidden = !picture;
  showColours(picture ? unpacked(picture) : null);
  viewer.lookFrom("home");
  showDays();
  const traits = PLANT_TRAITS.filter((trait) => trait.value(plant) != null).slice(0, 4);
  byId("facts").replaceChildren(
    ...traits.map((trait) => traitFact(trait, plant)),
    ...(plant.up ? [fact(`Up, ${plant.up_source}`, plant.up)] : []),
  );
  byId("remarks").replaceChildren(
    ...flagsOf(plant).map((flag) => html("li", {}, flagChip(flag), DATA.flags[flag])),
  );
}

/** The time axis: a slider through the chosen plant's scans. */
function showDays() {
  const scans = scansOf(state.plant);
  byId("days").hidden = scans.length < 2;
  if (scans.length < 2) return;
  Object.assign(byId("day"), { max: scans.length - 1, value: scans.indexOf(state.plant) });
  byId("day-name").textContent = `${individualName(state.plant)}, ${dayName(dayOf(state.plant))}`;
}

/** Go to another scan of the chosen plant, and stay with the chosen leaf. */
function chooseScan(place) {
  const { plant, leaf } = state;
  choosePlant(scansOf(plant)[place]);
  if (leaf?.track_id) chooseLeaf(leavesOf(state.plant).find((other) => other.track_id === leaf.track_id));
}

function showColours(points = viewer.cloud) {
  const { colouring } = state;
  const chosen = state.leaf && leafNumber(state.leaf);
  const isPale = chosen ? (point) => points.leaves[point] !== chosen : null;
  const text = (leaf) => (chosen ? leaf === chosen : colouring === "leaf") && leaf;
  viewer.show(points, points && pointColours(points, colouring, { isPale }), { ids: points?.leaves, text });
  const entries = points ? legend(points, colouring) : [];
  byId("legend").replaceChildren(...entries.map(([colour, text]) => html("span", {}, swatch(colour), text)));
}

function legend(points, colouring) {
  if (colouring !== "confidence") {
    const loose = new Set(points.labels.filter((_, point) => colouring === "class" || !points.leaves[point]));
    const title = ({ name }) => (colouring === "leaf" && name === "leaf" ? "leaf, not numbered" : name);
    return points.classes
      .filter(({ value }) => loose.has(value))
      .map((one) => [classColour(one, colouring), title(one)]);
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

const lastingLeaf = (leaf) => (leaf.track_id ? individualOf(ownerOf(leaf)) + leaf.track_id : leaf);

function showTotals() {
  const failed = PLANTS.filter((plant) => plant.error).length;
  const total = (title, count, style) => fact(title, count.toLocaleString("en"), style);
  byId("makers").textContent = DATA.makers.join("; ");
  byId("totals").append(
    total(IS_TIMED ? "Scans" : "Files", PLANTS_IN.size),
    total(ONLY_TREES ? "Trees" : "Plants", new Set(PLANTS.filter(isPlant).map(individualOf)).size),
    ...(ONLY_TREES ? [] : [total("Leaf blades", new Set(LEAVES.map(lastingLeaf)).size)]),
    ...(failed ? [total("Failed", failed, "failed")] : []),
  );
}

/** Trees have no numbered leaves, so whatever shows or picks one goes. */
function hideLeaves() {
  byId("leaves").hidden = byId("leaf-hint").hidden = true;
  byId("colouring").querySelector("[value=leaf]").hidden = true;
  byId("colouring").querySelector("[value=class]").textContent = "Class";
  byId("plants").querySelector("h2").textContent = "Trees";
}

showTotals();
if (ONLY_TREES) hideLeaves();
byId("search").hidden = byId("leaf-scope").hidden = PLANTS.length < 2;
byId("search").addEventListener("input", ({ target }) => filterPlants(target.value));
byId("day").addEventListener("input", ({ target }) => chooseScan(target.valueAsNumber));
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
if (!LEAVES.length) byId("colouring").querySelector("[value=class]").click();
