// Starts the page. Each panel sets itself up as it is imported.

import "./gestures.js";
import "./panels/adding.js";
import "./panels/classes.js";
import "./panels/downloads.js";
import "./panels/models.js";
import "./panels/scans.js";
import "./panels/stage.js";
import "./panels/teaching.js";
import "./panels/traits.js";
import { pollSoon } from "./jobs.js";
import { chooseModel } from "./panels/segmenting.js";
import { refreshModels, refreshWorkspace } from "./session.js";
import { state } from "./state.js";
import { complain } from "./tray.js";

addEventListener("unhandledrejection", ({ reason }) => complain(reason));

// The folder or the labels may have changed while the user was in another window.
addEventListener("focus", () => state.workspace && refreshWorkspace());

await Promise.all([refreshModels(), refreshWorkspace()]).catch(complain);
if (state.models.some(({ name }) => name === state.scan?.model)) chooseModel(state.scan.model);
pollSoon(0);
