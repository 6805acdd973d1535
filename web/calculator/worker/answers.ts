// Answers a question as the command of the same name would.

import {AccelplanError, Check, CheckBuilder, type Options, Plan, Recommendation, type records, Suggestion, Topology, withFiles} from "accelplan";

import type {Layouts} from "../../drawing/mesh.js";
import {PASTED_JOB, pathOf} from "../command.js";
import type {Command} from "../kinds.js";
import type {Answer, Ask, Reply} from "../messages.js";
import type {Setup} from "../question.js";
import {checkReadable, Inputs, prompt, Refusal, worded} from "./inputs.js";

function layoutsOf(plan: records.PlanResult, {machines, layouts}: records.TopologyResult): Layouts {
  const byName = new Map(machines.map((machine) => [machine.name, machine.layout]));
  // The copies that --nodes makes of a lone machine have new names.
  return new Map(plan.ranks.map(({machine}) => [machine, layouts[byName.get(machine) ?? machines[0].layout]]));
}

async function neededModel(inputs: Inputs) {
  const model = await inputs.model();
  if (!model) throw prompt("model", "Choose a model.");
  return model;
}

function neededTopology(inputs: Inputs) {
  const topology = inputs.topology();
  if (!topology) throw prompt("on", inputs.setup.hardwareText === null ? "Choose some hardware." : "Paste the tool's output.");
  return topology;
}

async function plan(inputs: Inputs): Promise<Answer> {
  const model = await neededModel(inputs), topology = neededTopology(inputs);
  const json = inputs.hold(new Plan(model, topology, await inputs.options())).toJson();
  return {json, layouts: [layoutsOf(JSON.parse(json) as records.PlanResult, topology.describe())], failures: []};
}

async function recommend(inputs: Inputs): Promise<Answer> {
  const json = inputs.hold(new Recommendation(await neededModel(inputs), await inputs.options())).toJson();
  const layouts = (JSON.parse(json) as records.RecommendResult).choices.map((choice) =>
    layoutsOf(choice.plan, inputs.hold(Topology.fromName(choice.instance)).describe()));
  return {json, layouts, failures: []};
}

async function suggest(inputs: Inputs): Promise<Answer> {
  const topology = neededTopology(inputs), hardware = topology.describe();
  const json = inputs.hold(new Suggestion(topology, await inputs.options())).toJson();
  return {json, layouts: (JSON.parse(json) as records.SuggestResult).choices.map((choice) => layoutsOf(choice.plan, hardware)), failures: []};
}

function readJobs(inputs: Inputs, options: Options): Check {
  const {jobFiles, jobText} = inputs.setup;
  if (jobFiles.length === 0 && !jobText.trim()) throw prompt("job", "Paste a command, a manifest or a start-up log.");
  try {
    return inputs.hold(jobFiles.length > 0
      ? withFiles(jobFiles, () => Check.fromPath(pathOf(jobFiles), options)) : Check.fromBuffer(jobText, {label: PASTED_JOB, ...options}));
  } catch (error) {
    const isOfTheJob = error instanceof AccelplanError && (error.file !== null || inputs.fieldOf(error) === null);
    throw isOfTheJob ? new Refusal({field: "job", message: worded(error)}) : error;
  }
}

function jobRefusal(inputs: Inputs, error: AccelplanError, modelRefusal: unknown): Refusal {
  const place = error.line === null ? "The job" : `The job at line ${error.line}`;
  if (error.reason === "unknown_model") {
    return modelRefusal instanceof Refusal ? modelRefusal : prompt("model", `${place} names no model that can be read. Choose it here.`);
  }
  if (error.reason === "local_hardware" || error.reason === "unknown_hardware") {
    return prompt("on", `${place} does not say exactly which card it runs on. Choose it here.`);
  }
  return new Refusal({field: error.file === null ? inputs.fieldOf(error) ?? "job" : "job", message: worded(error)});
}

/** As in the command, a card that is named with no count stands for as many as each job asks for. */
const namesNoCount = ({on, hardwareText}: Setup) => hardwareText === null && on.trim() !== "" && !/^\s*\d[\d ]*[x*]|:/i.test(on);

async function check(inputs: Inputs): Promise<Answer> {
  await checkReadable("job", inputs.setup.jobFiles);
  const options = {keepDeviceCount: namesNoCount(inputs.setup) || null, ...await inputs.options()};
  const read = readJobs(inputs, options), builder = inputs.hold(new CheckBuilder()).addCheck(read);
  const given = await inputs.model(), topology = inputs.topology(), refusals: Refusal[] = [];
  for (let index = 0; index < read.jobCount; ++index) {
    // A file's own words never lead to the Hub.
    const name = read.model(index)?.replace(/^hf:\/\//, "");
    let modelRefusal: unknown;
    const model = given ?? (name ? await inputs.modelCalled("model", name).catch((error: unknown) => { modelRefusal = error; }) ?? null : null);
    try {
      builder.planJob(index, {model, topology, ...options});
    } catch (error) {
      if (!(error instanceof AccelplanError)) throw error;
      refusals.push(jobRefusal(inputs, error, modelRefusal));
    }
  }
  if (refusals.length > 0 && refusals.length === read.jobCount) throw refusals[0];
  const json = inputs.hold(builder.build()).toJson(), hardware = topology?.describe();
  const layouts = (JSON.parse(json) as records.CheckResult).jobs.map((job): Layouts => (job.plan && hardware ? layoutsOf(job.plan, hardware) : new Map<never, never>()));
  return {json, layouts, failures: refusals.map(({message}) => message)};
}

const COMMANDS: Record<Command, (inputs: Inputs) => Promise<Answer>> = {plan, recommend, suggest, check};

export async function reply(ask: Ask, setup: Setup): Promise<Reply> {
  const inputs = new Inputs(ask, setup);
  try {
    return await COMMANDS[ask.command](inputs);
  } catch (error) {
    if (error instanceof Refusal) return error.fault;
    if (error instanceof AccelplanError) return {field: inputs.fieldOf(error), message: worded(error)};
    throw error;
  } finally {
    inputs.free();
  }
}
