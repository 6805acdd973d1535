// Points on two axes.

import {html, svg} from "./elements.js";
import {shortNumber} from "./words.js";

/** Ticks that enclose its values, and a map from a value to a line on which equal steps are equal lengths. */
interface Scale {
  ticks: number[];
  map: (value: number) => number;
}

export interface Axis {
  title: string;
  scale: Scale;
  format: (value: number) => string;
}

export interface Point {
  x: number;
  y: number;
  tip: string;
  label?: string;
  /** The attributes of its link. */
  link?: Record<string, string | number>;
  strong?: boolean;
  current?: boolean;
}

interface Chart {
  x: Axis;
  y: Axis;
  points: Point[];
  /** The points to join. */
  line?: Point[];
  /** A y to mark. */
  limit?: number;
  /** Labels go under their points. */
  below?: boolean;
  height: number;
}

type Placed = Point & {px: number; py: number};
type Box = [left: number, top: number, right: number, bottom: number];

const LEFT = 56, TOP = 36;

export function linearScale(values: number[]): Scale {
  const most = Math.max(...values) * 1.08 || 1, unit = 10 ** Math.floor(Math.log10(most / 5));
  const step = unit * ([1, 2, 5].find((multiple) => most / (multiple * unit) <= 7) ?? 10);
  return {ticks: Array.from({length: Math.ceil(most / step) + 1}, (_, i) => i * step), map: (value) => value};
}

/** Its ticks are those of `candidates`, in rising order, that it takes to enclose the values. */
export function logScaleAmong(values: number[], candidates: number[]): Scale {
  const least = Math.min(...values), most = Math.max(...values);
  const first = candidates.findLastIndex((tick) => tick <= least), last = candidates.findIndex((tick) => tick >= most);
  const ticks = [...(first < 0 ? [least] : []), ...candidates.slice(Math.max(first, 0), last < 0 ? undefined : Math.max(last, first + 1) + 1)];
  return {ticks: last < 0 ? [...ticks, most] : ticks, map: Math.log};
}

export function logScale(values: number[], base = 10, multiples = [1, 2, 5]): Scale {
  const least = Math.min(...values), most = Math.max(...values);
  const power = (value: number) => Math.floor(Math.log(value) / Math.log(base));
  const steps = most / least > 1000 ? [1] : multiples, candidates = [];
  for (let p = power(least) - 1; p <= power(most) + 2; ++p) candidates.push(...steps.map((step) => step * base ** p));
  return logScaleAmong(values, candidates);
}

const ruler = document.createElement("canvas").getContext("2d");

function textWidth(text: string): number {
  if (!ruler) return 8 * text.length;
  ruler.font = "12px system-ui, sans-serif";
  return ruler.measureText(text).width;
}

// Puts each label in the first place beside its point that is inside the plot and clear of other labels and dots.
function placeLabels(points: Placed[], width: number, below: boolean) {
  const sides = below ? [[1, 1], [1, 2.3], [-1, -1]] : [[1, -1], [-1, 1], [1, 0], [-1, 0], [-1, -1], [1, 1]];
  const taken = points.filter((point) => point.strong).map(({px, py}): Box => [px - 5, py - 5, px + 5, py + 5]);
  const overlap = (a: Box, b: Box) => a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3];
  return points.map(({px, py, label}) => {
    if (!label) return null;
    const length = textWidth(label) + 4;
    const box = sides.map(([dx, dy]) => [px + (dx > 0 ? 9 : -9 - length), py - 7 + 13 * dy])
      .map(([left, top]): Box => [left, top, left + length, top + 14])
      .find((place) => place[0] > LEFT && place[1] > TOP - 12 && place[2] < width && !taken.some((other) => overlap(place, other)));
    if (!box) return null;
    taken.push(box);
    const before = box[0] < px;
    return svg("text", {class: "label", x: box[before ? 2 : 0], y: box[3] - 3, "text-anchor": before && "end"}, label);
  });
}

function drawn({x, y, points, line = [], limit, below = false, height}: Chart, width: number): SVGElement {
  const right = width - 22, bottom = height - 44;
  const position = ({ticks, map}: Scale, from: number, to: number) => (value: number) =>
    from + ((to - from) * (map(value) - map(ticks[0]))) / (map(ticks[ticks.length - 1]) - map(ticks[0]));
  const across = position(x.scale, LEFT, right), up = position(y.scale, bottom, TOP);
  const placed = points.map((point) => ({...point, px: across(point.x), py: up(point.y)}));
  const spaced = ({ticks}: Scale, room: number, each: number) => ticks.filter((_, i) => i % Math.ceil((ticks.length * each) / room) === 0);
  const layer = (point: Point) => (point.current ? 2 : point.strong ? 1 : 0);
  // A chart of links has a table beside it. Any other reads its points out.
  const hasLinks = points.some((point) => point.link);
  const label = [`${y.title} against ${x.title}`, ...(hasLinks ? [] : points.map((point) => point.tip))].join(". ");

  return svg("svg", {class: "chart", viewBox: `0 0 ${width} ${height}`, role: hasLinks ? "group" : "img", "aria-label": label},
    svg("text", {x: 0, y: 12}, y.title),
    svg("text", {x: width / 2, y: height - 4, "text-anchor": "middle"}, x.title),
    spaced(y.scale, bottom - TOP, 20).map((tick) => [
      svg("line", {class: "grid", x1: LEFT, x2: right, y1: up(tick), y2: up(tick)}),
      svg("text", {x: LEFT - 8, y: up(tick) + 4, "text-anchor": "end"}, y.format(tick))]),
    spaced(x.scale, right - LEFT, 38).map((tick) => [
      svg("line", {class: "grid", x1: across(tick), x2: across(tick), y1: TOP, y2: bottom}),
      svg("text", {x: across(tick), y: bottom + 19, "text-anchor": "middle"}, x.format(tick))]),
    limit !== undefined && [svg("line", {class: "limit", x1: LEFT, x2: right, y1: up(limit), y2: up(limit)}),
      svg("text", {x: LEFT + 6, y: up(limit) - 6}, `limit ${y.format(limit)}`)],
    svg("polyline", {points: line.map((point) => `${across(point.x)},${up(point.y)}`).join(" ")}),
    [...placed].sort((a, b) => layer(a) - layer(b)).map((point) =>
      svg(point.link ? "a" : "g", {...point.link, tabindex: point.link && -1, class: point.strong && "strong", "aria-current": point.current},
        svg("title", {}, point.tip), svg("circle", {cx: point.px, cy: point.py, r: 4.5}))),
    placeLabels(placed, width, below));
}

/** It is drawn again to the width that it gets, so that its text keeps one size. */
export function chart(given: Chart): HTMLElement {
  const holder = html("div", {style: `height: ${given.height}px`}, drawn(given, 500));
  const observer = new ResizeObserver(() => {
    if (!holder.isConnected) observer.disconnect();
    else if (holder.clientWidth > 0) holder.replaceChildren(drawn(given, Math.max(holder.clientWidth, 200)));
  });
  observer.observe(holder);
  return holder;
}

export const speedAxis = (points: Point[], title = "Tokens a second, one stream (estimated)"): Axis =>
  ({title, scale: linearScale(points.map((point) => point.x)), format: shortNumber});
