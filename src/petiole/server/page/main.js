// Starts the page. Each panel sets itself up as it is imported.

import "./gestures.js";
import "./panels/adding.js";
import "./panels/classes.js";
import "./panels/downloads.js";
import "./panels/experiment.js";
import "./panels/models.js";
import "./panels/scans.js";
import "./panels/segmenting.js";
import "./panels/stage.js";
import "./panels/teaching.js";
import "./panels/traits.js";
import { pollSoon } from "./jobs.js";
import { refreshModels, refreshWorkspace } from "./session.js";
import { state } from "./state.js";
import { complain } from "./tray.js";

addEventListener("unhandledrejection", ({ reason }) => complain(reason));

// The folder or the labels may have changed while the user was in another window.
addEventListener("focus", () => state.workspace && refreshWorkspace());

pollSoon(0);
await Promise.all([refreshModels(), refreshWorkspace()]).catch(complain);
