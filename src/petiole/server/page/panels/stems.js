// A tree's stem in section: the points at one height, and the circle that was fitted to them.

import { make } from "../dom.js";
import { figure, unit } from "./figures.js";

const SIDE = 110;
const RADIUS = 0.38 * SIDE;
const TRAITS = [
  ["diameter", "across", 1],
  ["height", "up", 1],
];

function draw(canvas, { outline }) {
  canvas.width = canvas.height = SIDE * devicePixelRatio;
  const pen = Object.assign(canvas.getContext("2d"), {
    strokeStyle: "#e69f00",
    fillStyle: "#1d2a22",
    lineWidth: 2,
  });
  pen.setTransform(devicePixelRatio, 0, 0, -devicePixelRatio, canvas.width / 2, canvas.height / 2);
  pen.arc(0, 0, RADIUS, 0, 2 * Math.PI);
  pen.stroke();
  const offsets = (outline ?? "").split(" ").map((thousandths) => (thousandths * RADIUS) / 1000);
  for (let at = 0; at + 1 < offsets.length; at += 2)
    pen.fillRect(offsets[at] - 1, offsets[at + 1] - 1, 2.5, 2.5);
}

/** The section at breast height, with a slider to the others. */
export function stemSection(sections) {
  const canvas = make("canvas", { role: "img", ariaLabel: "A section of the stem" });
  const caption = make("p");
  const slider = make("input", {
    type: "range",
    min: 0,
    max: sections.length - 1,
    ariaLabel: "Height of the section",
  });
  slider.value = Math.max(
    sections.findIndex(({ breast }) => breast),
    0,
  );
  slider.oninput = () => {
    const section = sections[slider.value];
    const sizes = TRAITS.map((trait) => `${figure(section, trait)} ${unit(section, trait)} ${trait[1]}`);
    caption.textContent = sizes.join(", ") + (section.breast ? ": breast height" : "");
    draw(canvas, section);
  };
  slider.oninput();
  return make("div", { id: "stem" }, canvas, make("div", make("b", "Stem section"), caption, slider));
}
