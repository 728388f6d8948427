// Plots of traits, as SVG. Each takes rows of one unit, and the rows to mark.

const PLOT = { width: 420, height: 250, left: 54, right: 408, top: 8, bottom: 210 };
const MOST_GROUPS = 24;
const LETTER_WIDTH = 7;

const extent = (values) => [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];

/** A function from values to positions, whose `ticks` are round numbers that span the values. */
function linearScale(values, from, to, { zero = false, count = 5, step = null } = {}) {
  let low = values.reduce((a, b) => Math.min(a, b), zero ? 0 : Infinity);
  let high = values.reduce((a, b) => Math.max(a, b));
  if (low === high) [low, high] = [low - Math.abs(low) / 10, high + (Math.abs(high) / 10 || 1)];
  const rough = Math.max((high - low) / count, values.every(Number.isInteger) ? 1 : 0);
  step ??= [1, 2, 5, 10]
    .map((unit) => unit * 10 ** Math.floor(Math.log10(rough)))
    .find((size) => size >= rough);
  const [first, last] = [Math.floor(low / step), Math.ceil(high / step)];
  const scale = (value) => from + ((value / step - first) / (last - first)) * (to - from);
  scale.ticks = Array.from({ length: last - first + 1 }, (_, k) =>
    Number(((first + k) * step).toPrecision(10)),
  );
  return scale;
}

const axisTitle = (trait, [{ unit }]) =>
  trait.unit(unit) ? `${trait.title} (${trait.unit(unit)})` : trait.title;
const centred = (x, y, text, more = {}) => svg("text", { x, y, "text-anchor": "middle", ...more }, text);

function horizontalAxis(x, title) {
  return [
    ...x.ticks.map((tick) => centred(x(tick), PLOT.bottom + 16, String(tick))),
    centred((PLOT.left + PLOT.right) / 2, PLOT.height - 5, title),
  ];
}

/** A plot's frame, with a vertical axis, around its marks. */
function chart(y, title, ...marks) {
  const axis = y.ticks.flatMap((tick) => [
    svg("line", { class: "grid", x1: PLOT.left, x2: PLOT.right, y1: y(tick), y2: y(tick) }),
    svg("text", { x: PLOT.left - 6, y: y(tick) + 4, "text-anchor": "end" }, String(tick)),
  ]);
  const label = centred(-(PLOT.top + PLOT.bottom) / 2, 10, title, { transform: "rotate(-90)" });
  return svg(
    "svg",
    { viewBox: `0 0 ${PLOT.width} ${PLOT.height}`, role: "img", "aria-label": title },
    axis,
    label,
    ...marks,
  );
}

/** How many rows, which are counted as [one, many], are in each class. Those may have a given width. */
function histogram(rows, marked, trait, [one, many] = ["leaf", "leaves"], classWidth = null) {
  const values = rows.map((row) => trait.value(row));
  const step = classWidth && classWidth * Math.ceil(extent(values)[1] / classWidth / 10);
  const x = linearScale(values, PLOT.left, PLOT.right, { count: 7, step });
  const classesAStep = classWidth ? step / classWidth : rows.length > 100 ? 4 : 2;
  const counts = Array((x.ticks.length - 1) * classesAStep).fill(0);
  const width = (PLOT.right - PLOT.left) / counts.length;
  for (const value of values)
    counts[clamp(Math.floor((x(value) - PLOT.left) / width + 1e-9), 0, counts.length - 1)]++;
  const y = linearScale(counts, PLOT.bottom, PLOT.top, { zero: true });
  const bins = counts.map((count, k) =>
    svg(
      "rect",
      {
        class: "bin",
        x: PLOT.left + k * width + 0.5,
        y: y(count),
        width: width - 1,
        height: PLOT.bottom - y(count),
      },
      svg("title", {}, counted(count, one, many)),
    ),
  );
  const rug = marked.map((row) => `M${x(trait.value(row))} ${PLOT.bottom}v-9`).join("");
  const plot = chart(
    y,
    many[0].toUpperCase() + many.slice(1),
    bins,
    svg("path", { class: "marked chosen", d: rug }),
    horizontalAxis(x, axisTitle(trait, rows)),
  );
  return filled(plot, { "aria-label": `${many} by ${axisTitle(trait, rows)}` }, []);
}

