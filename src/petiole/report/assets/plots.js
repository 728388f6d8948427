// Plots of traits, as SVG. Each takes rows of one unit, and the rows to mark.

const PLOT = { width: 420, height: 250, left: 54, right: 408, top: 8, bottom: 210 };
const MOST_GROUPS = 24;
const LETTER_WIDTH = 7;

/** A function from values to positions, whose `ticks` are round numbers that span the values. */
function linearScale(values, from, to, { zero = false, count = 5 } = {}) {
  let low = values.reduce((a, b) => Math.min(a, b), zero ? 0 : Infinity);
  let high = values.reduce((a, b) => Math.max(a, b));
  if (low === high) [low, high] = [low - Math.abs(low) / 10, high + (Math.abs(high) / 10 || 1)];
  const rough = Math.max((high - low) / count, values.every(Number.isInteger) ? 1 : 0);
  const step = [1, 2, 5, 10]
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

function histogram(rows, marked, trait) {
  const values = rows.map((row) => trait.value(row));
  const x = linearScale(values, PLOT.left, PLOT.right, { count: 7 });
  const counts = Array((x.ticks.length - 1) * (rows.length > 100 ? 4 : 2)).fill(0);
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
      svg("title", {}, counted(count, "leaf", "leaves")),
    ),
  );
  const rug = marked.map((row) => `M${x(trait.value(row))} ${PLOT.bottom}v-9`).join("");
  return chart(
    y,
    "Leaves",
    bins,
    svg("path", { class: "marked", d: rug }),
    horizontalAxis(x, axisTitle(trait, rows)),
  );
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
    dots(marked, "dots marked", 6),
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

/** A plot of the named traits, with a menu for each. Rows that lack one of them are left out. */
class Figure {
  constructor(traits, names, plot) {
    Object.assign(this, { plot, stage: html("div") });
    const named = (name) => traits.find((trait) => trait.name === name) ?? traits[0];
    this.traits = names.map(named);
    const menus = this.traits.map((trait, index) =>
      menu(
        "Trait",
        traits.map(({ name, title }) => [name, title]),
        trait.name,
        (name) => {
          this.traits[index] = named(name);
          this.show(this.rows, this.marked);
        },
      ),
    );
    this.element = html(
      "figure",
      {},
      html("figcaption", {}, menus[0], menus[1] && ["against", menus[1]]),
      this.stage,
    );
  }

  show(rows, marked) {
    Object.assign(this, { rows, marked });
    const measured = (some) => some.filter((row) => this.traits.every((trait) => trait.value(row) != null));
    const usable = measured(rows);
    this.stage.replaceChildren(
      usable.length ? this.plot(usable, measured(marked), ...this.traits) : "Nothing to plot.",
    );
  }
}
