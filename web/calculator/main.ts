// The calculator: holds the question, and keeps the form, the answer and the address in step with it.

import {clickedChoice, goToChosen} from "../drawing/choices.js";
import {button, type Content, html, replace, required} from "../drawing/elements.js";
import {drawReplies} from "./answers/answers.js";
import {SETUP_NAMES} from "./answers/comparison.js";
import {onDrop} from "./drop.js";
import {controlId, type Editor, showFault} from "./form/fields.js";
import {HubPanel} from "./form/hub.js";
import {settingFields} from "./form/settings.js";
import {hardwareField, jobField, modelField} from "./form/subjects.js";
import {currentQuestion, noteChange, record} from "./history.js";
import {type Kind, KINDS, takesHardware, takesModel} from "./kinds.js";
import {type Fault, isFault, type Lists, type Reply} from "./messages.js";
import {askedAs, type Question, type Setup} from "./question.js";
import {drawCommands, linkButton, offerJson} from "./share.js";
import {Planner} from "./workers.js";

const form = required("#form"), answer = required("#answer"), status = required("#status");

let question = currentQuestion();
/** The set-up that the form shows. */
let editing = 0;
let replies: Reply[] = [];
let lists: Lists = {presets: [], cards: [], instances: []};
let showChoice: ((choice: number) => void) | null = null;
let wantsFocusOnAnswer = false;
/** The last question of each family, for when the user comes back to it. */
const lastOfFamily = new Map<string, Question>();
let lastPlanned = question;

const hub = new HubPanel(() => {
  document.getElementById(controlId("model"))?.focus();
  ask();
});
const planner = new Planner((loaded) => { lists = loaded; }, receive);

function ask(): void {
  answer.setAttribute("aria-busy", "true");
  drawCommands(required("#commands"), question);
  planner.ask({command: question.kind.command, setups: question.setups, downloads: hub.downloads});
}

/** With `typedField`, the form shows the change already. */
function change(next: Question, typedField?: string): void {
  question = next;
  editing = Math.min(editing, next.setups.length - 1);
  noteChange(typedField);
  if (typedField === undefined) drawForm();
  ask();
}

const withSetup = (index: number, setup: Setup): Question => ({...question, setups: question.setups.with(index, setup), choice: 0});

function focusedAfter(id: string, work: () => void): void {
  work();
  document.getElementById(id)?.focus();
}

const editor: Omit<Editor, "kind"> = {
  setup: () => question.setups[editing],
  lists: () => lists,
  typed: (field, part) => { change(withSetup(editing, {...editor.setup(), ...part}), `${editing} ${field}`); },
  changed: (field, part) => { focusedAfter(controlId(field), () => { change(withSetup(editing, {...editor.setup(), ...part})); }); },
};

// A check names its own model and hardware, so it neither takes those of the other kinds nor hands them on.
function switchTo(kind: Kind): void {
  if (kind === question.kind) return;
  lastOfFamily.set(question.kind.family, question);
  if (question.kind.command !== "check") lastPlanned = question;
  const earlier = lastOfFamily.get(kind.family), next = askedAs(kind, lastPlanned);
  const setups = earlier && askedAs(kind, earlier).setups;
  replace(answer);
  change(kind.command === "check" ? earlier ?? next
    : {...next, setups: next.setups.map((setup, index) => ({...setup, options: (setups?.at(index) ?? setup).options}))});
}

function setupSwitch(): Content {
  const {setups} = question;
  if (question.kind.command !== "plan") return null;
  if (setups.length === 1) {
    return button("Compare", () => {
      editing = 1;
      focusedAfter("setup-1", () => { change({...question, setups: [question.setups[0], question.setups[0]]}); });
    }, {id: "compare"});
  }
  return html("div", {class: "setups", role: "group", "aria-label": "The set-up to edit"},
    SETUP_NAMES.map((name, index) => button(name, () => {
      editing = index;
      focusedAfter(`setup-${index}`, drawForm);
      showReplyInForm();
    }, {id: `setup-${index}`, "aria-pressed": String(index === editing), "aria-label": `Set-up ${name}`})),
    button(`Remove ${SETUP_NAMES[editing]}`, () => {
      focusedAfter("compare", () => { change({...question, setups: question.setups.toSpliced(editing, 1)}); });
    }, {class: "plain"}));
}

