// How the open scan is coloured and numbered, and what of it is pale or hidden.

import { NO_CONFIDENCE, numberColour, pointColours } from "/web/colours.js";
import { hasPlants, leafNumber, plantNumber, visitOf } from "./state.js";

/** A tracked leaf has the colour of its track. Any other keeps its colour through corrections. */
const leafShade = (state, leaf) =>
  (!visitOf(state) && state.labels.shades.get(leaf)) || (leafNumber(leaf) ?? 1);
export const leafColour = (state, leaf) => `rgb(${numberColour(leafShade(state, leaf))})`;
export const plantColour = (plant) => `rgb(${numberColour(plantNumber(plant))})`;

/** For each id of `before`, the id of `after` that has most of its points. The largest overlaps come first. */
export function successors(before, after) {
  const overlaps = new Map();
  after.forEach((id, point) => {
    if (!id || !before[point]) return;
    const counts = overlaps.get(before[point]) ?? overlaps.set(before[point], new Map()).get(before[point]);
    counts.set(id, (counts.get(id) ?? 0) + 1);
  });
  const largest = [...overlaps].map(([old, counts]) => [old, ...[...counts].sort((a, b) => b[1] - a[1])[0]]);
  return new Map(largest.sort((a, b) => b[2] - a[2]));
}

/** A correction renumbers the leaves. Give each the shade of the leaf that it mostly was. */
export function keepShades(before, after, heirs) {
  for (const [old, leaf] of heirs) {
    if (!after.shades.has(leaf))
      after.shades.set(leaf, before.shades.get(old) ?? before.named.get(old).number);
  }
  let unused = [...after.shades.values()].reduce((a, b) => Math.max(a, b), 0);
  for (const leaf of after.named.keys()) if (!after.shades.has(leaf)) after.shades.set(leaf, ++unused);
}

/** The colourings that a scan has something to show for, from the best. */
export function colourings({ cloud, labels }) {
  const offered = {
    leaf: labels?.leaf_count > 0,
    class: labels,
    plant: labels?.plant_count > 0,
    confidence: labels?.confidence.some((level) => level !== NO_CONFIDENCE),
    own: cloud?.coloured,
  };
  return Object.keys(offered).filter((name) => offered[name]);
}

/** The colouring that was asked for if it is possible, or else the best that is. */
export function colouringOf(state) {
  const possible = colourings(state);
  return possible.includes(state.colouring) ? state.colouring : (possible[0] ?? "height");
}

/** The crop box in view coordinates, as its low and its high corner; null if the scan has none. */
export function cropBox({ scan, cloud }) {
  const crop = scan.settings.crop?.map((value, k) => (value - cloud.origin[k % 3]) / cloud.scale);
  return crop ? [Math.min, Math.max].map((end) => [0, 1, 2].map((k) => end(crop[k], crop[k + 3]))) : null;
}

function outside({ xyz }, [low, high]) {
  const isOff = (point, k) => xyz[3 * point + k] < low[k] || xyz[3 * point + k] > high[k];
  return (point) => isOff(point, 0) || isOff(point, 1) || isOff(point, 2);
}

/** What is hidden is also left alone by the tools. */
function hiddenPoints(state) {
  const { cloud, labels, hidden, plant, alone, box } = state;
  const unseen = new Set(
    labels?.classes.filter(({ name }) => hidden.includes(name)).map(({ value }) => value),
  );
  const crop = !box && cropBox(state);
  const tests = [
    unseen.size && ((point) => unseen.has(labels.labels[point])),
    alone && plant && ((point) => labels.plants[point] !== plant),
    crop && outside(cloud, crop),
  ].filter(Boolean);
  return tests.length ? (point) => tests.some((test) => test(point)) : null;
}

function palePoints(state) {
  const { cloud, labels, leaf, plant, box, tool } = state;
  if (box) return outside(cloud, box);
  if (leaf) return (point) => labels.leaves[point] !== leaf;
  const standsOut = plant && hasPlants(state) && !["brush", "lasso", "move"].includes(tool);
  return standsOut ? (point) => labels.plants[point] !== plant : null;
}

export function coloursOf(state) {
  const colouring = colouringOf(state);
  const shades = new Map();
  const shadeOf = colouring === "plant" ? plantNumber : (leaf) => leafShade(state, leaf);
  return pointColours({ ...state.labels, xyz: state.cloud.xyz, rgb: state.cloud.rgb }, colouring, {
    shade: (id) => shades.get(id) ?? shades.set(id, shadeOf(id)).get(id),
    isHidden: hiddenPoints(state),
    isPale: palePoints(state),
  });
}

/** The numbers to write in the view, as `Viewer.show` takes them. */
export function numbersOf(state) {
  const { labels, leaf } = state;
  const colouring = colouringOf(state);
  if (colouring === "plant") return { ids: labels.plants, text: plantNumber };
  if (leaf) return { ids: labels.leaves, text: (id) => id === leaf && leafNumber(id) };
  return colouring === "leaf" ? { ids: labels.leaves, text: leafNumber } : null;
}
