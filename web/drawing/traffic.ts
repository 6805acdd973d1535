// Speeds, and how they change with load.

import type {records} from "accelplan";

import {chart, linearScale, logScaleAmong, type Point} from "./chart.js";
import {type Figure, html, section} from "./elements.js";
import {duration, type Maybe, meshSummary, number, roughRate, shortNumber} from "./words.js";

// Round times, in seconds.
const TIMES = [
  ...[0.0001, 0.001, 0.01, 0.1, 1].flatMap((unit) => [unit, 2 * unit, 5 * unit]),
  10, 20, 60, 120, 300, 600, 1200, 3600, 7200, 18000, 36000, 86400,
];
const timeTick = (seconds: number) => duration(seconds).replace(".0 ", " ").replace("hours", "h");

const rangeWords = (value: number, error: Maybe<number>) =>
  (error == null ? "unchecked on such hardware" : `likely ${roughRate(value / (1 + error)).slice(1)} to ${roughRate(value * (1 + error)).slice(1)}`);

export const streamFigures = (speed: Maybe<records.Speed>): (Figure | false)[] => [
  speed?.decode_tokens_per_s != null && ["One stream", `${roughRate(speed.decode_tokens_per_s)} tok/s`, rangeWords(speed.decode_tokens_per_s, speed.error)],
  speed?.first_token_s != null && ["First token", `~${duration(speed.first_token_s)}`, speed.prompt_tokens && `prompt of ${number(speed.prompt_tokens)}`],
];

export const trafficFigures = ({prefill, disaggregation}: records.PlanResult, traffic: records.Traffic): (Figure | false)[] => [
  ["Output", `${roughRate(traffic.output_tokens_per_s)} tok/s`, rangeWords(traffic.output_tokens_per_s, traffic.error)],
  ["First token", `~${duration(traffic.ttft_s)}`, `then ~${duration(traffic.tpot_s)} a token`],
  ["Requests a second", `~${shortNumber(traffic.requests_per_s)}`, `of at most ~${shortNumber(traffic.max_requests_per_s)}`],
  prefill != null && ["Prefill group", meshSummary(prefill.parallel), disaggregation?.is_better ? "the split saves devices" : "one group is no worse"],
];

function loadChart(traffic: records.Traffic, key: "ttft_s" | "tpot_s", title: string, limitText?: string) {
  const point = (load: records.LoadPoint): Point => ({
    x: load.output_tokens_per_s, y: load[key], strong: true, current: load === traffic, label: load === traffic ? "this plan" : undefined,
    tip: `${shortNumber(load.requests_per_s)} requests/s: ${duration(load[key])}`,
  });
  const points = [...traffic.curve, traffic].map(point).filter(({y}) => y > 0).sort((a, b) => a.x - b.x);
  // A plan writes its limits in seconds.
  const limit = limitText === undefined ? undefined : parseFloat(limitText);
  return points.length > 0 && chart({
    x: {title: "Output tokens a second, in all (estimated)", scale: linearScale(points.map((p) => p.x)), format: shortNumber},
    y: {title, scale: logScaleAmong([...points.map((p) => p.y), limit ?? points[0].y], TIMES), format: timeTick},
    points, line: points, limit, height: 290,
  });
}

export function loadSection({traffic, options}: records.PlanResult): HTMLElement | null {
  if (!traffic?.curve.length) return null;
  return section({part: "load", title: "Throughput against latency", note: "As load grows on this mesh. The ring is the load planned."},
    html("div", {class: "pair"},
      loadChart(traffic, "ttft_s", "Time to the first token", options.ttft),
      loadChart(traffic, "tpot_s", "Time per output token", options.tpot)));
}
