// The kinds of question, and the settings that each takes.

import {SETTINGS} from "./generated/settings.js";

export type Command = keyof typeof SETTINGS;

/** A row of the options table. */
export interface Setting {
  name: string;
  type: string;
  scopes: string[];
  help: string;
  default: string;
  choices: string[];
}

export interface Kind {
  /** In the address. */
  id: string;
  title: string;
  question: string;
  command: Command;
  settings: Setting[];
  /** Those that show without unfolding. */
  common: string[];
  /** Kinds of one family hand their settings on to each other. */
  family: string;
  /** The settings that it opens with. */
  example: Record<string, string>;
}

const TRAFFIC = ["input-tokens", "output-tokens", "rate", "requests", "ttft", "tpot", "cached-share", "disaggregate", "role"];
const planning = (scope: string) => SETTINGS.plan.filter(({scopes}) => ["plan", "hardware", scope].some((each) => scopes.includes(each)));

export const KINDS: Kind[] = [
  {
    id: "serve", title: "Serve", question: "Will it fit?", command: "plan", family: "serving",
    settings: planning("serving").filter(({name}) => !TRAFFIC.includes(name)),
    common: ["context", "concurrency", "quant", "engine"], example: {context: "32k", concurrency: "8"},
  },
  {
    id: "traffic", title: "Traffic", question: "Will it keep up?", command: "plan", family: "traffic", settings: planning("serving"),
    common: ["input-tokens", "output-tokens", "rate", "quant", "ttft", "tpot"],
    example: {"input-tokens": "2000", "output-tokens": "300", rate: "2", ttft: "2s", tpot: "50ms"},
  },
  {
    id: "tune", title: "Fine-tune", question: "Can I train it?", command: "plan", family: "training", settings: planning("training"),
    common: ["train", "context", "tokens", "engine"], example: {train: "lora", context: "4096", tokens: "100M"},
  },
  {
    id: "rent", title: "Rent", question: "What is cheapest?", command: "recommend", family: "serving", settings: SETTINGS.recommend,
    common: ["context", "concurrency", "quant", "provider"], example: {context: "32k", concurrency: "8"},
  },
  {
    id: "run", title: "Suggest", question: "What can I run?", command: "suggest", family: "suggesting", settings: SETTINGS.suggest,
    common: ["context", "min-tokens-per-s", "host-memory", "concurrency"], example: {},
  },
  {
    id: "check", title: "Check", question: "Will my job start?", command: "check", family: "checking", settings: SETTINGS.check,
    common: [], example: {},
  },
];

export const takesModel = (kind: Kind) => kind.command !== "suggest";
export const takesHardware = (kind: Kind) => kind.command !== "recommend";
