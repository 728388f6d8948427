// A tray or a plot from above, and what a forester looks at: diameters and the sections of a stem.

const MAP = { width: 420, height: 330, margin: 26 };
const MOST_NUMBERED = 150; // Plants on a map that can still show their ids.
const DIAMETER_CLASS = 5; // In centimetres, as in forest inventories.
const MOST_SECTIONS = 12;

// Stops of viridis.
const RAMP = ["#440154", "#3b528b", "#21918c", "#5ec962", "#fde725"].map(rgb);

function rampColour(share) {
  const place = clamp(share, 0, 1) * (RAMP.length - 1);
  const below = Math.min(Math.floor(place), RAMP.length - 2);
  return `rgb(${blend(RAMP[below], RAMP[below + 1], place - below).map(Math.round)})`;
}

/** A function from a plant to its colour, or to null, with a `legend` of [colour, text] pairs. */
function mapColours(rows, trait) {
  const values = rows.map((row) => trait.value(row)).filter((value) => value != null);
  if (!values.length) return Object.assign(() => null, { legend: [] });
  if (trait.isText) {
    const names = [...new Set(values)].sort(compare);
    const colours = new Map(names.map((name, index) => [name, groupColour(index)]));
    const legend = names.slice(0, MOST_GROUPS).map((name) => [colours.get(name), name]);
    return Object.assign((row) => colours.get(trait.value(row)), { legend });
  }
  const [low, high] = extent(values);
  const colour = (value) => (value == null ? null : rampColour((value - low) / (high - low || 1)));
  const stops = new Set(RAMP.map((_, index) => low + ((high - low) * index) / (RAMP.length - 1)));
  const legend = [...stops].map((value) => [colour(value), figures(value)]);
  return Object.assign((row) => colour(trait.value(row)), { legend });
}

/** The plants of one file, to scale. Trees are as wide as their stems, many times over, within their crowns. */
function plantMap(rows, marked, trait, onChoose) {
  const [[left, right], [bottom, top]] = ["x", "y"].map((axis) =>
    extent(rows.map((row) => about(row)[axis])),
  );
  const [width, depth] = [right - left, top - bottom];
  const spacing =
    Math.max(Math.sqrt((width * depth) / rows.length), Math.max(width, depth) / rows.length) || 1;
  const scale = Math.min(
    (MAP.width - 2 * MAP.margin) / (width + spacing),
    (MAP.height - MAP.margin) / (depth + spacing),
  );
  const height = (depth + spacing) * scale + MAP.margin;
  const room = clamp(0.42 * spacing * scale, 1.5, 30);
  const thickest = extent(rows.map((row) => row.dbh ?? 0))[1];
  const colourOf = mapColours(rows, trait);
  const centre = (row) => ({
    cx: MAP.width / 2 + (about(row).x - (left + right) / 2) * scale,
    cy: height / 2 + 6 - (about(row).y - (bottom + top) / 2) * scale,
  });
  const crowns = rows
    .filter((row) => row.crown_area)
    .map((row) =>
      svg("circle", { class: "crown", ...centre(row), r: Math.sqrt(row.crown_area / Math.PI) * scale }),
    );
  const plants = rows.map((row) => {
    const { cx, cy } = centre(row);
    const fill = colourOf(row);
    const r = thickest ? Math.max((Math.min(room, 9) * (row.dbh ?? 0)) / thickest, 2) : room;
    const style = ["place", !fill && "blank", marked.includes(row) && "current"].filter(Boolean).join(" ");
    const numbered = !thickest && rows.length <= MOST_NUMBERED && r > 6;
    return svg(
      "g",
      { class: style, onclick: () => onChoose(row) },
      svg("title", {}, `${plantName(row)}: ${trait.text(row)} ${trait.unit(row.unit)}`),
      svg("circle", { cx, cy, r, fill: fill ?? "white" }),
      thickest && row.dbh == null ? svg("path", { d: `M${cx - 4} ${cy - 4}l8 8m0 -8l-8 8` }) : null,
      numbered ? centred(cx, cy + 4, String(row.plant_id)) : null,
    );
  });
  const title = axisTitle(trait, rows);
  const frame = { viewBox: `0 0 ${MAP.width} ${height}`, role: "img", "aria-label": `Map of ${title}` };
  return withLegend(svg("svg", frame, crowns, plants, centred(MAP.width / 2, 11, title)), colourOf.legend);
}

const diameterClasses = (rows, marked, trait) =>
  histogram(rows, marked, trait, ["tree", "trees"], trait.name === "dbh" ? DIAMETER_CLASS : null);

/** Each fitted circle of a stem over the points that it was fitted to, from the lowest up. */
function stemSections(sections) {
  const every = Math.ceil(sections.length / MOST_SECTIONS);
  const shown = sections.filter((section, index) => section.breast || index % every === 0);
  const [side, across] = [70, 6];
  const cells = shown.map((section, index) => {
    const [x, y] = [((index % across) + 0.5) * side, Math.floor(index / across) * (side + 28) + side / 2];
    const offsets = (section.outline ?? "")
      .split(" ")
      .map((thousandths) => (thousandths * 0.36 * side) / 1000);
    const dots = offsets.map((offset, at) => (at % 2 ? `${y - offset}h0` : `M${x + offset} `)).join("");
    const size = section.unit === "m" ? `${figures(100 * section.diameter)} cm` : figures(section.diameter);
    return svg(
      "g",
      {},
      svg("circle", { class: section.breast ? "fit current" : "fit", cx: x, cy: y, r: 0.36 * side }),
      offsets.length > 1 ? svg("path", { class: "dots", "stroke-width": 2.5, d: dots }) : null,
      centred(x, y + side / 2 + 6, size),
      centred(x, y + side / 2 + 18, `at ${figures(section.height)}${section.unit === "m" ? " m" : ""}`),
    );
  });
  const height = Math.ceil(shown.length / across) * (side + 28);
  return svg(
    "svg",
    { viewBox: `0 0 ${across * side} ${height}`, role: "img", "aria-label": "Stem sections" },
    cells,
  );
}
