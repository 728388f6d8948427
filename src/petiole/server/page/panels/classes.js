// The open scan's classes: a legend in which to choose the paint, hide a class, or add one.

import { GREY } from "/web/colours.js";
import { call, get, post } from "../api.js";
import { $, counted, iconButton, make, refill, swatch } from "../dom.js";
import { discard } from "../editing.js";
import { refreshLabels } from "../session.js";
import { state, update, watch } from "../state.js";
import { dismiss, notify } from "../tray.js";
import { useTool } from "./tools.js";

const paintWith = (label) => useTool(state.tool === "lasso" ? "lasso" : "brush", { label });

function toggle(name) {
  const { hidden } = state;
  update({ hidden: hidden.includes(name) ? hidden.filter((other) => other !== name) : [...hidden, name] });
}

async function remove(name) {
  const query = new URLSearchParams({ name });
  const scans = await get(`classes/uses?${query}`);
  const where = `${counted(scans.length, "scan")}: ${scans.slice(0, 5).join(", ")}${scans.length > 5 ? "…" : ""}`;
  if (
    scans.length &&
    !confirm(`${name} was painted on ${where}. Those keep it. Stop offering it on the others?`)
  )
    return;
  await call("DELETE", `classes?${query}`);
  await refreshLabels();
}

function row({ name, colour, points, added, chosen, hidden }) {
  const title = name ?? "not classified";
  const entry = make(
    "button.entry",
    { title: `Paint as ${title}`, ariaCurrent: chosen, onclick: () => paintWith(name) },
    swatch(colour),
    make("span.clipped", title),
    make("small", points.toLocaleString("en")),
  );
  const action =
    added && !points
      ? iconButton("close", `Remove ${title}`, () => remove(name))
      : iconButton(hidden ? "hidden" : "shown", `${hidden ? "Show" : "Hide and protect"} ${title}`, () =>
          toggle(name),
        );
  if (name === null) action.style.visibility = "hidden";
  return make("li", entry, action);
}

watch(["labels", "paint", "tool", "hidden"], ({ labels, paint, tool, hidden }) => {
  $("#results").hidden = !labels;
  $("#unlabelled").hidden = labels;
  if (!labels) return;
  const none = labels.unclassified
    ? [{ name: null, colour: `rgb(${GREY})`, points: labels.unclassified }]
    : [];
  const rows = [...labels.classes, ...none].map((one) => ({
    ...one,
    chosen: (tool === "brush" || tool === "lasso") && paint.label === one.name,
    hidden: hidden.includes(one.name),
  }));
  refill($("#classes"), rows, () => rows.map(row));
});

function giveUp() {
  if (confirm(`Discard ${counted(state.saving, "correction")} that could not be saved?`)) discard();
  else warn(state);
}

function warn({ unsaved }) {
  if (!unsaved) return dismiss("unsaved");
  const text = `Your last corrections are not saved yet. ${unsaved} They are sent as soon as that can be done.`;
  notify(text, { failed: true, key: "unsaved", action: ["Discard", giveUp] });
}

watch(["unsaved"], warn);

function savedText({ labels, saving, unsaved, refused }) {
  if (unsaved) return `${saving} not saved`;
  if (saving) return "Saving…";
  if (refused) return "Not changed";
  return labels?.corrections ? "✓ Saved" : "";
}

watch(["labels", "saving", "unsaved", "refused"], ({ labels, unsaved }) => {
  Object.assign($("#saved"), { textContent: savedText(state), className: unsaved ? "problem" : "" });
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
