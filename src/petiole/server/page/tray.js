// Notices and progress bars, which float over the 3D view.

import { $, iconButton, make } from "./dom.js";

/** Take away the notice about something, as when it has since gone well. */
export function dismiss(key) {
  for (const notice of [...$("#notices").children]) if (notice.dataset.key === key) notice.remove();
}

/**
 * Show a message, in place of any with the same `key`. It goes after so many seconds, or when it is dismissed.
 * It may have a list of `items`, and an `action`: a button's title and what that does.
 */
export function notify(
  text,
  { key = text, failed = false, seconds = failed ? null : 8, items = [], action } = {},
) {
  const list = make(
    "ul.note",
    items.map((item) => make("li", item)),
  );
  const notice = make(
    "div",
    { className: failed ? "notice failed" : "notice" },
    make("div", make("p", text), list),
    action && make("button", { onclick: () => (notice.remove(), action[1]()) }, action[0]),
    iconButton("close", "Dismiss", () => notice.remove()),
  );
  dismiss((notice.dataset.key = key));
  $("#notices").append(notice);
  if (seconds) setTimeout(() => notice.remove(), 1000 * seconds);
}

/** A reason from the server as a sentence. One that starts with a file's name is left as it is. */
export const sentence = (reason) =>
  reason.replace(/^[a-z](?![^:]*\.\w{3}\b)/, (letter) => letter.toUpperCase()).replace(/[^.?]$/, "$&.");

export const complain = (error, key = error.key ?? "request") =>
  notify(sentence(error.message), { failed: true, key });

/** A progress bar with a Cancel button. */
export class Activity {
  constructor(onCancel) {
    [this.title, this.detail] = ["b", "small"].map((tag) => make(tag, { className: "clipped" }));
    this.meter = make("div", { role: "progressbar" }, make("i"));
    const text = make("div", this.title, this.meter, this.detail);
    this.element = make("div.activity", text, make("button", { onclick: onCancel }, "Cancel"));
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
