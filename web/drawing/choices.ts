// A list of choices, and below it the plan of the one that is chosen.

import {type Content, html, replace} from "./elements.js";

export interface ChoiceView {
  level: "h1" | "h2";
  /** The address at which this choice is the chosen one. */
  href: (index: number) => string;
}

export const choiceLink = (view: ChoiceView, index: number) => ({href: view.href(index), "data-choice": index});
export const chosenPlace = () => html("div", {class: "sheet chosen"});

/** The choice whose link was clicked, if any. */
export function clickedChoice(event: Event): number | undefined {
  const index = (event.target as Element).closest("[data-choice]")?.getAttribute("data-choice");
  return index == null ? undefined : Number(index);
}

export function showChoice(root: Element, index: number, plan: Content): void {
  const place = root.querySelector(".chosen");
  if (place) replace(place, plan);
  for (const link of root.querySelectorAll("table [data-choice], svg [data-choice]")) {
    const marker = link.closest("tr") ?? link;
    if (link.getAttribute("data-choice") === String(index)) marker.setAttribute("aria-current", "true");
    else marker.removeAttribute("aria-current");
  }
}

export function goToChosen(root: Element): void {
  root.querySelector<HTMLElement>(".chosen .title")?.focus({preventScroll: true});
  root.querySelector(".chosen")?.scrollIntoView();
}
