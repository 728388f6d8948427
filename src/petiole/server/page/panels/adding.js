// Adding scans: files, folders, or simulated plants to try things on.

import { post } from "../api.js";
import { $, $$ } from "../dom.js";
import { refreshScans } from "../session.js";
import { state, watch } from "../state.js";
import { complain, notify } from "../tray.js";
import { hasSuffix, onChoice, onDrop, Transfer } from "../uploads.js";
import { offerPhotos } from "./photos.js";

const CHECKED = 8e6; // Bytes. A larger file is shown while it is being read, and not refused before.

const formats = () => state.workspace.scan_suffixes.map((suffix) => suffix.slice(1).toUpperCase()).join(", ");

async function add(files) {
  const { scan_suffixes, photo_suffixes } = state.workspace;
  const [scans, photos] = [scan_suffixes, photo_suffixes].map((suffixes) =>
    files.filter(({ path }) => hasSuffix(path, suffixes)),
  );
  if (photos.length > Math.max(2 * scans.length, 2) && scans.every(({ path }) => hasSuffix(path, [".txt"])))
    return offerPhotos(photos);
  if (!scans.length)
    return notify(`There are no scans among those files. Petiole reads ${formats()}.`, { failed: true });

  const transfer = new Transfer();
  let first;
  scans.sort((a, b) => a.path.localeCompare(b.path, "en", { numeric: true }));
  for (const [done, { file, path }] of scans.entries()) {
    if (transfer.cancelled) break;
    const route = `scans?${new URLSearchParams({ name: path, check: file.size < CHECKED })}`;
    const scan = await transfer.send(route, path, file, done, scans.length).catch(complain);
    if (scan) refreshScans(!first && (first = scan.id));
  }
  transfer.end();
}

onDrop(add);
for (const input of $$("#files, #folder")) onChoice(input, add);
for (const button of $$("[data-choose]")) button.onclick = () => $(`#${button.dataset.choose}`).click();

$("#example").onclick = async ({ target }) => {
  target.disabled = true;
  try {
    for (let count = 0; count < 3; count++) await post("scans/example");
    await refreshScans();
  } finally {
    target.disabled = false;
  }
};

watch(["workspace"], ({ workspace }) => {
  if (workspace)
    $("#formats").textContent =
      `${formats()}, up to ${(workspace.upload_limit / 1e6).toLocaleString("en")} MB each`;
});
