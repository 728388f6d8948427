// Getting files from the user: by dropping them or choosing them, and sending them with a progress bar.

import { upload } from "./api.js";
import { state } from "./state.js";
import { Activity } from "./tray.js";

export const hasSuffix = (name, suffixes) => suffixes.some((suffix) => name.toLowerCase().endsWith(suffix));
const isHidden = (path) => /(^|\/)\./.test(path);

/** Call a function with the { file, path } of each file, whenever some are chosen in an input. */
export function onChoice(input, react) {
  input.onchange = () => {
    const chosen = [...input.files].map((file) => ({ file, path: file.webkitRelativePath || file.name }));
    input.value = "";
    if (chosen.length) return react(chosen.filter(({ path }) => !isHidden(path)));
  };
}

/** Call a function with the { file, path } of each file in and below whatever is dropped on the page. */
export function onDrop(react) {
  const mark = (dropping) => document.body.classList.toggle("dropping", dropping);
  addEventListener("dragover", (event) => {
    event.preventDefault();
    mark(event.dataTransfer.types.includes("Files"));
  });
  addEventListener("dragleave", () => mark(false));
  addEventListener("drop", async (event) => {
    event.preventDefault();
    mark(false);
    const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    const found = items.map((item) => {
      const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
      return entry?.isDirectory ? filesBelow(entry) : { file, path: file.name };
    });
    if (found.length) await react((await Promise.all(found)).flat());
  });
}

async function filesBelow(entry) {
  const ask = (owner, method) => new Promise((resolve, reject) => owner[method](resolve, reject));
  if (isHidden(entry.name)) return [];
  if (entry.isFile) return [{ file: await ask(entry, "file"), path: entry.fullPath.slice(1) }];
  const reader = entry.createReader();
  const children = [];
  for (let batch; (batch = await ask(reader, "readEntries")).length;) children.push(...batch);
  return (await Promise.all(children.map(filesBelow))).flat();
}

/** A progress bar for one or more uploads, whose Cancel stops them all. */
export class Transfer {
  #control = new AbortController();
  #activity = new Activity(() => this.#control.abort());
  #warn = (event) => event.preventDefault(); // Leaving the page would drop the files that are yet to go.

  constructor() {
    addEventListener("beforeunload", this.#warn);
  }

  get cancelled() {
    return this.#control.signal.aborted;
  }

  /** The server's answer to a file or a form, or null if cancelled. `done` of `total` were sent before it. */
  async send(route, title, data, done = 0, total = 1) {
    const size = data.size ?? [...data.values()].reduce((sum, value) => sum + (value.size ?? 0), 0);
    const [megabytes, limit] = [size, state.workspace.upload_limit].map((bytes) => Math.ceil(bytes / 1e6));
    if (size >= state.workspace.upload_limit) {
      throw new Error(
        `${title} has ${megabytes} MB, and the limit is ${limit}. Start Petiole on its folder instead.`,
      );
    }
    const place = total > 1 ? `${done + 1} of ${total} · ` : "";
    const show = (share) =>
      this.#activity.show(
        `Adding ${title}`,
        place + (share < 1 ? "Copying" : "Reading"),
        (done + share) / total,
      );
    show(0);
    return upload(route, data, show, this.#control.signal);
  }

  end() {
    removeEventListener("beforeunload", this.#warn);
    this.#activity.end();
  }
}
