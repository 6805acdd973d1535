// What the user asks, and how the address holds it.

import {type Kind, KINDS, takesHardware, takesModel} from "./kinds.js";

export interface Setup {
  /** As the command takes it. Files stand in for it. */
  model: string;
  modelFiles: File[];
  /** As --on takes it. Pasted text stands in for it. */
  on: string;
  hardwareText: string | null;
  /** What a check reads. Files stand in for it. */
  jobText: string;
  jobFiles: File[];
  /** By their flags' names, as typed. A repeatable one has a line for each value. */
  options: Record<string, string>;
}

export interface Question {
  kind: Kind;
  /** One, or two side by side. */
  setups: Setup[];
  /** In an answer that is a list, whose plan shows. */
  choice: number;
}

const BLANK: Setup = {model: "", modelFiles: [], on: "", hardwareText: null, jobText: "", jobFiles: [], options: {}};
const EXAMPLE = {model: "llama-3.3-70b", on: "4xH100_SXM"};
const EXAMPLE_JOB = "#SBATCH --gres=gpu:l40s:4\n\nvllm serve \\\n  meta-llama/Llama-3.3-70B-Instruct \\\n  --tensor-parallel-size 4\n";
// Its values may be secrets.
const PRIVATE_OPTION = "set-env";
const SECOND = "b.";

export const givenOptions = (setup: Setup) =>
  Object.entries(setup.options).map(([name, value]) => [name, value.trim()] as const).filter(([, value]) => value !== "");

/** The same model and hardware, asked about in another way. A check names its own. */
export function askedAs(kind: Kind, before: Question): Question {
  if (kind.command === "check") return {kind, setups: [{...BLANK, jobText: EXAMPLE_JOB}], choice: 0};
  const takes = (name: string) => kind.settings.some((setting) => setting.name === name);
  const setups = before.setups.slice(0, kind.command === "plan" ? 2 : 1).map((setup) => ({
    ...setup, model: setup.model || EXAMPLE.model, on: setup.on || EXAMPLE.on,
    options: kind.family === before.kind.family ? Object.fromEntries(givenOptions(setup).filter(([name]) => takes(name))) : kind.example,
  }));
  return {kind, setups, choice: 0};
}

/** With a remedy's flags in place of the given ones. */
export function withFlags(setup: Setup, flags: Partial<Record<string, string>>): Setup {
  const {on, ...options} = flags;
  return {...setup, ...(on && {on, hardwareText: null}), options: {...setup.options, ...options as Record<string, string>}};
}

/** What a link to this question lacks. */
export function leftOutOfAddress({kind, setups}: Question): string[] {
  const has = (test: (setup: Setup) => boolean) => setups.some(test);
  return Object.entries({
    "the model's files": takesModel(kind) && has((setup) => setup.modelFiles.length > 0),
    "the pasted hardware": takesHardware(kind) && has((setup) => setup.hardwareText !== null),
    "the job": kind.command === "check",
    "its variables": has((setup) => givenOptions(setup).some(([name]) => name === PRIVATE_OPTION)),
  }).filter(([, isLeftOut]) => isLeftOut).map(([what]) => what);
}

/** A fragment, which no browser sends to a server. Files and pasted text stay out of it. */
export function toAddress({kind, setups, choice}: Question): string {
  const pairs = setups.flatMap((setup, index) => [
    ...(takesModel(kind) && setup.modelFiles.length === 0 ? [["model", setup.model.trim()]] : []),
    ...(takesHardware(kind) && setup.hardwareText === null ? [["on", setup.on.trim()]] : []),
    ...givenOptions(setup).filter(([name]) => name !== PRIVATE_OPTION),
  ].filter(([, value]) => value !== "").map(([name, value]) => [(index > 0 ? SECOND : "") + name, value]));
  if (choice > 0) pairs.push(["choice", String(choice + 1)]);
  return `#${new URLSearchParams([["ask", kind.id], ...pairs]).toString().replace(/%(2F|3A|2C|40)/g, decodeURIComponent)}`;
}

export function fromAddress(fragment: string): Question {
  const pairs = new URLSearchParams(fragment.slice(1)), kind = KINDS.find(({id}) => id === (pairs.get("ask") ?? (pairs.has("model") && KINDS[0].id)));
  if (!kind) return {kind: KINDS[0], setups: [{...BLANK, ...EXAMPLE, options: KINDS[0].example}], choice: 0};
  const own = [...pairs].filter(([name]) => name !== "ask" && name !== "choice");
  const second = own.filter(([name]) => name.startsWith(SECOND)).map(([name, value]): [string, string] => [name.slice(SECOND.length), value]);
  const setups = [own.filter(([name]) => !name.startsWith(SECOND)), ...(second.length > 0 && kind.command === "plan" ? [second] : [])]
    .map((entries) => {
      const {model = "", on = "", ...options} = Object.fromEntries(entries) as Partial<Record<string, string>>;
      return {...BLANK, model, on, options: options as Record<string, string>};
    });
  return {kind, setups, choice: Math.max(0, Math.trunc(Number(pairs.get("choice"))) - 1) || 0};
}
