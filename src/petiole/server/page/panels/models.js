// The list of models, where they can be imported and deleted.

import { call, form, get, post } from "../api.js";
import { attempt, open } from "../dialogs.js";
import { $, make, swatch } from "../dom.js";
import { refreshModels } from "../session.js";
import { watch } from "../state.js";
import { onChoice } from "../uploads.js";

const dialog = $("#models");

async function remove(name) {
  if (!confirm(`Delete the model ${name}? The labels that it made stay.`)) return;
  await call("DELETE", `ml/models/${encodeURIComponent(name)}`);
  await refreshModels();
}

function row({ name, bundled, description, classes, licence, error }) {
  const text = make(
    "div",
    make("b", name),
    make(
      "p",
      { className: error ? "problem" : "note" },
      error ?? [description, licence].filter(Boolean).join(" · "),
    ),
    classes.map((one) => make("span", swatch(one.colour), one.name)),
  );
  const onclick = () => attempt(dialog, () => remove(name));
  return make(
    "li",
    text,
    bundled ? make("small", "built in") : make("button", { type: "button", onclick }, "Delete"),
  );
}

$("#open-models").onclick = () => {
  $("#rename").hidden = true;
  open(dialog);
  $("#device").textContent ||= "Looking for a graphics card…";
  attempt(dialog, async () => {
    await refreshModels();
    $("#device").textContent = `Models run on the ${(await get("ml/device")).name}.`;
  });
};

$("#import-model").onclick = () => $("#model-folder").click();

const TAKEN = 409;
let files = [];

/** Import the chosen files. If their name is taken, ask for another. */
const importAs = (name) =>
  attempt(dialog, async () => {
    await post("ml/models/import", form({ files, name })).catch((error) => {
      if (error.status === TAKEN) $("#rename").hidden = false;
      $("#model-name").focus();
      throw error;
    });
    $("#rename").hidden = true;
    await refreshModels();
  });

onChoice($("#model-folder"), (chosen) => {
  files = chosen
    .filter(({ path }) => /^[^/]+\/(model\.json|weights\.safetensors)$/.test(path))
    .map(({ file }) => file);
  return importAs(null);
});

dialog.querySelector("form").onsubmit = (event) => {
  event.preventDefault();
  return importAs($("#model-name").value.trim());
};

watch(["models"], ({ models }) => $("#model-list").replaceChildren(...models.map(row)));
