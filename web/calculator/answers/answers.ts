// Draws the replies to a question.

import type {records} from "accelplan";

import {showChoice} from "../../drawing/choices.js";
import {type Content, html, replace, verdict} from "../../drawing/elements.js";
import {planSections} from "../../drawing/plan.js";
import {recommendationSections} from "../../drawing/recommendation.js";
import {type Answer, type Fault, isFault, type Reply} from "../messages.js";
import {type Question, type Setup, toAddress, withFlags} from "../question.js";
import {checkSections, jobSections} from "./check.js";
import {comparisonSection, SETUP_NAMES} from "./comparison.js";
import {suggestionSections} from "./suggestion.js";

type Change = (index: number, edit: (setup: Setup) => Setup) => void;

const planOf = (answer: Answer) => JSON.parse(answer.json) as records.PlanResult;

const faultCard = ({field, message, isPrompt}: Fault) =>
  verdict(isPrompt ? "list" : "tight", "h2", field === null ? "This cannot be planned" : "No answer yet", message);

/** The last answer stays, faded, so that the page does not jump while a name is half typed. */
function drawFault(place: HTMLElement, fault: Fault): void {
  const stale = [...place.children].filter((child) => !child.classList.contains("fault")), card = faultCard(fault);
  for (const child of stale) child.setAttribute("inert", "");
  card.classList.add("fault");
  replace(place, card, stale.filter((child, index) => index > 0 || !child.classList.contains("verdict")));
}

/** The list's sections, and those of each choice in it. */
function listOf(question: Question, answer: Answer, change: Change): [Content, (() => Content)[]] {
  const view = {level: "h2", href: (choice: number) => toAddress({...question, choice})} as const;
  const plans = (choices: {plan: records.PlanResult}[]) =>
    choices.map(({plan}, index) => () => planSections(plan, {layouts: answer.layouts[index], level: "h2"}));
  if (question.kind.command === "check") {
    const result = JSON.parse(answer.json) as records.CheckResult;
    return [checkSections(result, answer.failures, view),
      result.jobs.map((job, index) => () => jobSections(job, answer.layouts[index], (edit) => { change(0, edit); }))];
  }
  if (question.kind.command === "suggest") {
    const result = JSON.parse(answer.json) as records.SuggestResult;
    return [suggestionSections(result, view), plans(result.choices)];
  }
  const result = JSON.parse(answer.json) as records.RecommendResult;
  return [recommendationSections(result, view), plans(result.choices)];
}

/** Gives the function that shows another choice, where the answer is a list. */
export function drawReplies(place: HTMLElement, question: Question, replies: Reply[], change: Change): ((choice: number) => void) | null {
  const [first] = replies;
  if (replies.length === 1 && isFault(first)) {
    drawFault(place, first);
    return null;
  }
  if (question.kind.command !== "plan" && !isFault(first)) {
    const [sections, choices] = listOf(question, first, change);
    const choose = (wanted: number) => {
      const index = wanted in choices ? wanted : 0;
      showChoice(place, index, choices.at(index)?.());
    };
    replace(place, sections);
    choose(question.choice);
    return choose;
  }
  const sheets = replies.map((reply, index) => (isFault(reply) ? faultCard(reply) : planSections(planOf(reply), {
    layouts: reply.layouts[0], level: "h2", apply: (flags) => { change(index, (setup) => withFlags(setup, flags)); },
  })));
  const answers = replies.flatMap((reply) => (isFault(reply) ? [] : [reply]));
  replace(place, replies.length === 1 ? sheets : [
    answers.length === 2 && comparisonSection(answers.map(planOf)),
    sheets.map((sheet, index) => html("div", {class: "sheet half"}, html("h2", {class: "setup-name"}, `Set-up ${SETUP_NAMES[index]}`), sheet)),
  ]);
  return null;
}
