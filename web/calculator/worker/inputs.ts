// Opens what a set-up names, as cli/commands does, and blames each failure on its field.

import {AccelplanError, type Handle, Model, ModelBuilder, type Options, Topology, withFiles} from "accelplan";

import {capitalized} from "../../drawing/words.js";
import {HARDWARE_FILE, lines, modelPaths, PASTED_JOB} from "../command.js";
import {SETTINGS} from "../generated/settings.js";
import {hubAddressOf, isHubAddress} from "../hub-address.js";
import type {Ask, Fault} from "../messages.js";
import {givenOptions, type Setup} from "../question.js";
import {modelOf} from "./hub.js";

// A page does not learn where a file is, so launch commands have this in its place.
const MODEL_FOLDER = "/path/to/your-model";
const MOST_MODELS_KEPT = 4;

export class Refusal extends Error {
  constructor(readonly fault: Fault) {
    super(fault.message);
  }
}

/** Pasted text has lines, and no name. */
export function worded({message, file, line}: AccelplanError): string {
  if (file !== PASTED_JOB && file !== HARDWARE_FILE) return file === null ? capitalized(message) : message;
  const rest = message.slice(message.indexOf(": ") + 2);
  return line === null ? capitalized(rest) : `Line ${line}: ${rest}`;
}

function blaming<T>(field: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw error instanceof AccelplanError ? new Refusal({field, message: worded(error)}) : error;
  }
}

/** A browser refuses to read a file that has changed since it was chosen, and the library could not say why. */
export async function checkReadable(field: string, files: File[]): Promise<void> {
  for (const file of files) {
    await file.slice(0, 1).arrayBuffer().catch(() => {
      throw new Refusal({field, message: `${file.name} cannot be read; it may have changed or moved. Choose it again.`});
    });
  }
}

export const prompt = (field: string, message: string) => new Refusal({field, message, isPrompt: true});

// Reading a checkpoint's headers at every keystroke would be slow.
const keptModels = new Map<string, Model>();

function kept(key: string, model: Model): Model {
  keptModels.set(key, model);
  return model;
}

export class Inputs {
  private readonly opened: Handle[] = [];

  constructor(private readonly ask: Ask, readonly setup: Setup) {}

  /** It is freed with the others. */
  hold<T extends Handle>(handle: T): T {
    this.opened.push(handle);
    return handle;
  }

  free(): void {
    for (const handle of this.opened) handle.free();
    for (const key of [...keptModels.keys()].slice(0, -MOST_MODELS_KEPT)) {
      keptModels.get(key)?.free();
      keptModels.delete(key);
    }
  }

  private async modelOfFiles(files: File[]): Promise<Model> {
    const key = JSON.stringify(files.map(({name, size, lastModified}) => [name, size, lastModified]));
    if (!keptModels.has(key)) await checkReadable("model", files);
    return kept(key, keptModels.get(key) ?? blaming("model", () => withFiles(files, () => {
      const {model, projector} = modelPaths(files), builder = this.hold(new ModelBuilder()).addPath(model);
      return (projector ? builder.addPath(projector) : builder).build();
    }, MODEL_FOLDER)));
  }

  /** A preset, a bare size, or what the user has fetched. Nothing here leads to the network. */
  async modelCalled(field: string, text: string): Promise<Model> {
    const download = this.ask.downloads.get(text), hubAddress = hubAddressOf(text);
    if (download) return kept(text, keptModels.get(text) ?? await modelOf(download));
    if (isHubAddress(text)) {
      throw new Refusal(hubAddress ? {field, hubAddress, isPrompt: true, message: "This model is on Hugging Face. Only its config and headers are read."}
        : {field, message: "Write hf://org/name, and perhaps @revision or :Q4_K_M."});
    }
    try {
      return this.hold(Model.fromSpec(text));
    } catch (error) {
      if (!(error instanceof AccelplanError)) throw error;
      const isPath = error.status === "io" || text.includes("://");
      throw new Refusal(hubAddress ? {field, hubAddress, message: `“${text}” is not one of the built-in models.`}
        : {field, message: isPath ? `A page cannot open “${text}”. Choose or drop the model's file.` : worded(error)});
    }
  }

  async model(): Promise<Model | null> {
    const {modelFiles, model} = this.setup;
    return modelFiles.length > 0 ? this.modelOfFiles(modelFiles) : model.trim() ? this.modelCalled("model", model.trim()) : null;
  }

  topology(): Topology | null {
    const {hardwareText, on} = this.setup, text = (hardwareText ?? on).trim();
    if (!text) return null;
    if (/^(local|cpu)$/i.test(text)) {
      throw new Refusal({field: "on", message: "A page cannot see this machine. Name its card, or paste the output of a tool such as nvidia-smi."});
    }
    return this.hold(blaming("on", () => (hardwareText === null ? Topology.fromName(text) : Topology.fromBuffer(hardwareText, {label: HARDWARE_FILE}))));
  }

  async options(): Promise<Options> {
    const entries = givenOptions(this.setup).map(async ([name, value]) => {
      const type = SETTINGS[this.ask.command].find((setting) => setting.name === name)?.type;
      if (!type) throw new Refusal({field: name, message: "This question has no such setting."});
      return [name, name === "draft" ? {name: value, model: await this.modelCalled(name, value)} : type === "list" ? lines(value) : value] as const;
    });
    return Object.fromEntries(await Promise.all(entries));
  }

  /** The library's message starts with the option at fault, or else names it. */
  fieldOf(error: AccelplanError): string | null {
    const given = givenOptions(this.setup).map(([name]) => name);
    if (error.reason === "not_available" && given.includes("devices")) return "devices";
    const words = error.message.replace(/".*"/, "").split(/[^\w-]+/).map((word) => word.replace(/^--/, ""));
    return words.find((word) => given.includes(word)) ?? null;
  }
}
