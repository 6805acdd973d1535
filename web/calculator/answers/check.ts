// The jobs that a pasted command, manifest or log starts.

import type {records} from "accelplan";

import {choiceLink, type ChoiceView, chosenPlace} from "../../drawing/choices.js";
import {bullets, button, code, type Content, html, present, quiet, section, table, verdict} from "../../drawing/elements.js";
import type {Layouts} from "../../drawing/mesh.js";
import {planDetails, planVerdict} from "../../drawing/plan.js";
import {capitalized, counted, gib, type Maybe} from "../../drawing/words.js";
import {PASTED_JOB} from "../command.js";
import {type Setup, withFlags} from "../question.js";

type Job = records.CheckedJob;

const MOODS = new Map([["error", "no"], ["warning", "tight"]]);
const LOGGED = [["Weights", "weights_bytes"], ["Activation peak", "activations_bytes"], ["CUDA graphs", "graphs_bytes"], ["KV cache", "kv_cache_bytes"]] as const;

const placeOf = ({file, line}: Job) => (file === PASTED_JOB ? ["Line ", line] : [file, ":", line]);
const jobWords = ({fits, observed}: Job) => (fits == null ? "Not judged" : fits ? "Fits" : observed ? "Failed" : "Does not fit");
const jobMood = ({fits}: Job) => (fits == null ? "tight" : fits ? "yes" : "no");

function findingList(findings: records.Finding[]): Content {
  return findings.map(({severity, message}) =>
    html("p", {class: "reason"}, html("b", {class: MOODS.get(severity)}, `${capitalized(severity)}: `), message));
}

/** The set-up with the job's mended command in place of the pasted text, and on the hardware that the text named. */
function mended(setup: Setup, job: Job, fixed: string, remedy: records.Remedy): Setup {
  const named = !setup.on && job.accelerator ? {on: `${job.devices ?? 1}x${job.accelerator}`} : {};
  const engine = job.version && !setup.options.engine ? {engine: `${job.engine}@${job.version}`} : {};
  return withFlags({...setup, ...named, jobText: fixed, jobFiles: []}, {...engine, ...remedy.hardware});
}

function fixSection(job: Job, {remedies}: records.PlanResult, change: (edit: (setup: Setup) => Setup) => void): HTMLElement {
  const {fixed} = job, applied = job.fixed_by == null ? undefined : remedies[job.fixed_by];
  const others = remedies.filter((remedy) => remedy !== applied).map((remedy) => remedy.message);
  return section({part: "remedies", title: "What would fit", note: remedies.length === 0 && "No single change makes it fit."},
    applied && fixed && [
      // Lines for a trainer's config start with a comment, and are no job by themselves.
      html("div", {class: "fix"}, html("p", {}, applied.message),
        !fixed.startsWith("#") && button("Apply", () => { change((setup) => mended(setup, job, fixed, applied)); }, {class: "primary"})),
      code(fixed, "the mended job"),
    ],
    applied && others.length > 0 && quiet("Or:"), bullets(others));
}

function loggedSection(observed: Maybe<records.ObservedStart>): Content {
  const planned = observed?.planned, cell = (bytes: Maybe<number>) => (bytes == null ? "–" : gib(bytes));
  return observed && planned && section({part: "logged", title: "The log beside the plan"},
    table("Logged and planned memory", ["GiB on each device", "Logged", "Planned"],
      LOGGED.filter(([, key]) => observed[key] != null || planned[key] !== 0).map(([name, key]) => [name, cell(observed[key]), cell(planned[key])])));
}

export function jobSections(job: Job, layouts: Layouts, change: (edit: (setup: Setup) => Setup) => void): Content {
  const {plan} = job, speaksForItself = plan && !job.observed && plan.fits === job.fits;
  const others = job.findings.filter((finding) => !plan?.reasons.some((reason) => reason.code === finding.code));
  return [
    speaksForItself
      ? [planVerdict(plan, "h2"), others.length > 0 && section({part: "findings", title: "Findings"}, findingList(others))]
      : verdict(jobMood(job), "h2", [html("span", {class: jobMood(job)}, `${jobWords(job)}:`), ` ${job.model ?? "this job"}`],
        [present([job.trainer, job.engine, job.version]).join(" "), " · ", placeOf(job)], findingList(job.findings)),
    loggedSection(job.observed),
    // The job has its own command.
    plan && planDetails(plan, {layouts, level: "h2", hasLaunch: false}, !plan.fits && !job.fits && fixSection(job, plan, change)),
  ];
}

/** With one job, that job's sections come next, and start with the verdict. */
export function checkSections({jobs, warnings}: records.CheckResult, failures: string[], view: ChoiceView): Content {
  const fitting = jobs.filter((job) => job.fits).length;
  const mood = jobs.some((job) => job.fits === false) ? "no" : failures.length > 0 ? "tight" : "yes";
  return [
    jobs.length !== 1 && [
      verdict(mood, view.level, html("span", {class: mood}, `${fitting} of ${counted(jobs.length, "job")} ${fitting === 1 ? "fits" : "fit"}`),
        "Choose one for its plan.", failures.map((message) => html("p", {class: "reason"}, html("b", {}, "Not judged: "), message))),
      section({part: "choices", title: "Jobs"}, table("Jobs", ["Job", "Model", "Engine", "Verdict"], jobs.map((job, index) => [
        html("a", choiceLink(view, index), placeOf(job)), job.model ?? "unknown", job.trainer ?? job.engine, html("span", {class: jobMood(job)}, jobWords(job)),
      ]), 4)),
    ],
    chosenPlace(), warnings.length > 0 && section({part: "unread", title: "Not read"}, bullets(warnings)),
  ];
}
