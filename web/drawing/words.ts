// Figures as people write them. "~" marks an estimate.

import type {records} from "accelplan";

export type Maybe<T> = T | null | undefined;

const formats = new Map<number, Intl.NumberFormat>();
const compact = new Intl.NumberFormat("en-US", {notation: "compact", maximumSignificantDigits: 3});
const significant = new Intl.NumberFormat("en-US", {maximumSignificantDigits: 3});

// toLocaleString() would make a formatter for each cell of a long table.
export function number(value: number, digits = 0): string {
  const format = formats.get(digits) ?? new Intl.NumberFormat("en-US", {minimumFractionDigits: digits, maximumFractionDigits: digits});
  formats.set(digits, format);
  return format.format(value);
}

export const shortNumber = (value: number) => compact.format(value);
export const counted = (count: number, noun: string) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const capitalized = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

export const gib = (bytes: number) => number(bytes / 2 ** 30, 2);
export const size = (bytes: number) => (bytes > 0 && bytes < 100 * 2 ** 20 ? `${significant.format(bytes / 2 ** 20)} MiB` : `${gib(bytes)} GiB`);

export const dollars = (price: Maybe<number>) => (price == null ? "unknown" : `$${number(price, 2)}`);
export const roughDollars = (price: Maybe<number>) =>
  (price == null ? "unknown" : `~$${number(price, price < 0.01 ? 4 : price < 10 ? 2 : 0)}`);
export const shortDollars = (price: number) => `$${price > 0 && price < 10 && price % 1 !== 0 ? number(price, price < 0.01 ? 3 : 2) : shortNumber(price)}`;
export const roughRate = (rate: Maybe<number>) => (rate == null ? "unknown" : `~${number(rate, rate < 1 ? 2 : rate < 10 ? 1 : 0)}`);
// Rounded down, so that 0.96 of a sequence never reads as one.
export const sequences = (count: number) => (count < 100 ? number(Math.floor(count * 10) / 10, 1) : number(Math.floor(count)));

const DAY = 86400;

export function duration(seconds: number): string {
  if (seconds < 0.9995) return `${significant.format(1000 * seconds)} ms`;
  if (seconds < 120) return `${significant.format(seconds)} s`;
  if (seconds < 3600) return `${number(seconds / 60, seconds < 600 ? 1 : 0)} min`;
  if (seconds < 2 * DAY) return `${number(seconds / 3600, 1)} hours`;
  return seconds < 730 * DAY ? `${number(seconds / DAY, seconds < 100 * DAY ? 1 : 0)} days` : `${number(seconds / (365.25 * DAY), 1)} years`;
}

export const roughDays = (days: Maybe<number>) => (days == null ? "unknown" : `~${duration(days * DAY)}`);

export function meshSummary(parallel: records.Parallel): string {
  const axes = (["tp", "cp", "pp", "dp"] as const).filter((axis) => axis === "tp" || parallel[axis] > 1);
  return axes.map((axis) => `${axis} ${parallel[axis]}`).join(", ") + (parallel.expert_parallel ? `, ep ${parallel.ep}` : "");
}

export const distinct = <T>(values: Iterable<T>) => [...new Set(values)];

/** A Map from each key to its items, in the order of first appearance. */
export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    const key = keyOf(item), group = groups.get(key) ?? [];
    group.push(item);
    groups.set(key, group);
  }
  return groups;
}

/** [0, 1, 2, 5] as "0–2, 5". */
export function ranges(values: number[]): string {
  const runs = groupBy(values.entries(), ([index, value]) => value - index).values();
  return [...runs].map((run) => (run.length > 1 ? `${run[0][1]}–${run[run.length - 1][1]}` : run[0][1])).join(", ");
}
