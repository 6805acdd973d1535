// What every field of the form has: a label, a control, and a place for its error.

import {button, type Content, html, replace, unseen} from "../../drawing/elements.js";
import type {Kind} from "../kinds.js";
import type {Fault, Lists} from "../messages.js";
import type {Setup} from "../question.js";

/** How a field reads and changes the set-up that is being edited. */
export interface Editor {
  kind: Kind;
  setup: () => Setup;
  lists: () => Lists;
  /** The control shows the change already. */
  typed: (field: string, change: Partial<Setup>) => void;
  /** The form is drawn again, with the focus in this field. */
  changed: (field: string, change: Partial<Setup>) => void;
}

export const controlId = (field: string) => `field-${field}`;

/** The attributes that tie a control to its field, and keep a phone from correcting a name. */
export const control = (field: string) => ({
  id: controlId(field), "aria-describedby": `problem-${field} hint-${field}`, autocomplete: "off", autocapitalize: "off", spellcheck: "false",
});

export function withValue<E extends HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement>(element: E, value: string, changed: (value: string) => void): E {
  element.value = value;
  element.addEventListener("input", () => { changed(element.value); });
  return element;
}

export function field(name: string, head: {label: string; aside?: Content; hint?: Content; isHintUnseen?: boolean}, ...content: Content[]): HTMLElement {
  return html("div", {class: "field", "data-field": name},
    html("div", {class: "field-head"}, html("label", {for: controlId(name)}, head.label), head.aside), content,
    html("p", {id: `problem-${name}`, class: "problem"}), html("div", {class: "mend"}),
    html("p", {id: `hint-${name}`, class: head.isHintUnseen ? "unseen" : "hint"}, head.hint));
}

export function fileChooser(label: string, what: string, chosen: (files: File[]) => void): Content {
  const input = html("input", {type: "file", multiple: true, hidden: true, "data-for": what});
  input.addEventListener("change", () => { if (input.files?.length) chosen([...input.files]); });
  return [button([label, unseen(` for the ${what}`)], () => { input.click(); }, {class: "plain"}), input];
}

export function chosenFiles(name: string, files: File[], remove: () => void): HTMLElement {
  const text = files.length > 1 ? `${files[0].name} and ${files.length - 1} more` : files[0].name;
  return html("div", {class: "chosen-files"}, html("input", {...control(name), readonly: true, value: text}), button("Remove", remove));
}

/** Shows the fault beside its field, and clears any other. `mend` is something that the user can do about it. */
export function showFault(form: HTMLElement, fault: Fault | null, mend: HTMLElement | null): void {
  for (const each of form.querySelectorAll<HTMLElement>(".field")) {
    const own = fault?.field === each.dataset.field ? fault : null;
    const problem = each.querySelector(".problem"), place = each.querySelector(".mend");
    if (problem) replace(problem, own?.message);
    // Putting it in again would take the focus from it.
    if (place && place.firstChild !== (own && mend)) replace(place, own && mend);
    each.classList.toggle("is-wrong", own !== null && !own.isPrompt);
    document.getElementById(controlId(each.dataset.field ?? ""))?.setAttribute("aria-invalid", String(own !== null && !own.isPrompt));
  }
}
