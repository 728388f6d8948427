// Adding scans: files, folders, or simulated plants to try things on.

import { form, post } from "../api.js";
import { $, $$, counted } from "../dom.js";
import { refreshScans } from "../session.js";
import { state, watch } from "../state.js";
import { dismiss, notify, sentence } from "../tray.js";
import { hasSuffix, onChoice, onDrop, Transfer } from "../uploads.js";
import { offerPhotos } from "./photos.js";

const CHECKED = 8e6; // Bytes. A larger file is shown while it is being read, and not refused before.
const HEAD = 200_000; // Bytes of a mesh, in which it names its materials.
const NO_SCAN = 415;
const LIST_EVERY = 2000; // Milliseconds between fetches of the list during a long upload.

const formats = () => state.workspace.scan_suffixes.map((suffix) => suffix.slice(1).toUpperCase()).join(", ");
const pathsOf = (files) => files.map(({ path }) => path);
const folderOf = (path) => path.slice(0, path.lastIndexOf("/") + 1);

/** Whether a PNG has one channel of 16 bits, as a depth image has and no photo. */
async function isDepthImage({ file, path }) {
  if (!hasSuffix(path, [".png"])) return false;
  const [bits, colours] = new Uint8Array(await file.slice(24, 26).arrayBuffer());
  return bits === 16 && colours === 0;
}

/** The materials, textures and buffers that a mesh names, in its folder or below. */
async function companionsOf({ file, path }, others) {
  const near = others.filter((other) => other.path.startsWith(folderOf(path))).map((other) => other.file);
  if (!near.length || !hasSuffix(path, state.workspace.mesh_suffixes)) return [];
  let text = await file.slice(0, hasSuffix(path, [".gltf"]) ? file.size : HEAD).text();
  const isNamed = ({ name }) => text.includes(name);
  for (const material of near.filter(({ name }) => hasSuffix(name, [".mtl"])).filter(isNamed))
    text += await material.text();
  return near.filter(isNamed);
}

/** The paths of those scans that are labelled copies of others, parts of a photo set, or the like. */
async function byProducts(files, scans) {
  const runs = {};
  for (const { file, path } of files.filter(({ file }) => file.name === "run.json")) {
    const run = await new Response(file).json().catch(() => null);
    if (run?.petiole_version) runs[path] = run;
  }
  return new Set(await post("outputs", { files: pathsOf(files), scans: pathsOf(scans), runs }));
}

function send(transfer, { file, path }, companions, ...place) {
  if (companions.length)
    return transfer.send("meshes", path, form({ name: path, file, companions }), ...place);
  const route = `scans?${new URLSearchParams({ name: path, check: file.size < CHECKED })}`;
  return transfer.send(route, path, file, ...place);
}

async function add(files) {
  const { scan_suffixes, photo_suffixes, video_suffixes, companion_suffixes } = state.workspace;
  const having = (suffixes) => files.filter(({ path }) => hasSuffix(path, suffixes));
  const areDepths = await Promise.all(files.map(isDepthImage));
  const depths = files.filter((_, k) => areDepths[k]);
  const candidates = [...having(scan_suffixes), ...depths];
  const outputs = await byProducts(files, candidates);
  const scans = candidates.filter(({ path }) => !outputs.has(path));
  const photos = having(photo_suffixes).filter((photo) => !depths.includes(photo));
  const videos = having(video_suffixes);
  const arePhotos = videos.length || photos.length > Math.max(2 * scans.length, 2);
  if (arePhotos && scans.every(({ path }) => hasSuffix(path, [".txt"]))) return offerPhotos(photos, videos);
  dismiss("adding");
  if (!candidates.length) {
    const text = `There are no scans among those files. Petiole reads ${formats()}, and depth images in PNG.`;
    return notify(text, { failed: true, key: "adding" });
  }
  scans.sort((a, b) => a.path.localeCompare(b.path, "en", { numeric: true }));
  await upload(scans, having(companion_suffixes), files);
}

async function upload(scans, others, files) {
  const [transfer, known] = [new Transfer(), new Set(state.scans.map(({ id }) => id))];
  const [refused, twice, used] = [[], [], new Set(scans.map(({ file }) => file))];
  let [first, listed] = [null, -Infinity];
  for (const [done, item] of scans.entries()) {
    if (transfer.cancelled) break;
    try {
      const companions = await companionsOf(item, others);
      for (const file of companions) used.add(file);
      const scan = await send(transfer, item, companions, done, scans.length);
      if (!scan) break;
      if (known.has(scan.id)) twice.push(item.path);
      known.add(scan.id);
      if (performance.now() < listed + LIST_EVERY) continue;
      listed = performance.now();
      refreshScans(!first && (first = scan.id));
    } catch ({ status, message }) {
      if (status === NO_SCAN) used.delete(item.file);
      else refused.push(message.includes(item.path) ? sentence(message) : `${item.path}: ${message}`);
    }
  }
  transfer.end();
  report(refused, twice, pathsOf(files.filter(({ file }) => !used.has(file))));
  await refreshScans();
}

/** Name every file that was not added. */
function report(refused, twice, passed) {
  const tell = (items, one, many, options) => {
    dismiss(options.key);
    if (items.length) notify(`${counted(items.length, one, many)}:`, { items, ...options });
  };
  tell(refused, "file could not be added", "files could not be added", { failed: true, key: "adding" });
  tell(twice, "scan was here already", "scans were here already", { key: "twice" });
  tell(passed, "other file was left out", "other files were left out", { key: "passed", seconds: 20 });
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