function scatter(rows, marked, up, across) {
  const x = linearScale(
    rows.map((row) => across.value(row)),
    PLOT.left,
    PLOT.right,
  );
  const y = linearScale(
    rows.map((row) => up.value(row)),
    PLOT.bottom,
    PLOT.top,
  );
  const dots = (some, style, size) => {
    const places = new Set(
      some.map((row) => `M${Math.round(x(across.value(row)))} ${Math.round(y(up.value(row)))}h0`),
    );
    return svg("path", { class: style, "stroke-width": size, d: [...places].join("") });
  };
  return chart(
    y,
    axisTitle(up, rows),
    dots(rows, "dots", rows.length > 1000 ? 2.5 : 6),
    dots(marked, "dots marked chosen", 6),
    horizontalAxis(x, axisTitle(across, rows)),
  );
}

function quantile(sorted, share) {
  const place = share * (sorted.length - 1),
    below = Math.floor(place);
  return sorted[below] + (sorted[Math.ceil(place)] - sorted[below]) * (place - below);
}

const shortened = (name) => (name.length > 18 ? `${name.slice(0, 8)}…${name.slice(-9)}` : name);

/** A dot for each plant, over the quartiles of its group. */
function boxes(rows, marked, trait, groupOf, onChoose) {
  const names = [...new Set(rows.map(groupOf))].sort(compare);
  const y = linearScale(
    rows.map((row) => trait.value(row)),
    PLOT.bottom,
    PLOT.top,
    { zero: true },
  );
  const slot = (PLOT.right - PLOT.left) / names.length,
    width = Math.min(0.6 * slot, 130);
  const longest = LETTER_WIDTH * Math.max(...names.map((name) => shortened(name).length));
  const slanted = longest > slot;
  const groups = names.map((name, index) => {
    const members = rows.filter((row) => groupOf(row) === name),
      middle = PLOT.left + (index + 0.5) * slot;
    const sorted = members.map((row) => trait.value(row)).sort((a, b) => a - b);
    const [low, median, high] = [0.25, 0.5, 0.75].map((share) => y(quantile(sorted, share)));
    const dots = members.map((row, k) =>
      svg(
        "circle",
        {
          class: marked.includes(row) ? "dot marked" : "dot",
          cx: middle + 0.8 * width * (((0.5 + k * 0.618) % 1) - 0.5),
          cy: y(trait.value(row)),
          r: rows.length > 100 && !marked.includes(row) ? 2.2 : 4,
          onclick: () => onChoose(row),
        },
        svg("title", {}, `${plantName(row)}: ${trait.text(row)}`),
      ),
    );
    const turn = { "text-anchor": "end", transform: `rotate(-55 ${middle} ${PLOT.bottom + 14})` };
    const label = centred(middle, PLOT.bottom + 14, shortened(name), slanted ? turn : {});
    return svg(
      "g",
      {},
      svg(
        "title",
        {},
        `${name || "All"}: ${counted(members.length, "plant", "plants")}, median ${figures(quantile(sorted, 0.5))}`,
      ),
      svg("rect", { class: "box", x: middle - width / 2, y: high, width, height: low - high }),
      svg("line", {
        class: "median",
        x1: middle - width / 2,
        x2: middle + width / 2,
        y1: median,
        y2: median,
      }),
      dots,
      label,
    );
  });
  const plot = chart(y, axisTitle(trait, rows), groups);
  if (slanted) plot.viewBox.baseVal.height = PLOT.bottom + 20 + 0.85 * longest;
  return plot;
}

/** The plot, with a legend of [colour, text] pairs in rows below it. */
function withLegend(plot, entries) {
  const box = plot.viewBox.baseVal;
  let [x, y] = [PLOT.left, box.height + 12];
  for (const [colour, name] of entries.slice(0, MOST_GROUPS)) {
    const width = 24 + 0.85 * LETTER_WIDTH * shortened(name).length;
    if (x + width > PLOT.width) [x, y] = [PLOT.left, y + 15];
    plot.append(
      svg("circle", { cx: x + 4, cy: y - 4, r: 4, fill: colour }),
      svg("text", { class: "key", x: x + 12, y }, shortened(name)),
    );
    x += width;
  }
  box.height = y + 6;
  return plot;
}