function drawForm(): void {
  const {kind} = question, own = {...editor, kind};
  for (const link of document.querySelectorAll("nav button")) link.setAttribute("aria-current", String(link.id === `kind-${kind.id}`));
  replace(form,
    html("div", {class: "form-head"}, html("h2", {}, kind.question), setupSwitch()),
    kind.command === "check" && jobField(own),
    takesModel(kind) && modelField(own, (address) => { hub.fetch(address); }),
    takesHardware(kind) && hardwareField(own), settingFields(own));
}

function hubOffer({field, hubAddress}: Fault): HTMLElement | null {
  if (field === null || hubAddress === undefined) return null;
  return hub.offer(hubAddress, () => {
    (document.getElementById(controlId(field)) as HTMLInputElement).value = hubAddress;
    editor.typed(field, field === "model" ? {model: hubAddress} : {options: {...editor.setup().options, [field]: hubAddress}});
  });
}

function showReplyInForm(): void {
  const reply = replies.at(editing), fault = reply && isFault(reply) ? reply : null;
  showFault(form, fault, fault && hubOffer(fault));
  offerJson(required("#save"), reply && !isFault(reply) ? reply.json : null);
}

function receive(received: Reply[]): void {
  replies = received;
  const unfolded = [...answer.querySelectorAll("details[open] > summary")].map((summary) => summary.textContent);
  showChoice = drawReplies(answer, question, replies, (index, edit) => {
    editing = index;
    wantsFocusOnAnswer = true;
    change(withSetup(index, edit(question.setups[index])));
  });
  for (const details of answer.querySelectorAll("details")) details.open = unfolded.includes(details.querySelector("summary")?.textContent ?? "");
  showReplyInForm();
  if (!replies.some(isFault)) record(question);

  const reply = replies.at(editing), title = answer.querySelectorAll<HTMLElement>(".title").item(replies.length > 1 ? editing : 0);
  replace(status, reply && isFault(reply) ? reply.message : [...title.cloneNode(true).childNodes]);
  document.title = reply && !isFault(reply) ? `${title.textContent} · accelplan` : "accelplan";
  required("#peek button").hidden = reply === undefined || isFault(reply);
  if (wantsFocusOnAnswer) title.focus();
  wantsFocusOnAnswer = false;
  answer.setAttribute("aria-busy", "false");
}

answer.addEventListener("click", (event) => {
  const choice = clickedChoice(event);
  if (choice === undefined || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  question = {...question, choice};
  showChoice?.(choice);
  goToChosen(answer);
  if (answer.getAttribute("aria-busy") === "true") return;
  noteChange();
  record(question);
});

addEventListener("popstate", () => {
  const before = question.kind;
  question = currentQuestion();
  if (question.kind !== before) replace(answer);
  editing = Math.min(editing, question.setups.length - 1);
  drawForm();
  ask();
});

onDrop((files) => {
  const isModel = files.some(({name}) => /\.(gguf|safetensors)$|^config\.json$/i.test(name));
  if (question.kind.command === "check" && !isModel) {
    editor.changed("job", {jobFiles: files});
  } else {
    if (!takesModel(question.kind)) switchTo(KINDS[0]);
    editor.changed("model", {modelFiles: files});
  }
});

// On a phone the answer is below the form, so a bar repeats the verdict until the answer comes into view.
new IntersectionObserver(([{boundingClientRect, isIntersecting}]) => {
  required("#peek").classList.toggle("is-needed", !isIntersecting && boundingClientRect.top > 0);
}, {rootMargin: "0px 0px -120px"}).observe(answer);
required("#peek button").addEventListener("click", () => {
  answer.querySelector<HTMLElement>(".title")?.focus({preventScroll: true});
  answer.scrollIntoView();
});

required("header").append(linkButton());
replace(required("nav"), KINDS.map((kind) =>
  button([html("b", {}, kind.title), " ", html("small", {}, kind.question)], () => { switchTo(kind); }, {id: `kind-${kind.id}`})));
drawForm();
ask();
