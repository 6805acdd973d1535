// The mesh on its machines: each machine's devices in a ring, with the links between them.

import type {records} from "accelplan";

import {html, quiet, section, svg, swatch} from "./elements.js";
import {counted, distinct, groupBy, meshSummary, number, ranges} from "./words.js";

/** From the name of each of a plan's machines to its layout. Machines that are alike share one object. */
export type Layouts = Map<string, records.TopologyLayout>;
type Rank = records.Rank & {number: number; group: number};

const MOST_MACHINES = 16, MOST_LINES = 3000;
const HOST_LINKS = new Set(["PIX", "PXB", "PIB", "PHB", "NODE", "SYS", "PCIE", "UNKNOWN"]);
const PAINTS = ["weights", "activations", "kv_cache", "graphs", "gradients", "other", "runtime", "optimizer"];
const groupPaint = (group: number) => PAINTS[group % PAINTS.length];

function linkText(link: records.TopologyLink): string {
  const rate = link.bytes_per_s ? `, ~${number(link.bytes_per_s / 1e9)} GB/s each way` : "";
  return `${link.type}${link.lanes ? ` ×${link.lanes}` : ""}${rate}`;
}

export const deviceCount = (layouts: Layouts) => [...layouts.values()].reduce((sum, layout) => sum + layout.devices.length, 0);
const cardName = (device: records.TopologyDevice) => device.accelerator ?? device.product ?? `unknown ${device.type}`;

function machineFigure(name: string, layout: records.TopologyLayout, ranks: Rank[], roomy: boolean): HTMLElement {
  const count = layout.devices.length, onDevice = groupBy(ranks, (rank) => rank.index);
  const radius = count === 1 ? 0 : Math.min(280, Math.max(count === 2 ? 36 : 48, count * (roomy ? 12 : 9), roomy && count > 2 ? 70 : 0));
  const dot = Math.min(17, count === 1 ? 17 : (radius * 2.8) / count);
  const half = {x: Math.max(radius + 20, 48), y: (count === 2 ? 0 : radius) + 20};
  const at = (index: number) => {
    const angle = (2 * Math.PI * (index + 0.5)) / count + (count === 2 ? Math.PI : 0);
    return {x: radius * Math.sin(angle), y: -radius * Math.cos(angle)};
  };

  const lines = (layout.links.length > MOST_LINES ? [] : layout.links).map((link) => {
    const a = onDevice.get(link.a)?.[0], b = onDevice.get(link.b)?.[0];
    const use = a && b ? (a.group === b.group ? ` used ${groupPaint(a.group)}` : " across") : "";
    return svg("line", {
      class: `link${use}${HOST_LINKS.has(link.type) ? " host" : ""}`,
      x1: at(link.a).x, y1: at(link.a).y, x2: at(link.b).x, y2: at(link.b).y,
    }, svg("title", {}, `${link.a} to ${link.b}: ${linkText(link)}`));
  });
  const devices = layout.devices.map((device, index) => {
    const here = onDevice.get(index), {x, y} = at(index);
    const work = here ? `rank ${ranges(here.map((rank) => rank.number))}, stage ${here[0].stage}` : "not used";
    return svg("g", {class: here ? `device used ${groupPaint(here[0].group)}` : "device"},
      svg("circle", {cx: x, cy: y, r: dot}),
      dot > 9 && svg("text", {x, y: y + 4, "text-anchor": "middle"}, index),
      svg("title", {}, `${cardName(device)} ${index}: ${work}`));
  });
  return html("figure", {},
    svg("svg", {
      viewBox: `${-half.x} ${-half.y} ${2 * half.x} ${2 * half.y}`, width: 2 * half.x, role: "img",
      "aria-label": `${counted(count, "device")}; in use: ${ranges([...onDevice.keys()].sort((a, b) => a - b))}`,
    }, lines, devices),
    html("figcaption", {}, html("b", {}, name), html("br"), `rank${ranks.length > 1 ? "s" : ""} ${ranges(ranks.map((rank) => rank.number))}`));
}

function layoutText(layout: records.TopologyLayout): string {
  const cards = [...groupBy(layout.devices, cardName)].map(([name, devices]) => `${devices.length} × ${name}`);
  const links = [...groupBy(layout.links, linkText)].map(([text, pairs]) => `${text} (${counted(pairs.length, "pair")})`);
  const joined = links.length > 0 ? ` Links: ${links.join("; ")}.` : " Their links are not known.";
  return `${cards.join(", ")} in a machine.${layout.devices.length > 1 ? joined : ""}`;
}

export function meshSection(plan: records.PlanResult, layouts: Layouts, half: boolean): HTMLElement {
  const {tp, cp, pp} = plan.parallel;
  // A colour is a stage of a pipeline; with one stage, it is a replica.
  const ranks = plan.ranks.map((rank, index) => ({...rank, number: index, group: pp > 1 ? rank.stage : Math.floor(index / (tp * cp))}));
  const machines = [...groupBy(ranks, (rank) => rank.machine)], shown = machines.slice(0, MOST_MACHINES);
  const groups = distinct(shown.flatMap(([, here]) => here.map((rank) => rank.group)));
  const kinds = distinct(layouts.values());
  const note = [
    `${meshSummary(plan.parallel)}${plan.fits ? "" : ", the nearest to fitting"}. Numbers are device indices.`,
    distinct(plan.devices).length < deviceCount(layouts) && " Grey devices are not used.",
    kinds.some(({links}) => links.some((link) => HOST_LINKS.has(link.type))) && " Dashed links go through PCIe or the host.",
  ];
  return section({part: "mesh", title: "Mesh", note, half},
    html("div", {class: "machines"}, shown.map(([name, here]) => {
      const layout = layouts.get(name);
      return layout && machineFigure(name, layout, here, machines.length === 1);
    })),
    groups.length > 1 && groups.length <= PAINTS.length && html("p", {class: "key"}, groups.map((group) =>
      html("span", {}, swatch(groupPaint(group)), `${pp > 1 ? "stage" : "replica"} ${group}`))),
    machines.length > shown.length && quiet(`And ${counted(machines.length - shown.length, "more machine")}.`),
    kinds.map((layout) => quiet(layoutText(layout))));
}
