// Building elements. Text only ever enters the page as a text node, so a name is never markup.

/** What is false, null or empty is left out, so that a part can follow its condition and `&&`. */
export type Content = Node | string | number | false | null | undefined | Content[];
type Attributes = Record<string, string | number | boolean | null | undefined | ((event: Event) => void)>;

export function nodes(content: Content): (Node | string)[] {
  if (Array.isArray(content)) return content.flatMap(nodes);
  return typeof content === "number" ? [String(content)] : content ? [content] : [];
}

export const present = <T>(items: (T | false | null | undefined)[]) => items.filter((item): item is T => item !== false && item != null);

// A function listens for the event that its attribute names.
function fill<E extends HTMLElement | SVGElement>(element: E, attributes: Attributes, content: Content): E {
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || value === false) continue;
    if (typeof value === "function") element.addEventListener(name, value);
    // As an attribute, the calculator's content security policy would refuse it.
    else if (name === "style") element.style.cssText = String(value);
    else element.setAttribute(name, String(value));
  }
  for (const node of nodes(content)) element.append(node);
  return element;
}

export const html = <K extends keyof HTMLElementTagNameMap>(tag: K, attributes: Attributes = {}, ...content: Content[]) =>
  fill(document.createElement(tag), attributes, content);
export const svg = <K extends keyof SVGElementTagNameMap>(tag: K, attributes: Attributes = {}, ...content: Content[]) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, content);

export function replace(parent: Element, ...content: Content[]): void {
  parent.replaceChildren(...nodes(content));
}

/** An element that the page's own HTML has. */
export function required(selector: string): HTMLElement {
  const element = document.querySelector<HTMLElement>(selector);
  if (!element) throw new Error(`the page has no ${selector}`);
  return element;
}

export const quiet = (...text: Content[]) => html("p", {class: "quiet"}, text);
export const swatch = (paint: string) => html("i", {class: `swatch ${paint}`});
export const bullets = (items: Content[]) => items.length > 0 && html("ul", {}, items.map((item) => html("li", {}, item)));
export const button = (label: Content, click: () => void, attributes: Attributes = {}) =>
  html("button", {type: "button", click, ...attributes}, label);

const ICONS = {
  yes: "M5 12.5l4.5 4.5L19 7.5", tight: "M12 6v8M12 18v.01", no: "M7 7l10 10M17 7L7 17", list: "M6 7h12M6 12h12M6 17h7",
};
export type Mood = keyof typeof ICONS;

/** The card that starts an answer. */
export function verdict(mood: Mood, level: "h1" | "h2", title: Content, remark: Content, ...content: Content[]): HTMLElement {
  return html("div", {class: `verdict is-${mood}`, "data-part": "verdict"},
    svg("svg", {class: "badge", viewBox: "0 0 24 24", "aria-hidden": true}, svg("path", {d: ICONS[mood]})),
    html("div", {}, html(level, {class: "title", tabindex: -1}, title), quiet(remark)), content);
}

export function section(head: {part: string; title: string; note?: Content; half?: boolean}, ...content: Content[]): HTMLElement {
  return html("section", {"data-part": head.part, class: head.half && "half"},
    html("h2", {}, head.title), nodes(head.note).length > 0 && quiet(head.note), content);
}

export type Figure = [name: string, value: string, remark?: Content];

export function figures(list: (Figure | false | null | undefined)[]): HTMLElement {
  return html("dl", {class: "figures"}, present(list).map(([name, value, remark]) =>
    html("div", {}, html("dt", {}, name), html("dd", {}, html("b", {}, value), remark))));
}

/** It takes the focus, so that a keyboard can scroll it. */
export const scroller = (label: string, ...content: Content[]) =>
  html("div", {class: "scroll", tabindex: 0, role: "group", "aria-label": label}, content);

/** The first `textColumns` are aligned left. */
export function table(label: string, headings: Content[], rows: Content[][], textColumns = 1): HTMLElement {
  const row = (tag: "th" | "td") => (cells: Content[]) =>
    html("tr", {}, cells.map((cell, column) => html(tag, {class: column < textColumns && "text"}, cell)));
  return scroller(label, html("table", {}, html("thead", {}, row("th")(headings)), html("tbody", {}, rows.map(row("td")))));
}

/** It moves to the next line whole, if it fits on one. */
export const unbroken = (text: string) => html("span", {class: "unbroken"}, text);
export const unseen = (text: string) => html("span", {class: "unseen"}, text);

/** Where the browser refuses the clipboard, `otherwise` leaves the text ready for the user to copy. */
export function copyButton(label: string, text: () => string, otherwise: () => void, what = ""): HTMLElement {
  const shown = html("span", {"aria-live": "polite"}, label);
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(text());
      shown.textContent = "Copied";
      setTimeout(() => { shown.textContent = label; }, 1500);
    } catch {
      otherwise();
    }
  };
  return button([shown, what && unseen(` ${what}`)], () => void copy(), {class: "copy"});
}

/** Text to copy. A line breaks between words only, and not between a flag and its value. */
export function code(text: string, what = "the command"): HTMLElement {
  const block = html("pre", {}, text.split(/(--?\w[\w.-]* [^\s-]\S*|\S+)/).map((piece, i) => (i % 2 ? html("span", {}, piece) : piece)));
  return html("div", {class: "code"}, block, copyButton("Copy", () => text, () => getSelection()?.selectAllChildren(block), what));
}
