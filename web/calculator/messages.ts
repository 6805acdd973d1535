// What the page and its workers say to each other.

import type {records} from "accelplan";

import type {Layouts} from "../drawing/mesh.js";
import type {Command} from "./kinds.js";
import type {Setup} from "./question.js";

/** What the searches offer. */
export interface Lists {
  presets: records.Preset[];
  cards: Pick<records.Accelerator, "id" | "vendor" | "memory_gb">[];
  instances: Pick<records.Instance, "id" | "provider" | "accelerator" | "devices">[];
}

/** The configs and headers of a model on the Hub. */
export interface Download {
  parts: {add: "addConfig" | "addQuantConfig" | "addSafetensors" | "addGguf"; label: string; bytes: Blob}[];
  source: string;
  revision: string;
}

export interface Ask {
  command: Command;
  setups: Setup[];
  /** By their hf:// addresses. */
  downloads: Map<string, Download>;
}

export interface Fault {
  /** "model", "on", "job" or an option's name; null when no one field is at fault. */
  field: string | null;
  message: string;
  /** The field is only empty, or waits for a download. */
  isPrompt?: boolean;
  /** What could be fetched to mend it. */
  hubAddress?: string;
}

export interface Answer {
  /** As the command prints it with --json. */
  json: string;
  /** For each plan in it. */
  layouts: Layouts[];
  /** Why some of a check's jobs could not be judged. */
  failures: string[];
}

export type Reply = Answer | Fault;
export const isFault = (reply: Reply): reply is Fault => "message" in reply;

export interface Fetch {
  address: string;
  endpoint: string;
  token: string;
}

export type ToWorker = {ask: Ask} | {fetch: Fetch};
export type FromWorker = {lists: Lists} | {replies: Reply[]} | {progress: string} | {download: Download} | {failure: string};
