// Starting a photo job, from a folder or a video that is below PATH or is uploaded.

import { form } from "../api.js";
import { attempt, onSubmit, open } from "../dialogs.js";
import { $, counted, fillMenu } from "../dom.js";
import { follow, whenDone } from "../jobs.js";
import { refreshScans } from "../session.js";
import { state } from "../state.js";
import { complain, notify } from "../tray.js";
import { hasSuffix, onChoice, Transfer } from "../uploads.js";

const dialog = $("#photos");
const { source, known, size, units } = dialog.querySelector("form").elements;
let chosen = new Map(); // The files of each folder of photos or video that the user gave.

function listFolders() {
  const isVideo = (name) => hasSuffix(name, state.workspace.video_suffixes);
  const title = (name, count) => `${name} (${isVideo(name) ? "video" : counted(count, "photo")})`;
  const own = state.workspace.path?.split(/[\\/]/).at(-1);
  const choices = [
    ...[...chosen].map(([name, files]) => [`chosen:${name}`, title(name, files.length)]),
    ...Object.entries(state.workspace.photo_folders).map(([name, count]) => [
      `served:${name}`,
      title(name === "." ? own : name, count),
    ]),
    ...state.workspace.videos.map((name) => [`served:${name}`, title(name)]),
  ];
  fillMenu(source, choices.length ? choices : [["", "None yet"]], choices[0]?.[0]);
}

/** Open the dialog on these { file, path }. Each folder of photos is one plant, and so is each video. */
export function offerPhotos(photos, videos = []) {
  chosen = new Map(videos.map(({ file, path }) => [path, [file]]));
  for (const { file, path } of photos) {
    const folder = path.split("/").slice(0, -1).join("/") || "plant";
    chosen.set(folder, [...(chosen.get(folder) ?? []), file]);
  }
  listFolders();
  open(dialog);
}

$("[data-photos]").onclick = () => offerPhotos([]);
$("#choose-photos").onclick = () => $("#photo-folder").click();
$("#choose-video").onclick = () => $("#video-file").click();
onChoice($("#video-file"), (videos) => offerPhotos([], videos));
known.onchange = () => (size.disabled = units.disabled = !known.value);

onChoice($("#photo-folder"), (files) =>
  attempt(dialog, () => {
    const photos = files.filter(({ path }) => hasSuffix(path, state.workspace.photo_suffixes));
    if (!photos.length) throw new Error("There are no photos in that folder.");
    offerPhotos(photos);
  }),
);

onSubmit(dialog, (fields) => {
  const [, origin, name] = source.value.match(/^(\w+):(.*)$/s);
  const photos = origin === "chosen" ? { name, files: chosen.get(name) } : { folder: name };
  const measure =
    known.value === "marker"
      ? { marker_size: size.value }
      : { circle: known.value, circle_diameter: size.value };
  const scale = known.value ? { ...measure, units: units.value } : {};
  const transfer = new Transfer();
  transfer
    .send("photos", name, form({ ...photos, ...scale, method: fields.get("way") }))
    .then(
      (job) => job && follow(job),
      (error) => complain(error, "photos"),
    )
    .finally(() => transfer.end());
});

whenDone("photos", async ({ scan, warnings }) => {
  await refreshScans(state.tool === "look" && scan);
  notify(["The plant from your photos is ready.", ...warnings].join(" "), {
    seconds: warnings.length ? null : 8,
  });
});
