// The tool bar, its options and its keys, and the line that says how to use the tool in hand.

import { $, $$, fillMenu, icon, make } from "../dom.js";
import { move, redo, undo } from "../editing.js";
import { at, hasPlants, leafNumber, plantNumber, state, update, watch } from "../state.js";

const LOOKING = "Drag to turn · Shift-drag to move · Scroll to zoom";
const DRAWING = "Right-drag to turn · Shift-drag to move · Scroll to zoom";

const hasLabels = ({ labels }) => labels;
const hasParts = ({ labels }) => labels?.plant_count > 0;
const hasPoints = ({ cloud }) => cloud?.drawn && !cloud.glimpse;
const chosenName = ({ level, leaf, plant }) =>
  level === "leaf" ? leaf && `leaf ${leafNumber(leaf)}` : plant && `plant ${plantNumber(plant)}`;

function lookHint(state) {
  const plant = state.scan?.field === "wood_class" ? "tree" : "plant";
  const things = [state.labels?.leaf_count && "leaf", hasPlants(state) && plant].filter(Boolean);
  return things.length ? `Click a ${things.join(" or a ")} to see its traits.` : "";
}

const TOOLS = {
  look: { title: "Look", key: "v", needs: () => true, hint: lookHint },
  brush: {
    title: "Brush",
    key: "b",
    needs: hasLabels,
    draws: true,
    hint: () => "Paint over the surface that has the wrong class.",
  },
  lasso: {
    title: "Lasso",
    key: "l",
    needs: hasLabels,
    draws: true,
    hint: () => "Draw around points. Those behind them change too.",
  },
  merge: {
    title: "Merge",
    key: "m",
    needs: hasParts,
    hint: ({ held, level }) =>
      held
        ? `Now click the ${level} to join to ${chosenName(state)}.`
        : `Click two parts of the same ${level}.`,
  },
  split: {
    title: "Split",
    key: "s",
    needs: hasParts,
    draws: true,
    hint: ({ level }) =>
      `Draw around the part of ${chosenName(state) || `a ${level}`} that is another ${level}.`,
  },
  move: {
    title: "Move",
    key: "p",
    needs: hasPlants,
    draws: true,
    hint: ({ held, labels }) =>
      held
        ? `Now click the plant that ${held.leaf ? "this leaf belongs" : "these points belong"} to.`
        : `${labels.leaf_count ? "Click a leaf, or draw" : "Draw"} around points, to change their plant.`,
  },
  scale: {
    title: "Scale",
    key: "r",
    needs: hasPoints,
    hint: () => "Click two points whose distance you know.",
  },
  crop: {
    title: "Crop",
    key: "c",
    needs: hasPoints,
    hint: () => "Drag the dots on the box. Points outside it get no label.",
  },
};

/** What is chosen already is the first thing that Merge or Move takes up. */
function heldBy(tool, level) {
  const { labels, leaf, plant } = state;
  if (tool === "merge" && level === "plant") return plant ? { plant: at(labels.plants, plant) } : null;
  return (tool === "merge" || tool === "move") && leaf ? { leaf: at(labels.leaves, leaf) } : null;
}

/** Take up a tool, and switch to the colours in which its effect shows. */
export function useTool(tool, paint = state.paint, wanted = state.colouring === "plant" ? "plant" : "leaf") {
  if (!TOOLS[tool].needs(state)) return;
  const painting = tool === "brush" || tool === "lasso";
  const level = state.labels?.leaf_count ? wanted : "plant";
  let { colouring, leaf } = state;
  if (tool === "merge" || tool === "split") colouring = level;
  else if (tool === "move") colouring = "plant";
  else if (painting && paint.leaf) colouring = "leaf";
  else if (painting && ["leaf", "plant"].includes(colouring) && paint.label !== "leaf") colouring = "class";
  if (painting ? paint.label !== "leaf" : ["merge", "split"].includes(tool) && level === "plant") leaf = 0;
  update({ tool, paint, level, colouring, leaf, held: heldBy(tool, level) });
}

/** [value, title] of the plants to which something can be moved. */
export function plantChoices({ plants }) {
  const numbers = [...new Set(plants)].filter(Boolean).sort((a, b) => plantNumber(a) - plantNumber(b));
  return [...numbers.map((plant) => [String(plant), `plant ${plantNumber(plant)}`]), ["new", "a new plant"]];
}

