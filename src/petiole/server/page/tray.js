// Notices and progress bars, which float over the 3D view.

import { $, iconButton, make } from "./dom.js";

const MOST_NOTICES = 3;

/** Show a message. It goes after so many seconds, or else when it is dismissed. */
export function notify(text, { failed = false, seconds = failed ? null : 8 } = {}) {
  const notices = $("#notices");
  const notice = make("div", { className: failed ? "notice failed" : "notice" }, make("p", {}, text));
  notice.append(iconButton("close", "Dismiss", () => notice.remove()));
  for (const old of [...notices.children]) if (old.textContent === text) old.remove();
  if (notices.children.length >= MOST_NOTICES) notices.firstChild.remove();
  notices.append(notice);
  if (seconds) setTimeout(() => notice.remove(), 1000 * seconds);
}

/** A reason from the server as a sentence. One that starts with a file's name is left as it is. */
export const sentence = (reason) =>
  reason.replace(/^[a-z](?![^:]*\.\w{3}\b)/, (letter) => letter.toUpperCase()).replace(/[^.?]$/, "$&.");

export const complain = (error, seconds) => notify(sentence(error.message), { failed: true, seconds });

/** A progress bar with a Cancel button. */
export class Activity {
  constructor(onCancel) {
    [this.title, this.detail] = ["b", "small"].map((tag) => make(tag, { className: "clipped" }));
    this.meter = make("div", { role: "progressbar" }, make("i"));
    const text = make("div", {}, this.title, this.meter, this.detail);
    this.element = make(
      "div",
      { className: "activity" },
      text,
      make("button", { onclick: onCancel }, "Cancel"),
    );
    $("#activities").append(this.element);
  }

  /** `share` is from 0 to 1, or null if it is not known. */
  show(title, detail, share) {
    this.title.textContent = this.meter.ariaLabel = title;
    this.detail.textContent = detail;
    this.meter.className = share === null ? "meter unknown" : "meter";
    this.meter.ariaValueNow = share === null ? null : Math.round(100 * share);
    this.meter.firstChild.style.width = `${Math.max(100 * (share ?? 1), 3)}%`;
  }

  end() {
    this.element.remove();
  }
}
