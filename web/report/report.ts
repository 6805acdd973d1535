// The page that --html writes. cli/screens/html.cpp gives it its data.

import type {records} from "accelplan";

import {clickedChoice, goToChosen, showChoice} from "../drawing/choices.js";
import {replace, required} from "../drawing/elements.js";
import {planSections} from "../drawing/plan.js";
import {recommendationSections} from "../drawing/recommendation.js";

interface Data {
  version: string;
  result: records.PlanResult | records.RecommendResult;
  layouts: records.TopologyLayout[];
  /** For each plan, its machines' names and the indices of their layouts. */
  machines: [string, number][][];
}

const {version, result, layouts, machines} = JSON.parse(required("#data").textContent) as Data;
const main = required("main");

const drawn = (plan: records.PlanResult, index: number, level: "h1" | "h2") =>
  planSections(plan, {layouts: new Map(machines[index].map(([name, layout]) => [name, layouts[layout]])), level, isUnfolded: true});

if ("choices" in result) {
  replace(main, recommendationSections(result, {level: "h1", href: (index) => `#${index + 1}`}));
  const choose = () => {
    const wanted = Number(location.hash.slice(1)) - 1, index = wanted in result.choices ? wanted : 0;
    if (result.choices.length > 0) showChoice(main, index, drawn(result.choices[index].plan, index, "h2"));
  };
  choose();
  addEventListener("hashchange", choose);
  main.addEventListener("click", (event) => {
    if (clickedChoice(event) !== undefined) goToChosen(main);
  });
} else {
  replace(main, drawn(result, 0, "h1"));
}
document.title = required("h1").textContent;
required("footer").append(`Made by accelplan ${version}. A figure marked ~ is an estimate.`);
