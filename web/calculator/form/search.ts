// A text box that offers matches as you type: ARIA's combobox with a list.

import {html, replace} from "../../drawing/elements.js";

export interface Offer {
  value: string;
  detail: string;
  /** More that a search may match. */
  keywords?: string;
  /** In place of the value. */
  label?: string;
}

const MOST_OFFERS = 60;
const plain = (text: string) => text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "");

/** Those that have every word typed, whatever its case and punctuation. The nearest names come first. */
export function matching(offers: Offer[], text: string): Offer[] {
  const words = text.split(/\s+/).map(plain).filter(Boolean), whole = plain(text);
  const distance = ({value}: Offer) => [plain(value) === whole, plain(value).startsWith(whole), plain(value).includes(whole), true].indexOf(true);
  if (words.length === 0) return offers;
  return offers.filter(({value, keywords = ""}) => words.every((word) => `${plain(value)} ${plain(keywords)}`.includes(word)))
    .sort((a, b) => distance(a) - distance(b));
}

/** Wraps the input. `offersFor("")` gives what shows before anything is typed. */
export function search(input: HTMLInputElement, label: string, offersFor: (text: string) => Offer[], pick: (offer: Offer) => void): HTMLElement {
  const list = html("ul", {id: `${input.id}-offers`, role: "listbox", "aria-label": label, hidden: true});
  let offers: Offer[] = [], active = -1, isTyped = false;

  const activate = (index: number) => {
    active = index;
    [...list.children].forEach((item, place) => { item.setAttribute("aria-selected", String(place === index)); });
    const item = list.children.item(index);
    item?.scrollIntoView({block: "nearest", behavior: "instant"});
    if (item) input.setAttribute("aria-activedescendant", item.id);
    else input.removeAttribute("aria-activedescendant");
  };
  const show = (shown: Offer[]) => {
    offers = shown;
    replace(list, offers.map((offer, index) =>
      html("li", {id: `${list.id}-${index}`, role: "option", click: () => { choose(offer); }}, html("span", {}, offer.label ?? offer.value), " ", html("small", {}, offer.detail))));
    list.hidden = offers.length === 0;
    list.scrollTop = 0;
    input.setAttribute("aria-expanded", String(!list.hidden));
    activate(-1);
  };
  const choose = (offer: Offer) => {
    input.value = offer.value;
    show([]);
    pick(offer);
  };
  const open = (typed: boolean) => {
    isTyped = typed && input.value.trim() !== "";
    show(isTyped ? offersFor(input.value.trim()).slice(0, MOST_OFFERS) : offersFor(""));
  };

  for (const [name, value] of Object.entries({role: "combobox", "aria-autocomplete": "list", "aria-expanded": "false", "aria-controls": list.id})) {
    input.setAttribute(name, value);
  }
  input.addEventListener("input", () => { open(true); });
  input.addEventListener("focus", () => { input.select(); });
  input.addEventListener("click", () => { if (offers.length === 0) open(false); });
  input.addEventListener("blur", () => { show([]); });
  // The input keeps the focus, or the list would close before the click.
  list.addEventListener("mousedown", (event) => { event.preventDefault(); });
  input.addEventListener("keydown", (event) => {
    const isDown = event.key === "ArrowDown";
    if (event.isComposing) return;
    if (isDown || event.key === "ArrowUp") {
      if (offers.length === 0) open(false);
      if (offers.length > 0) activate(isDown ? (active + 1) % offers.length : (active <= 0 ? offers.length : active) - 1);
    } else if (event.key === "Enter" && offers.length > 0 && (active >= 0 || isTyped)) {
      choose(offers[Math.max(active, 0)]);
    } else if (event.key === "Escape" || event.key === "Enter") {
      show([]);
    } else {
      return;
    }
    event.preventDefault();
  });
  return html("div", {class: "search"}, input, list);
}
