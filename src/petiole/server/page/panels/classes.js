// The open scan's classes: a legend in which to choose the paint, hide a class, or add one.

import { call, post } from "../api.js";
import { UNCLASSIFIED } from "../colours.js";
import { $, counted, iconButton, make, refill, swatch } from "../dom.js";
import { refreshLabels } from "../session.js";
import { state, update, watch } from "../state.js";
import { useTool } from "./tools.js";

const paintWith = (label) => useTool(state.tool === "lasso" ? "lasso" : "brush", { label });

function toggle(name) {
  const { hidden } = state;
  update({ hidden: hidden.includes(name) ? hidden.filter((other) => other !== name) : [...hidden, name] });
}

async function remove(name) {
  await call("DELETE", `classes?${new URLSearchParams({ name })}`);
  await refreshLabels();
}

function row({ name, colour, points, added, chosen, hidden }) {
  const title = name ?? "not classified";
  const entry = make(
    "button",
    { className: "entry", title: `Paint as ${title}`, ariaCurrent: chosen, onclick: () => paintWith(name) },
    swatch(colour),
    make("span", { className: "clipped" }, title),
    make("small", {}, points.toLocaleString("en")),
  );
  const action =
    added && !points
      ? iconButton("close", `Remove ${title}`, () => remove(name))
      : iconButton(hidden ? "hidden" : "shown", `${hidden ? "Show" : "Hide and protect"} ${title}`, () =>
          toggle(name),
        );
  if (name === null) action.style.visibility = "hidden";
  return make("li", {}, entry, action);
}

watch(["labels", "paint", "tool", "hidden"], ({ labels, paint, tool, hidden }) => {
  $("#results").hidden = !labels;
  $("#unlabelled").hidden = labels;
  if (!labels) return;
  const none = labels.unclassified ? [{ name: null, colour: UNCLASSIFIED, points: labels.unclassified }] : [];
  const rows = [...labels.classes, ...none].map((one) => ({
    ...one,
    chosen: (tool === "brush" || tool === "lasso") && paint.label === one.name,
    hidden: hidden.includes(one.name),
  }));
  refill($("#classes"), rows, () => rows.map(row));
});

watch(["labels", "saving"], ({ labels, saving }) => {
  $("#saved").textContent = saving ? "Saving…" : labels?.corrections ? "✓ Saved" : "";
  $("#saved").title = labels ? counted(labels.corrections, "correction") : "";
});

$("#new-class").onsubmit = async (event) => {
  event.preventDefault();
  const typed = event.target.elements.title.value.trim();
  const known = state.labels.classes.find(({ name }) => name.toLowerCase() === typed.toLowerCase());
  const { name } = known ?? (await post("classes", { name: typed }));
  event.target.reset();
  await refreshLabels();
  paintWith(name);
  $("#overlay").focus();
};
