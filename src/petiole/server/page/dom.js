// Building elements. Strings always become text nodes, so no user's text is ever parsed as markup.

export const $ = (selector) => document.querySelector(selector);
export const $$ = (selector) => [...document.querySelectorAll(selector)];

/** An element such as "p" or "p.note". Its content may start with properties, as in `{ onclick, ariaLabel }`. */
export function make(name, ...content) {
  const [tag, className] = name.split(".");
  const properties = content[0]?.constructor === Object ? content.shift() : {};
  const element = Object.assign(document.createElement(tag), className && { className }, properties);
  element.append(...content.flat().filter(Boolean));
  return element;
}

export function icon(name) {
  const [svg, use] = ["svg", "use"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  use.setAttribute("href", `/page/icons.svg#${name}`);
  svg.append(use);
  return svg;
}

export const iconButton = (name, title, onclick) =>
  make("button.icon", { type: "button", title, ariaLabel: title, onclick }, icon(name));

export function swatch(colour) {
  const dot = make("i.swatch");
  dot.style.background = colour;
  return dot;
}

const shown = new WeakMap();

/** Fill an element anew, unless it shows this `content` already: a click on it must not fall between two. */
export function refill(element, content, build) {
  const key = JSON.stringify(content);
  if (shown.get(element) !== key) element.replaceChildren(...build(content));
  shown.set(element, key);
}

/** Give a menu these [value, title] pairs, and choose one if it is among them. */
export function fillMenu(menu, choices, chosen = menu.value) {
  refill(menu, choices, () => choices.map(([value, title]) => new Option(title, value)));
  if (choices.some(([value]) => value === chosen)) menu.value = chosen;
}

export const counted = (count, one, many = `${one}s`) =>
  `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
