// One plan, from its verdict down.

import type {records} from "accelplan";

import {chart, linearScale, logScale, type Point, speedAxis} from "./chart.js";
import {bullets, button, code, type Content, type Figure, figures, html, type Mood, present, quiet, scroller, section, table, unbroken, unseen, verdict} from "./elements.js";
import {ledgerSection} from "./ledger.js";
import {deviceCount, type Layouts, meshSection} from "./mesh.js";
import {loadSection, streamFigures, trafficFigures} from "./traffic.js";
import {
  capitalized, counted, distinct, dollars, duration, type Maybe, meshSummary, number, roughDays, roughDollars, roughRate,
  sequences, shortDollars, shortNumber, size,
} from "./words.js";

type Plan = records.PlanResult;

export interface PlanView {
  layouts: Layouts;
  level: "h1" | "h2";
  /** Plans again with these flags in place of the given ones. Without it, they are shown to copy. */
  apply?: (flags: Record<string, string>) => void;
  /** Whether the ledger's lines show without a click. */
  isUnfolded?: boolean;
  hasLaunch?: boolean;
}

const MOST_COMMANDS = 64;

export function hardwareSummary(plan: Plan): string {
  const cards = distinct(plan.stages.map((stage) => stage.accelerator ?? "unknown card"));
  const card = cards.length === 1 ? cards[0] : "mixed cards", first = plan.ranks.at(0);
  if (!first) return plan.offload ? "the CPU" : card;
  if (first.slice) return `a ${first.slice} slice of ${card}`;
  const used = distinct(plan.devices).length;
  if (used < plan.hardware_device_count && plan.hardware_is_mixed) return `${used} × ${card} of ${plan.hardware_device_count} devices`;
  return used < plan.hardware_device_count ? `${used} of ${plan.hardware_device_count} ${card}` : `${used} × ${card}`;
}

export const moodOf = (plan: Plan): Mood => (plan.tight ? "tight" : plan.fits ? "yes" : "no");
export const verdictWords = (plan: Plan) => (plan.fits ? (plan.tight ? "Fits, tightly" : "Fits") : `Does not fit${plan.tight ? ", narrowly" : ""}`);

export function planFigures(plan: Plan): Figure[] {
  const {serving, training, speed, offload} = plan;
  return present<Figure>([
    offload ? ["On the GPU", `${offload.gpu_layers} of ${offload.layers}`, offload.cpu_moe > 0 ? `layers, less the experts of ${offload.cpu_moe}` : "layers"]
      : ["Mesh", meshSummary(plan.parallel), counted(plan.ranks.length, "rank")],
    serving?.max_sequences != null && ["Sequences at once", `~${number(serving.max_sequences)}`, `of ${number(serving.context)} tokens`],
    serving && ["Longest context", number(serving.max_context), "tokens"],
    ...(plan.traffic ? trafficFigures(plan, plan.traffic) : streamFigures(speed)),
    training && ["ZeRO stage", `${training.zero}`, `over ${counted(training.shard, "rank")}, recompute ${training.recompute}`],
    training && ["Global batch", number(training.global_batch), `micro-batch ${number(training.micro_batch)}, ${number(training.micro_batches)} a step`],
    speed?.step_s != null && ["A step", `~${duration(speed.step_s)}`, `${roughRate(speed.total_tokens_per_s)} tok/s`],
    training?.days != null && ["The whole run", roughDays(training.days), training.usd != null && roughDollars(training.usd)],
    plan.usd_per_hour != null && ["Price", dollars(plan.usd_per_hour), "an hour"],
  ]);
}

export function formatSummary({model, training, ...plan}: Plan): string {
  const options: Partial<Record<string, string>> = plan.options;
  return training ? `${training.method} training in ${plan.options.precision}` : options.quant ?? model.quantization ?? options.dtype ?? model.dtype;
}

export const contextOf = (plan: Plan) => number((plan.serving ?? plan.training)?.context ?? 0);

