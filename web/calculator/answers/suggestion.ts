// What can I run: the models side by side.

import type {records} from "accelplan";

import {choiceLink, type ChoiceView, chosenPlace} from "../../drawing/choices.js";
import {type Content, html, section, table, unbroken, verdict} from "../../drawing/elements.js";
import {hardwareSummary} from "../../drawing/plan.js";
import {counted, gib, number, roughRate, shortNumber} from "../../drawing/words.js";

export function suggestionSections({choices, context, min_tokens_per_s, assumed_host_bytes}: records.SuggestResult, view: ChoiceView): Content {
  const terms = `At a context of ${number(context)} and ${min_tokens_per_s} tokens a second or more.`, first = choices.at(0)?.plan;
  if (!first) return verdict("no", view.level, html("span", {class: "no"}, "No listed model runs here"), `${terms} Try a shorter context, or a lower speed.`);
  const hardware = first.hardware_device_count > 1 ? `these ${number(first.hardware_device_count)} devices` : hardwareSummary(first);
  return [
    verdict("yes", view.level, [html("span", {class: "yes"}, counted(choices.length, "model")), ` ${choices.length > 1 ? "run" : "runs"} on `, unbroken(hardware)],
      [terms, assumed_host_bytes != null && ` The host is taken to have ${number(assumed_host_bytes / 2 ** 30)} GiB.`]),
    section({part: "choices", title: "Models", note: "The most parameters come first, which is no ranking of quality. Choose one for its plan."},
      table("Models", ["Model", "Weights", "Engine", "Tok/s", "Size", "Longest context", "On the host, GiB"], choices.map(({model, quant, plan}, index) => [
        html("a", choiceLink(view, index), model), quant, [plan.engine.title, plan.hardware_device_count > 1 && ` on ${counted(plan.ranks.length, "GPU")}`],
        roughRate(plan.speed?.decode_tokens_per_s), shortNumber(plan.model.parameters),
        number(plan.serving?.max_context ?? 0), plan.offload?.host_weight_bytes ? gib(plan.offload.host_weight_bytes) : "–",
      ]), 3)),
    chosenPlace(),
  ];
}
