// Where each device's memory goes: a bar and a column for each kind of stage.

import type {records} from "accelplan";

import {type Content, html, quiet, section, swatch, table} from "./elements.js";
import {counted, distinct, gib, groupBy, type Maybe, ranges, size} from "./words.js";

type Plan = records.PlanResult;
type Books = records.Ledger | records.HostLedger;

const GROUPS = [
  ["weights", "Weights"], ["gradients", "Gradients"], ["optimizer", "Optimizer"], ["activations", "Activations"],
  ["runtime", "Runtime"], ["graphs", "CUDA graphs"], ["kv_cache", "KV cache"],
] as const;

interface Part {
  paint: string;
  name: string;
  bytes: number;
  isEstimate: boolean;
}

interface Bar {
  parts: Part[];
  needed: number;
  /** Where the memory that the job may use ends. */
  limit: number;
  length: number;
}

const isFitted = (line: records.LedgerLine) => line.basis !== "exact";
const marked = (isEstimate: boolean, text: string) => `${isEstimate ? "~" : ""}${text}`;
const sum = (parts: Part[]) => parts.reduce((total, part) => total + part.bytes, 0);

// An engine gives its cache all that is left. The plan says how much of that the tightest stage needs, and another
// stage needs the same share of its own.
function cacheNeeded({serving, memory}: Plan, stage: records.Ledger): number {
  if (!serving) return stage.kv_cache_bytes;
  const share = memory.kv_cache_bytes > 0 ? stage.kv_cache_bytes / memory.kv_cache_bytes : stage.layers / memory.layers;
  return serving.kv_needed_bytes * (Number.isFinite(share) ? share : 1);
}

function barOf(books: Books, neededCache = books.kv_cache_bytes, cacheNames = ["KV cache needed", "Spare KV cache"]): Bar {
  const hasEstimate = (group: string) => books.lines.some((line) => line.group === group && isFitted(line));
  const pool = books.kv_cache_bytes, isPooled = neededCache !== pool;
  const parts: Part[] = GROUPS.map(([group, name]) => (group === "kv_cache" && isPooled
    ? {paint: group, name: cacheNames[0], bytes: neededCache, isEstimate: false}
    : {paint: group, name, bytes: books[`${group}_bytes`], isEstimate: hasEstimate(group)}));
  const needed = sum(parts), total = books.total_bytes ?? needed;
  parts.push({paint: "spare", name: cacheNames[1], bytes: pool - neededCache, isEstimate: hasEstimate("kv_cache")});
  const limit = pool > 0 && neededCache > pool ? Math.min(books.used_bytes, total) : total;
  return {parts: parts.filter((part) => part.bytes > 0), needed, limit, length: Math.max(needed, total)};
}

// Requests that arrive at a rate use more of the cache than the plan must have to start.
const stageBar = (plan: Plan, stage: records.Ledger) =>
  barOf(stage, cacheNeeded(plan, stage), plan.traffic && "rate" in plan.options ? ["KV cache needed to start", "KV cache for the load"] : undefined);

/** What the tightest device needs, with no spare cache. */
export const neededBytes = (plan: Plan) => stageBar(plan, plan.memory).needed;

const partText = (part: Part) => marked(part.isEstimate, size(part.bytes));

function barRow(name: Content, bar: Bar, scale: number, books: Books, total: Maybe<string>): HTMLElement {
  const share = (bytes: number) => `${(100 * bytes) / bar.length}%`, isOver = bar.needed > bar.limit;
  return html("div", {class: "bar-row"},
    html("p", {}, html("span", {}, name), html("span", {class: isOver && "no"},
      "needs ", html("b", {}, marked(books.lines.some(isFitted), gib(bar.needed))), total && ` of ${total}`, " GiB")),
    total && html("div", {
      class: "bar", style: `width: ${(100 * bar.length) / scale}%`, role: "img",
      "aria-label": bar.parts.map((part) => `${part.name} ${partText(part)}`).join(", "),
    },
    bar.parts.map((part) => html("span", {class: part.paint, style: `width: ${share(part.bytes)}`, title: `${part.name}: ${partText(part)}`})),
    isOver && html("div", {class: "over", style: `left: ${share(bar.limit)}`, title: "More than there is room for"})));
}

const key = (bar: Bar) => html("p", {class: "key"},
  bar.parts.map((part) => html("span", {}, swatch(part.paint), `${part.name} `, html("b", {}, partText(part)))),
  bar.needed > bar.limit && html("span", {}, swatch("excess"), "No room for this"));

function linesTable(columns: {name: string; stage: records.Ledger; total: string}[]): HTMLElement {
  const lines = groupBy(columns.flatMap(({stage}) => stage.lines), (line) => line.group);
  const rows: Content[][] = GROUPS.flatMap(([group]) => distinct((lines.get(group) ?? []).map((line) => line.name)).map((name) => [
    [swatch(group), name],
    ...columns.map(({stage}) => stage.lines.find((line) => line.name === name))
      .map((line) => (line ? marked(isFitted(line), gib(line.bytes)) : "–")),
  ]));
  rows.push(["In all", ...columns.map(({stage}) => marked(stage.lines.some(isFitted), gib(stage.used_bytes)))]);
  rows.push(["Usable on the device", ...columns.map(({total}) => total)]);
  return table("The ledger", ["GiB", ...columns.map(({name}) => name)], rows);
}

export function ledgerSection(plan: Plan, isUnfolded: boolean): HTMLElement {
  const tightest = JSON.stringify(plan.memory), alone = plan.stages.length === 1;
  const kinds = [...groupBy(plan.stages.keys(), (index) => JSON.stringify(plan.stages[index]))].map(([text, indices]) => {
    const stage = plan.stages[indices[0]];
    return {
      stage, bar: stageBar(plan, stage), isTightest: text === tightest,
      name: alone ? "Each device" : `Stage${indices.length > 1 ? "s" : ""} ${ranges(indices)}`,
      total: marked(stage.total_is_estimate, gib(stage.total_bytes)),
    };
  });
  const scale = Math.max(...kinds.map(({bar}) => bar.length)), host = plan.host && barOf(plan.host);
  return section({part: "ledger", title: "Memory"},
    kinds.map(({stage, name, bar, total, isTightest}) => barRow(
      [name, !alone && html("span", {class: "quiet"}, ` · ${counted(stage.layers, "layer")}`, isTightest && kinds.length > 1 && ", least room")],
      bar, scale, stage, total)),
    kinds.length > 0 && key((kinds.find(({isTightest}) => isTightest) ?? kinds[0]).bar),
    plan.host && host && [barRow("The host", host, host.length, plan.host, plan.host.total_bytes == null ? null : gib(plan.host.total_bytes)), key(host)],
    html("details", {open: isUnfolded}, html("summary", {}, "Every line"), linesTable(kinds),
      quiet(`Lines marked ~ are estimates, fitted on ${plan.engine.fitted_on}, and together may be off by ${size(plan.error_bytes)}.`)));
}