function planSummary(plan: Plan): string {
  const instances = distinct(plan.ranks.map((rank) => rank.instance)), {model, engine} = plan;
  return present([
    `${engine.title} ${engine.version}`,
    instances.length === 1 && instances[0] ? `${plan.nodes} × ${instances[0]}` : plan.nodes > 1 && counted(plan.nodes, "machine"),
    `${shortNumber(model.parameters)} parameters`, formatSummary(plan), `context ${contextOf(plan)}`,
  ]).join(" · ");
}

export function planVerdict(plan: Plan, level: PlanView["level"]): HTMLElement {
  return verdict(moodOf(plan), level,
    [html("span", {class: moodOf(plan)}, `${verdictWords(plan)}:`), " ", unbroken(plan.model.name), " on ", unbroken(hardwareSummary(plan))],
    planSummary(plan),
    plan.reasons.map((reason) => html("p", {class: "reason"},
      reason.short_bytes == null ? capitalized(reason.message) : [html("b", {}, `~${size(reason.short_bytes)} short: `), reason.message])),
    plan.tight && html("p", {class: "reason"}, "The estimated lines may be off by enough to change the verdict."),
    plan.fits && figures(planFigures(plan)));
}

function commandSection(plan: Plan): HTMLElement {
  const processes = [...(plan.prefill?.processes ?? []), ...plan.processes], several = processes.length > 1;
  const commands = processes.slice(0, MOST_COMMANDS).map((process) => [several && quiet(`On ${process.machine}`), code(process.command)]);
  return section({part: "command", title: "Launch", note: several && "Start each command on its machine."},
    several ? scroller("Commands", commands) : commands,
    processes.length > MOST_COMMANDS && quiet(`And ${number(processes.length - MOST_COMMANDS)} more, which accelplan launch writes.`));
}

function settingsSection({engine}: Plan, settings: records.FrameworkSettings): HTMLElement {
  return section({part: "settings", title: `Settings for ${engine.title}`, note: "accelplan launch starts the job with them."},
    scroller("Settings",
      settings.file_text && [quiet(settings.file_name), code(settings.file_text, "the file")],
      settings.arguments.length > 0 && [quiet("Arguments of the script"), code(settings.arguments.join(" "), "the arguments")]),
    bullets(settings.notes));
}

function remedySection({remedies}: Plan, apply: PlanView["apply"]): HTMLElement {
  const note = remedies.length > 0 ? "Each of these was planned, and fits." : "No single change makes it fit.";
  return section({part: "remedies", title: "What would fit", note}, remedies.length > 0 && html("ul", {class: "remedies"}, remedies.map((remedy) => {
    const flags = {...remedy.hardware, ...remedy.options};
    return html("li", {}, html("p", {}, remedy.message), apply
      ? button(["Apply", unseen(`: ${remedy.message}`)], () => { apply(flags); }, {class: "primary"})
      : html("code", {}, Object.entries(flags).map(([name, value]) => `--${name}=${value}`).join(" ")));
  })));
}

function capacitySection(serving: records.Serving, half: boolean): HTMLElement {
  const asked = {context: serving.context, max_concurrency: serving.max_concurrency};
  const points = [...serving.capacity.filter((row) => row.context !== asked.context), asked]
    .filter((row) => row.max_concurrency > 0).sort((a, b) => a.context - b.context).map((row) => ({
      x: row.context, y: row.max_concurrency, strong: true, current: row === asked,
      label: `~${sequences(row.max_concurrency)}`,
      tip: `${number(row.context)} tokens: ~${sequences(row.max_concurrency)} at once`,
    }));
  const note = "Full-length sequences that the KV cache holds. The ring is the context planned.";
  const tokens = (count: number) => (count >= 2 ** 20 ? `${count / 2 ** 20}M` : count >= 1024 ? `${count / 1024}k` : `${count}`);
  return section({part: "capacity", title: "Context against concurrency", note, half}, chart({
    x: {title: "Context, in tokens", scale: logScale(points.map((p) => p.x), 2, [1]), format: tokens},
    y: {title: "Sequences at once (estimated)", scale: logScale(points.map((p) => p.y)), format: shortNumber},
    points, line: points, height: 280,
  }));
}

