// Two plans in one table, which stays side by side on a phone.

import type {records} from "accelplan";

import {type Content, html, section, table} from "../../drawing/elements.js";
import {neededBytes} from "../../drawing/ledger.js";
import {contextOf, formatSummary, hardwareSummary, moodOf, planFigures, verdictWords} from "../../drawing/plan.js";
import {distinct, gib} from "../../drawing/words.js";

export const SETUP_NAMES = ["A", "B"];

function rowsOf(plan: records.PlanResult): Map<string, Content> {
  return new Map<string, Content>([
    ["Verdict", html("b", {class: moodOf(plan)}, verdictWords(plan))], ["Model", plan.model.name], ["Hardware", hardwareSummary(plan)],
    ["Engine", `${plan.engine.title} ${plan.engine.version}`], ["Weights", formatSummary(plan)], ["Context", contextOf(plan)],
    ["A device needs", `~${gib(neededBytes(plan))} of ${gib(plan.memory.total_bytes)} GiB`],
    ...(plan.fits ? planFigures(plan) : []).map(([name, value]): [string, Content] => [name, value]),
  ]);
}

export function comparisonSection(plans: records.PlanResult[]): HTMLElement {
  const columns = plans.map(rowsOf), names = distinct(columns.flatMap((column) => [...column.keys()]));
  return section({part: "comparison", title: "Side by side"},
    table("Side by side", ["Set-up", ...SETUP_NAMES], names.map((name) => [name, ...columns.map((column) => column.get(name) ?? "–")]), 3));
}
