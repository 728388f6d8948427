// The tool bar, its options and its keys, and the line that says how to use the tool in hand.

import { $, fillMenu, icon, make } from "../dom.js";
import { redo, undo } from "../editing.js";
import { state, update, watch } from "../state.js";

const LOOKING = "Drag to turn · Shift-drag to move · Scroll to zoom";
const DRAWING = "Right-drag to turn · Shift-drag to move · Scroll to zoom";

const TOOLS = {
  look: {
    title: "Look",
    key: "v",
    hint: ({ labels }) => (labels?.leaf_count ? "Click a leaf to see its traits." : ""),
  },
  brush: {
    title: "Brush",
    key: "b",
    draws: true,
    hint: () => "Paint over the surface that has the wrong class.",
  },
  lasso: {
    title: "Lasso",
    key: "l",
    draws: true,
    hint: () => "Draw around points. Those behind them change too.",
  },
  merge: {
    title: "Merge",
    key: "m",
    ofLeaves: true,
    hint: ({ leaf }) =>
      leaf ? `Now click the leaf to join to leaf ${leaf}.` : "Click two parts of the same leaf.",
  },
  split: {
    title: "Split",
    key: "s",
    draws: true,
    ofLeaves: true,
    hint: ({ leaf }) => `Draw around the part of ${leaf ? `leaf ${leaf}` : "a leaf"} that is another leaf.`,
  },
};

const isUsable = (name, labels) =>
  name === "look" || (TOOLS[name].ofLeaves ? labels?.leaf_count > 0 : labels);

/** Take up a tool, and switch to the colours in which its effect shows. */
export function useTool(tool, paint = state.paint) {
  if (!isUsable(tool, state.labels)) return;
  const painting = tool === "brush" || tool === "lasso";
  let { colouring } = state;
  if (TOOLS[tool].ofLeaves || (painting && paint.leaf)) colouring = "leaf";
  else if (painting && colouring === "leaf" && paint.label !== "leaf") colouring = "class";
  update({ tool, paint, colouring, leaf: painting && paint.label !== "leaf" ? 0 : state.leaf });
}

const button = (name, title, onclick) => make("button", { onclick }, icon(name), title);
const buttons = Object.entries(TOOLS).map(([name, { title, key }]) =>
  Object.assign(
    button(name, title, () => useTool(name)),
    { value: name, title: `${title} (${key.toUpperCase()})` },
  ),
);
const [undoButton, redoButton] = [button("undo", "Undo", undo), button("redo", "Redo", redo)];
$("#tools").append(...buttons, make("hr"), undoButton, redoButton);
$("#paint").onchange = ({ target }) => useTool(state.tool, JSON.parse(target.value));
$("#brush").oninput = ({ target }) => update({ brush: target.valueAsNumber });

/** [paint, title] of all that can be painted. */
function paints({ labels, leaf }) {
  const ofLeaves = [
    [{ label: "leaf" }, "leaf: the nearest"],
    [{ label: "leaf", leaf: "new" }, "leaf: a new one"],
    ...(leaf ? [[{ label: "leaf", leaf: "chosen" }, `leaf ${leaf}`]] : []),
  ];
  const ofClass = ({ name }) =>
    name === "leaf" && labels.leaf_count !== null ? ofLeaves : [[{ label: name }, name]];
  return [...labels.classes.flatMap(ofClass), [{ label: null }, "nothing: leave out"]];
}

watch(["labels", "leaf", "tool", "paint", "brush"], ({ labels, tool, paint, brush }) => {
  if (!isUsable(tool, labels)) return update({ tool: "look" });
  $("#tools").hidden = !labels;
  $("#paint-options").hidden = tool !== "brush" && tool !== "lasso";
  $("#brush-option").hidden = tool !== "brush";
  $("#brush").value = brush;
  $("#overlay").dataset.tool = tool;
  $("#hint").replaceChildren(
    TOOLS[tool].hint(state),
    make("small", {}, TOOLS[tool].draws ? DRAWING : LOOKING),
  );
  if (!labels) return;
  for (const one of buttons)
    Object.assign(one, { ariaPressed: one.value === tool, disabled: !isUsable(one.value, labels) });
  Object.assign(undoButton, { disabled: !labels.undo, title: `Undo ${labels.undo ?? ""} (Ctrl+Z)` });
  Object.assign(redoButton, { disabled: !labels.redo, title: `Redo ${labels.redo ?? ""} (Ctrl+Shift+Z)` });

  const offered = paints(state),
    chosen = JSON.stringify(paint);
  const choices = offered.map(([value, title]) => [JSON.stringify(value), title]);
  if (choices.some(([value]) => value === chosen)) fillMenu($("#paint"), choices, chosen);
  else update({ paint: (offered.find(([{ label }]) => label === paint.label) ?? offered[0])[0] });
});

addEventListener("keydown", (event) => {
  if (event.target.matches("input:not([type=range])") || $("dialog[open]") || event.altKey) return;
  const key = event.key.toLowerCase(),
    tool = Object.keys(TOOLS).find((name) => TOOLS[name].key === key);
  if (event.ctrlKey || event.metaKey) {
    if (key !== "z" && key !== "y") return;
    event.preventDefault();
    (key === "y" || event.shiftKey ? redo : undo)();
  } else if (key === "escape") update({ leaf: 0 });
  else if (tool && !event.target.matches("select")) useTool(tool);
});