const perMillion = (hourly: Maybe<number>, rate: Maybe<number>) => (hourly == null || !rate ? null : (1e6 * hourly) / (3600 * rate));

function priceSection(plan: Plan, serving: records.Serving, apply: PlanView["apply"]): HTMLElement | false {
  const own: records.Alternative = {...plan, purpose: "this plan", max_concurrency: serving.max_concurrency};
  const meshes = [own, ...plan.alternatives.map((other) => ({...other, purpose: `for ${other.purpose}`}))];
  const points = meshes.map((mesh): Point => ({
    x: mesh.speed?.decode_tokens_per_s ?? 0, y: perMillion(mesh.usd_per_hour, mesh.speed?.total_tokens_per_s) ?? 0,
    strong: true, current: mesh === own, label: meshSummary(mesh.parallel), tip: `${meshSummary(mesh.parallel)}, ${mesh.purpose}`,
  })).filter((point) => point.y > 0);
  const hasPrices = points.length > 0;
  const note = hasPrices && `With ${plan.options.concurrency} at once, and machines paid for whole. `;
  return (hasPrices || meshes.length > 1) && section(
    {part: "price", title: meshes.length === 1 ? "Price" : hasPrices ? "Price against speed" : "Other meshes", note: [note, "“Full” is with the cache or the batch full."]},
    points.length > 1 && chart({
      x: speedAxis(points), points, height: 250,
      y: {title: "Dollars per million output tokens (estimated)", scale: linearScale(points.map((p) => p.y)), format: shortDollars},
    }),
    table("Meshes",
      ["Mesh", "Purpose", "At once", "Stream, tok/s", "Full, tok/s", ...(hasPrices ? ["An hour", "Per Mtok", "Per Mtok, full"] : [])],
      meshes.map((mesh) => [
        apply && mesh !== own
          ? button(meshSummary(mesh.parallel), () => { apply(mesh.options); }, {class: "plain", title: "Use this mesh"}) : meshSummary(mesh.parallel),
        mesh.purpose, `~${sequences(mesh.max_concurrency ?? 0)}`, roughRate(mesh.speed?.decode_tokens_per_s), roughRate(mesh.speed?.peak_tokens_per_s),
        ...(hasPrices ? [
          dollars(mesh.usd_per_hour), roughDollars(perMillion(mesh.usd_per_hour, mesh.speed?.total_tokens_per_s)),
          roughDollars(perMillion(mesh.usd_per_hour, mesh.speed?.peak_tokens_per_s)),
        ] : []),
      ]), 2));
}

function notesSection(plan: Plan): Content {
  const notes = distinct([...plan.warnings, ...plan.model.assumptions]);
  return notes.length + plan.assumes.length > 0 && section({part: "notes", title: "Notes"},
    bullets([...notes.map(capitalized), ...(plan.assumes.length > 0 ? [`Not counted: ${plan.assumes.join(", ")}`] : [])]));
}

/** All that follows the verdict. `remedies` is what a plan that does not fit shows under its memory. */
export function planDetails(plan: Plan, {layouts, apply, isUnfolded = false, hasLaunch = true}: PlanView, remedies: Content): Content {
  const {serving, training} = plan;
  const hasCurve = serving != null && serving.capacity.filter((row) => row.max_concurrency > 0).length > 1;
  const hasMesh = deviceCount(layouts) > 1, half = hasCurve && hasMesh && layouts.size <= 2 && deviceCount(layouts) <= 8;
  return [
    ledgerSection(plan, isUnfolded), remedies,
    loadSection(plan), hasCurve && capacitySection(serving, half), hasMesh && meshSection(plan, layouts, half),
    plan.fits && serving && priceSection(plan, serving, apply),
    plan.fits && hasLaunch && (training ? settingsSection(plan, training.settings) : commandSection(plan)),
    notesSection(plan),
  ];
}

export const planSections = (plan: Plan, view: PlanView): Content =>
  [planVerdict(plan, view.level), planDetails(plan, view, !plan.fits && remedySection(plan, view.apply))];
