// Building elements. Strings always become text nodes, so no user's text is ever parsed as markup.

const byId = (id) => document.getElementById(id);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter((child) => child != null));
  return element;
}

const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const swatch = (colour) => html("i", { class: "swatch", style: `background: rgb(${colour})` });

/** A drop-down list of [value, title] pairs. */
function menu(label, choices, chosen, onChange) {
  const options = choices.map(([value, title]) => new Option(title, value, false, value === chosen));
  return html("select", { "aria-label": label, onchange: (event) => onChange(event.target.value) }, options);
}

/** Report the value of each button that is clicked in a group, and press it if it can stay pressed. */
function onSwitch(group, onChange) {
  group.addEventListener("click", ({ target }) => {
    if (!target.value) return;
    for (const button of group.querySelectorAll("[aria-pressed]")) {
      button.setAttribute("aria-pressed", button === target);
    }
    onChange(target.value);
  });
}
