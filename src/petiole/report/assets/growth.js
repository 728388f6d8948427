// Plants over time: the curves of groups and of leaves, and the table of groups by day.

// The colours of Okabe and Ito, as in the figures that `track` writes.
const GROUP_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"];
const groupColour = (index) => GROUP_COLOURS[index % GROUP_COLOURS.length];
const MOST_FAINT_LINES = 200; // More single plants would hide the means.

/** Rows in lists by a key of theirs, as [key, rows] in the keys' order. */
const grouped = (rows, keyOf) => [...listsBy(rows, keyOf)].sort(([a], [b]) => compare(a, b));

/** The count, the mean and its standard error, which is null for one value. */
function meanOf(values) {
  const n = values.length;
  const mean = values.reduce((sum, value) => sum + value, 0) / n;
  const squares = values.reduce((sum, value) => sum + (value - mean) ** 2, 0);
  return { n, mean, se: n > 1 ? Math.sqrt(squares / (n - 1) / n) : null };
}

/** For each group, its name and its mean in each round of scans. */
const groupMeans = (rows, trait, groupOf) =>
  grouped(rows, groupOf).map(([name, members]) => ({
    name: name || "All plants",
    rounds: grouped(members, roundOf).map(([day, own]) => ({
      day,
      ...meanOf(own.map((row) => trait.value(row))),
    })),
  }));

const meanText = ({ mean, se }) => figures(mean) + (se == null ? "" : ` ± ${figures(se)}`);
const polyline = (points) => `M${points.map(([x, y]) => `${x.toFixed(1)} ${y.toFixed(1)}`).join("L")}`;
const dayScale = (days) => linearScale(days, PLOT.left + 8, PLOT.right - 8, { count: 8 });

/** Mean and standard error of each group, over a faint line for each plant. The marked rows are one plant's. */
function groupCurves(rows, marked, trait, groupOf, onChoose) {
  const groups = groupMeans(rows, trait, groupOf);
  const x = dayScale(rows.map(dayOf));
  const y = linearScale(
    rows.map((row) => trait.value(row)),
    PLOT.bottom,
    PLOT.top,
    { zero: true },
  );
  const place = (row) => [x(dayOf(row)), y(trait.value(row))];
  const line = (scans) => polyline([...scans].sort((a, b) => dayOf(a) - dayOf(b)).map(place));
  const faint = grouped(rows, groupOf).map(([, members], index) => {
    const plants = [...listsBy(members, individualOf)];
    if (plants.length * groups.length > MOST_FAINT_LINES) return null;
    const d = plants.map(([, scans]) => line(scans)).join("");
    return svg("path", { class: "curve faint", stroke: groupColour(index), d });
  });
  const means = groups.map(({ name, rounds }, index) => {
    const bars = rounds.map(({ day, mean, se }) =>
      se == null ? "" : `M${x(day) - 3} ${y(mean - se)}h6h-3V${y(mean + se)}h-3h6`,
    );
    return svg(
      "g",
      { class: "means", stroke: groupColour(index), fill: groupColour(index) },
      svg("path", { class: "curve", d: polyline(rounds.map(({ day, mean }) => [x(day), y(mean)])) }),
      svg("path", { class: "bars", d: bars.join("") }),
      rounds.map((round) =>
        svg(
          "circle",
          { cx: x(round.day), cy: y(round.mean), r: 3 },
          svg("title", {}, `${name}, ${dayName(round.day)}: ${meanText(round)}, n = ${round.n}`),
        ),
      ),
    );
  });
  const chosen = marked.map((row) => {
    const [cx, cy] = place(row);
    const title = svg("title", {}, `${plantName(row)}: ${trait.text(row)}`);
    return svg("circle", { class: "scan chosen", cx, cy, r: 2.2, onclick: () => onChoose(row) }, title);
  });
  const plot = chart(
    y,
    axisTitle(trait, rows),
    faint,
    means,
    marked.length ? svg("path", { class: "curve chosen", d: line(marked) }) : null,
    chosen,
    horizontalAxis(x, TIME_TITLE),
  );
  return withLegend(
    plot,
    groups.map(({ name }, index) => [groupColour(index), name]),
  );
}

/** A line for each leaf of one plant. A hollow mark is a doubtful link. */
function leafCurves(leaves, marked, trait, onChoose) {
  const when = (leaf) => dayOf(ownerOf(leaf));
  const x = dayScale(leaves.map(when));
  const y = linearScale(
    leaves.map((leaf) => trait.value(leaf)),
    PLOT.bottom,
    PLOT.top,
    { zero: true },
  );
  const place = (leaf) => [x(when(leaf)), y(trait.value(leaf))];
  const curves = grouped(leaves, leafNumber).map(([number, scans]) => {
    const colour = `rgb(${leafColour(number)})`;
    const dots = scans.map((leaf) => {
      const [cx, cy] = place(leaf);
      const fill = leaf.doubtful ? "white" : colour;
      return svg(
        "circle",
        { class: "scan", cx, cy, r: marked.includes(leaf) ? 6 : 3.2, fill, onclick: () => onChoose(leaf) },
        svg("title", {}, `Leaf ${number}, ${dayName(when(leaf))}: ${trait.text(leaf)}`),
      );
    });
    return svg("g", { stroke: colour }, svg("path", { class: "curve", d: polyline(scans.map(place)) }), dots);
  });
  return chart(y, axisTitle(trait, leaves), curves, horizontalAxis(x, TIME_TITLE));
}

/** The mean and standard error of a trait, in a row for each group and a column for each round of scans. */
function groupsByDay(rows, trait, groupOf) {
  const days = grouped(rows, roundOf).map(([day]) => day);
  const cell = (round) => html("td", {}, round ? [meanText(round), html("small", {}, ` (${round.n})`)] : "–");
  const lines = groupMeans(rows, trait, groupOf).map(({ name, rounds }) =>
    html(
      "tr",
      {},
      html("th", { class: "text", scope: "row" }, name),
      days.map((day) => cell(rounds.find((round) => round.day === day))),
    ),
  );
  const head = html(
    "tr",
    {},
    html("th", { class: "text" }, `${axisTitle(trait, rows)}: mean ± SE (plants)`),
    days.map((day) => html("th", { scope: "col" }, dayName(day))),
  );
  return html(
    "div",
    { class: "scroller" },
    html("table", {}, html("thead", {}, head), html("tbody", {}, lines)),
  );
}
