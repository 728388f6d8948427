// What surrounds the 3D view: its title, the choice of colours and directions, and the welcome.

import { CONFIDENCE_STOPS } from "/web/colours.js";
import { colouringOf, colourings } from "../colours.js";
import { $, $$, counted } from "../dom.js";
import { update, watch } from "../state.js";
import { viewer } from "../viewer.js";

$("#colouring").onclick = ({ target }) => target.value && update({ colouring: target.value });
$("#views").onclick = ({ target }) => target.value && viewer.lookFrom(target.value);
const stops = CONFIDENCE_STOPS.map(({ level, colour }) => `rgb(${colour}) ${200 * level - 100}%`);
$("#scale i").style.background = `linear-gradient(90deg, ${stops})`;

watch(["workspace", "scan", "cloud", "message"], ({ workspace, scan, cloud, message }) => {
  document.title = scan ? `${scan.name} · Petiole` : "Petiole";
  $("#welcome").hidden = !workspace || scan;
  $("#title-bar").hidden = $("#hint-bar").hidden = !scan;
  $("#views").hidden = !cloud;
  $("#scan-name").textContent = $("#scan-name").title = scan?.name ?? "";
  $("#message").textContent = message;
  const part =
    cloud?.drawn < 0.99 * cloud?.points ? `, of which ${cloud.drawn.toLocaleString("en")} are drawn` : "";
  $("#drawn").textContent = cloud && !cloud.glimpse ? counted(cloud.points, "point") + part : "";
});

watch(["cloud", "labels", "colouring"], (state) => {
  const [possible, chosen] = [colourings(state), colouringOf(state)];
  for (const button of $$("#colouring button")) {
    Object.assign(button, {
      disabled: !possible.includes(button.value),
      ariaPressed: button.value === chosen,
    });
  }
  $("#scale").hidden = chosen !== "confidence";
});