/** Move something to the plant that a menu of `plantChoices` gave. */
export function moveTo(what, value) {
  move(what, value === "new" ? value : at(state.labels.plants, Number(value)));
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
$("#level").onclick = ({ target }) => target.value && useTool(state.tool, state.paint, target.value);
$("#move-to").onchange = ({ target }) => {
  moveTo(state.held, target.value);
  update({ held: null, leaf: 0 });
};

/** [paint, title] of all that can be painted. */
function paints({ labels, leaf }) {
  const ofLeaves = [
    [{ label: "leaf" }, "leaf: the nearest"],
    [{ label: "leaf", leaf: "new" }, "leaf: a new one"],
    ...(leaf ? [[{ label: "leaf", leaf: "chosen" }, `leaf ${leafNumber(leaf)}`]] : []),
  ];
  const ofClass = ({ name }) =>
    name === "leaf" && labels.leaf_count !== null ? ofLeaves : [[{ label: name }, name]];
  return [...labels.classes.flatMap(ofClass), [{ label: null }, "nothing: leave out"]];
}

function showPaints({ paint }) {
  const offered = paints(state);
  const chosen = JSON.stringify(paint);
  const choices = offered.map(([value, title]) => [JSON.stringify(value), title]);
  if (choices.some(([value]) => value === chosen)) fillMenu($("#paint"), choices, chosen);
  else update({ paint: (offered.find(([{ label }]) => label === paint.label) ?? offered[0])[0] });
}

function showOptions({ labels, tool, level, held, brush }) {
  $("#paint-options").hidden = tool !== "brush" && tool !== "lasso";
  $("#brush-option").hidden = tool !== "brush";
  $("#brush").value = brush;
  $("#level-options").hidden = (tool !== "merge" && tool !== "split") || !labels.leaf_count;
  for (const one of $$("#level button")) one.ariaPressed = one.value === level;
  $("#move-options").hidden = tool !== "move" || !held;
  if (!$("#move-options").hidden) fillMenu($("#move-to"), [["", "choose…"], ...plantChoices(labels)], "");
}

watch(["cloud", "labels", "leaf", "plant", "tool", "level", "held", "paint", "brush"], ({ labels, tool }) => {
  if (!TOOLS[tool].needs(state)) return update({ tool: "look", held: null });
  $("#tools").hidden = !hasPoints(state);
  $("#overlay").dataset.tool = tool;
  const steering = make("small", TOOLS[tool].draws ? DRAWING : LOOKING);
  $("#hint").replaceChildren(TOOLS[tool].hint(state), steering);
  for (const one of buttons)
    Object.assign(one, { ariaPressed: one.value === tool, disabled: !TOOLS[one.value].needs(state) });
  showOptions(state);
  if (labels) showPaints(state);
});

// While steps are on their way, it is not known yet what there will be to undo or redo.
watch(["labels", "saving"], ({ labels, saving }) => {
  const [done, undone] = [labels?.undo ?? "", labels?.redo ?? ""];
  Object.assign(undoButton, { disabled: !done && !saving, title: `Undo ${done} (Ctrl+Z)` });
  Object.assign(redoButton, { disabled: !undone && !saving, title: `Redo ${undone} (Ctrl+Shift+Z)` });
});

addEventListener("keydown", (event) => {
  if (event.target.matches("input:not([type=range], [type=checkbox])") || $("dialog[open]") || event.altKey)
    return;
  const key = event.key.toLowerCase();
  const isLetter = /^\S$/.test(key);
  const tool = Object.keys(TOOLS).find((name) => TOOLS[name].key === key);
  if (event.ctrlKey || event.metaKey) {
    if (key !== "z" && key !== "y") return;
    event.preventDefault();
    (key === "y" || event.shiftKey ? redo : undo)();
  } else if (key === "escape") {
    const { leaf, held, plant } = state;
    update({ leaf: 0, held: null, plant: leaf || held ? plant : 0 });
  } else if (
    event.target.matches("select") &&
    (isLetter || (event.target === pointed && key.startsWith("arrow")))
  ) {
    event.preventDefault(); // A closed menu would take the key as a choice.
    if (tool || !isLetter) $("#overlay").focus();
  }
  if (tool && !event.ctrlKey && !event.metaKey) useTool(tool);
});

// A menu that was used with the pointer gives the keys back to the view, or the arrows would change it.
let pointed = null;
addEventListener("pointerdown", ({ target }) => (pointed = target.closest("select")));
addEventListener("change", ({ target }) => {
  if (target === pointed && !target.closest("dialog")) $("#overlay").focus();
  pointed = null;
});
