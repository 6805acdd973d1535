// Calls that take models and hardware as people write them.

import {AccelplanError} from "./errors.js";
import {type Catalog, Cluster, Model, Plan, Recommendation, Suggestion, Topology} from "./generated/api.js";
import type {Options} from "./generated/options.js";
import type {Handle} from "./handle.js";

type WithCatalog = Options & {catalog?: Catalog | null};

/** A preset, a bare size, a path, `org/name` in the Hugging Face cache, or `ollama://name`. */
export function model(spec: string): Model {
  return Model.fromSpec(spec);
}

/** Hardware by name, such as "p5.48xlarge" or "8xH100_SXM", or else from a file of that name. */
export function topology(name: string, catalog?: Catalog | null): Topology {
  try {
    return Topology.fromName(name, {catalog});
  } catch (unknownName) {
    try {
      return Topology.fromPath(name, {catalog});
    } catch (error) {
      throw error instanceof AccelplanError && error.reason === "no_such_file" ? unknownName : error;
    }
  }
}

/** What it opens for `work`, it frees afterwards. */
function withOpen<T extends Handle, R>(given: T | string, open: (text: string) => T, work: (opened: T) => R): R {
  if (typeof given !== "string") return work(given);
  const opened = open(given);
  try {
    return work(opened);
  } finally {
    opened.free();
  }
}

/** Plans a model on some hardware. A model that does not fit gives a plan too. */
export function plan(what: Model | string, on: Topology | Cluster | string, {catalog, ...options}: WithCatalog = {}): Plan {
  return withOpen(what, model, (opened) => on instanceof Cluster
    ? Plan.fromCluster(opened, on, options)
    : withOpen(on, (name) => topology(name, catalog), (hardware) => new Plan(opened, hardware, options)));
}

/** The instances on which a model fits, cheapest first. */
export function recommend(what: Model | string, options: WithCatalog = {}): Recommendation {
  return withOpen(what, model, (opened) => new Recommendation(opened, options));
}

/** The well-known models that some hardware runs, the largest first. */
export function suggest(on: Topology | string, {catalog, ...options}: WithCatalog = {}): Suggestion {
  return withOpen(on, (name) => topology(name, catalog), (hardware) => new Suggestion(hardware, options));
}
