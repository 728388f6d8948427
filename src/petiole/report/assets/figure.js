// A plot with its menus, and saving it as a file.

const SAVED_STYLES = [
  "fill",
  "fill-opacity",
  "stroke",
  "stroke-width",
  "stroke-opacity",
  "stroke-linecap",
  "stroke-dasharray",
  "paint-order",
  "font-size",
];

/** Download a plot as SVG that needs no style sheet, and that does not mark what happens to be chosen. */
function savePlot(plot) {
  const copy = plot.cloneNode(true);
  plot.after(copy);
  for (const mark of copy.querySelectorAll(".chosen")) mark.remove();
  for (const mark of copy.querySelectorAll(".marked, .current")) mark.classList.remove("marked", "current");
  const parts = [...copy.querySelectorAll(":not(title, g)")];
  const styles = parts.map((part) =>
    SAVED_STYLES.map((name) => getComputedStyle(part).getPropertyValue(name)),
  );
  copy.remove();
  parts.forEach((part, index) =>
    SAVED_STYLES.forEach((name, at) => part.setAttribute(name, styles[index][at])),
  );
  const { width, height } = plot.viewBox.baseVal;
  filled(copy, { width, height, "font-family": "Helvetica, Arial, sans-serif" }, []);
  const file = new Blob([new XMLSerializer().serializeToString(copy)], { type: "image/svg+xml" });
  const words = plot
    .getAttribute("aria-label")
    .toLowerCase()
    .match(/[\p{L}\d]+/gu) ?? ["plot"];
  const link = html("a", { href: URL.createObjectURL(file), download: `${words.join("_")}.svg` });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** A plot of the named traits, with a menu for each. Rows that lack one are left out, unless `keepsAll`. */
class Figure {
  constructor(traits, names, plot, { caption = null, keepsAll = false } = {}) {
    Object.assign(this, { plot, keepsAll, stage: html("div") });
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
    const save = () => savePlot(this.stage.firstElementChild);
    this.button = html("button", { class: "save", title: "Save this plot", onclick: save }, "Save SVG");
    this.element = html(
      "figure",
      {},
      html("figcaption", {}, caption, menus[0], menus[1] && ["against", menus[1]], this.button),
      this.stage,
    );
  }

  show(rows, marked) {
    Object.assign(this, { rows, marked });
    const isUsable = (row) => this.keepsAll || this.traits.every((trait) => trait.value(row) != null);
    const usable = rows.filter(isUsable);
    const plot = usable.length
      ? this.plot(usable, marked.filter(isUsable), ...this.traits)
      : "Nothing to plot.";
    this.stage.replaceChildren(plot);
    this.button.hidden = !(plot instanceof SVGElement);
  }
}
