// What to rent: the choices side by side.

import type {records} from "accelplan";

import {chart, logScale, type Point, speedAxis} from "./chart.js";
import {choiceLink, type ChoiceView, chosenPlace} from "./choices.js";
import {type Content, type Figure, figures, html, present, quiet, section, table, unbroken, verdict} from "./elements.js";
import {counted, distinct, dollars, groupBy, type Maybe, meshSummary, number, roughDays, roughDollars, roughRate, shortDollars} from "./words.js";

type Choice = records.Choice;

const SKIP_REASONS = new Map(Object.entries({
  does_not_fit: "No room for the model", too_slow: "Too slow", too_many_machines: "Too many small machines",
  unknown_overheads: "The engine's overheads are not known",
}));

const choiceName = (choice: Choice) => `${choice.nodes > 1 ? `${choice.nodes} × ` : ""}${choice.plan.ranks.at(0)?.instance ?? choice.instance}`;
// Of one stream, or of a whole training job.
const streamRate = ({plan}: Choice) => (plan.training ? plan.speed?.total_tokens_per_s : plan.speed?.decode_tokens_per_s);

function bestFigures(choices: Choice[], view: ChoiceView): HTMLElement {
  const best = (title: string, measure: (choice: Choice) => Maybe<number>, show: (value: number) => string, sign = 1): Figure | false => {
    const scored = choices.map((choice, index) => ({index, value: measure(choice) ?? 0})).filter(({value}) => value > 0);
    const first = scored.sort((a, b) => sign * (a.value - b.value)).at(0);
    return first !== undefined && [title, show(first.value), [
      html("a", choiceLink(view, first.index), choiceName(choices[first.index])), html("div", {}, choices[first.index].provider),
    ]];
  };
  return figures([
    best("Cheapest an hour", (c) => c.usd_per_hour, dollars),
    best("Per million tokens", (c) => c.usd_per_million_tokens, roughDollars),
    best("Per million, when full", (c) => c.usd_per_million_tokens_at_peak, roughDollars),
    best("For the whole run", (c) => c.plan.training?.usd, roughDollars),
    best(choices[0].plan.training ? "Fastest" : "Fastest stream", streamRate, (rate) => `${roughRate(rate)} tok/s`, -1),
  ]);
}

function frontierSection(choices: Choice[], view: ChoiceView): HTMLElement | null {
  const points = choices.map((choice, index): Point & {name: string} => ({
    x: streamRate(choice) ?? 0, y: choice.usd_per_hour ?? 0, link: choiceLink(view, index), name: choiceName(choice),
    tip: `${choiceName(choice)}: ${dollars(choice.usd_per_hour)} an hour, ${roughRate(streamRate(choice))} tok/s`,
  })).filter((point) => point.x > 0 && point.y > 0).sort((a, b) => a.y - b.y || b.x - a.x);
  if (points.length === 0) return null;
  const line: Point[] = [];
  for (const point of points) {
    if (point.x > (line.at(-1)?.x ?? 0)) line.push(Object.assign(point, {strong: true, label: point.name}));
  }
  const missing = choices.length - points.length;
  const note = ["Nothing cheaper is as fast as a choice on the line. Click a point for its plan.",
    missing > 0 && ` Not drawn: ${counted(missing, "choice")} with no price or no speed.`];
  return section({part: "frontier", title: "Price against speed", note}, chart({
    x: choices[0].plan.training ? speedAxis(points, "Tokens a second, in all (estimated)") : speedAxis(points),
    y: {title: "Dollars an hour", scale: logScale(points.map((p) => p.y)), format: shortDollars},
    points, line, below: true, height: 360,
  }));
}

function choiceSection(choices: Choice[], view: ChoiceView): HTMLElement {
  const {training, options} = choices[0].plan, hasLength = "tokens" in options;
  const sources = distinct(choices.filter((choice) => choice.usd_per_hour != null).map((choice) =>
    `${choice.provider ?? "your own"} ${choice.price_region ?? "in an unknown region"} on ${choice.price_date ?? "an unknown date"}`));
  const note = ["Cheapest first, each at the fewest machines that fit with room.", !training && " The speed is one stream's.",
    options.goal === "devices" && " Each mesh takes the fewest devices; the goal “latency” can be faster at the same price."];
  const columns = present<[string, (choice: Choice, index: number) => Content]>([
    ["Instance", (c, index) => html("a", choiceLink(view, index), choiceName(c))],
    ["Provider", (c) => c.provider ?? "–"],
    ["Card", (c) => c.plan.memory.accelerator],
    ["Mesh", (c) => [(c.replicas ?? 1) > 1 && [c.replicas, " × "], meshSummary(c.plan.parallel), "quant" in c.plan.options && `, ${c.plan.options.quant}`]],
    ["Tok/s", (c) => roughRate(streamRate(c))],
    ["An hour", (c) => dollars(c.usd_per_hour)],
    ["Per Mtok", (c) => roughDollars(c.usd_per_million_tokens)],
    !training && ["When full", (c) => roughDollars(c.usd_per_million_tokens_at_peak)],
    hasLength && ["Time", (c) => roughDays(c.plan.training?.days)],
    hasLength && ["In all", (c) => roughDollars(c.plan.training?.usd)],
  ]);
  return section({part: "choices", title: counted(choices.length, "choice"), note},
    table("Choices", columns.map(([heading]) => heading), choices.map((choice, index) => columns.map(([, cell]) => cell(choice, index))), 4),
    sources.length > 0 && html("details", {}, html("summary", {}, "Where the prices are from"), quiet(`${sources.join("; ")}.`)));
}

function skippedSection(skipped: records.SkippedChoice[]): Content {
  return skipped.length > 0 && section({part: "skipped", title: "Passed over"},
    [...groupBy(skipped, (row) => row.reason)].map(([reason, rows]) => html("details", {},
      html("summary", {}, `${SKIP_REASONS.get(reason) ?? reason}: ${rows.length}`), quiet(rows.map((row) => row.instance).join(", ")))));
}

export function recommendationSections({model, context, choices, skipped}: records.RecommendResult, view: ChoiceView): Content {
  const plan = choices.at(0)?.plan;
  if (!plan) {
    return [
      verdict("no", view.level, [html("span", {class: "no"}, "Nothing fits:"), ` ${model.name}`], `Context ${number(context)}. Try a shorter one, or looser filters.`),
      skippedSection(skipped),
    ];
  }
  const work = plan.training ? `${plan.training.method} training` : `${plan.options.concurrency} at once`;
  return [
    verdict("list", view.level, ["Where to run ", unbroken(model.name)], `${plan.engine.title} ${plan.engine.version} · context ${number(context)} · ${work}`, bestFigures(choices, view)),
    frontierSection(choices, view), choiceSection(choices, view), chosenPlace(), skippedSection(skipped),
  ];
}
