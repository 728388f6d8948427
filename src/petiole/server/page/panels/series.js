// Following a tracked plant through its days, and correcting which leaf is which.

import { $, fillMenu, make, refill } from "../dom.js";
import { start } from "../jobs.js";
import { openScan } from "../session.js";
import { plantNumber, state, trackedLeaf, visitOf, watch } from "../state.js";
import { figure, unit } from "./figures.js";

const AREA = ["area", "Area", 2];

const when = ({ day, place }) => (day === null ? `Scan ${place}` : `Day ${Number(day.toFixed(2))}`);
const onDay = (visit, { plant_id, track_id }) =>
  visit.leaves.find((leaf) => leaf.plant_id === plant_id && leaf.track_id === track_id);

/** Open another scan of the series, and stay with the chosen plant and leaf. */
function goTo(visit) {
  const [lasting, tracked] = [state.plant && plantNumber(state.plant), trackedLeaf(state.leaf)];
  const plant = Number(Object.keys(visit.plants).find((own) => visit.plants[own] === lasting) ?? 0);
  return openScan(visit.scan, { plant, number: tracked && onDay(visit, tracked)?.leaflet_id });
}

/** For the chosen leaf's card: its area on each day, and a menu in which to correct its link. */
export function leafHistory() {
  const tracked = trackedLeaf(state.leaf);
  if (!tracked) return [];
  const { visits } = state.series;
  const days = visits.filter((visit) => onDay(visit, tracked));
  const line = (visit) => {
    const leaf = onDay(visit, tracked);
    const cells = [
      when(visit),
      leaf.doubtful ? "doubtful link" : "",
      `${figure(leaf, AREA)} ${unit(leaf, AREA)}`,
    ];
    const properties = { ariaCurrent: visit === visitOf(state), onclick: () => goTo(visit) };
    return make(
      "tr",
      properties,
      cells.map((cell) => make("td", cell)),
    );
  };
  const ofPlant = visits
    .flatMap(({ leaves }) => leaves)
    .filter(({ plant_id }) => plant_id === tracked.plant_id);
  const tracks = [...new Set(ofPlant.map(({ track_id }) => track_id))].sort((a, b) => a - b);
  const link = { scan: state.scan.id, leaf: tracked.leaflet_id, plant: tracked.plant_id };
  const menu = make("select", {
    onchange: () => start("experiment/links", { ...link, track: Number(menu.value) || null }),
  });
  const choices = [...tracks.map((track) => [String(track), `leaf ${track}`]), ["", "none: it is new"]];
  fillMenu(menu, choices, String(tracked.track_id));
  return [
    make("div.short", make("table", { id: "leaf-days" }, make("tbody", days.map(line)))),
    make("label.choice", "On other days it is", menu),
  ];
}

watch(["series", "labels"], ({ series }) => {
  const open = visitOf(state);
  $("#days").hidden = !open || series.visits.length < 2;
  if (!open) return;
  const button = (visit) =>
    make("button", { ariaPressed: visit === open, onclick: () => goTo(visit) }, when(visit));
  refill($("#days"), [series.turn, open.scan], () => series.visits.map(button));
});
