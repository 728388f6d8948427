// What the dialogs have in common: they close on request, and show their own errors.

import { $$ } from "./dom.js";
import { sentence } from "./tray.js";

for (const button of $$("[data-close]")) button.onclick = () => button.closest("dialog").close();

export function open(dialog) {
  dialog.querySelector(".problem").textContent = "";
  dialog.showModal();
}

/** Do something for a dialog, which shows the reason if it fails. */
export async function attempt(dialog, act) {
  const problem = Object.assign(dialog.querySelector(".problem"), { textContent: "" });
  try {
    await act();
  } catch (error) {
    problem.textContent = sentence(error.message);
  }
}

/** Call a function with a dialog's fields and the button that sent them. It closes if that goes well. */
export function onSubmit(dialog, act) {
  dialog.querySelector("form").onsubmit = async (event) => {
    event.preventDefault();
    if (dialog.ariaBusy === "true") return; // A second click must not start the work twice.
    dialog.ariaBusy = true;
    await attempt(dialog, async () => {
      await act(new FormData(event.target), event.submitter);
      dialog.close();
    });
    dialog.ariaBusy = false;
  };
}
