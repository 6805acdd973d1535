// The accelplan command that asks the same. The worker names its inputs as this does.

import {type Command, type Kind, takesHardware, takesModel} from "./kinds.js";
import {givenOptions, type Setup} from "./question.js";

export const HARDWARE_FILE = "hardware.txt", JOB_FILE = "job.txt";
/** What findings and errors call a job that is pasted. */
export const PASTED_JOB = "standard input";

/** What names the dropped files: the only one's name, or else their folder. */
export const pathOf = (files: File[]) => (files.length === 1 ? files[0].name : ".");

export function modelPaths(files: File[]): {model: string; projector?: string} {
  const projector = files.length > 1 ? files.find(({name}) => /mmproj.*\.gguf$/i.test(name)) : undefined;
  return {model: pathOf(files.filter((file) => file !== projector)), projector: projector?.name};
}

export const lines = (value: string) => value.split("\n").map((line) => line.trim()).filter(Boolean);

const quoted = (word: string) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
const positional = (word: string) => (word.startsWith("-") ? `./${word}` : word);
const flag = (name: string, value: string) => (value.startsWith("-") ? [`--${name}=${value}`] : [`--${name}`, value]);

function modelWords(command: Command, setup: Setup): string[] {
  const {model, projector} = setup.modelFiles.length > 0 ? modelPaths(setup.modelFiles) : {model: setup.model.trim(), projector: undefined};
  if (command === "check") return model ? flag("model", model) : [];
  return [positional(model || "MODEL"), ...(projector ? flag("projector", projector) : [])];
}

export function commandText(kind: Kind, setup: Setup): string {
  const isCheck = kind.command === "check", readsText = isCheck && setup.jobFiles.length === 0;
  const on = setup.hardwareText === null ? setup.on.trim() : HARDWARE_FILE;
  const options = givenOptions(setup).flatMap(([name, value]) => {
    const type = kind.settings.find((setting) => setting.name === name)?.type;
    if (type === "switch") return [value === "true" ? `--${name}` : `--${name}=${value}`];
    return type === undefined ? [] : (type === "list" ? lines(value) : [value]).flatMap((each) => flag(name, each));
  });
  const words = [
    "accelplan", kind.command, ...(readsText ? ["-"] : isCheck ? [positional(pathOf(setup.jobFiles))] : []),
    ...(takesModel(kind) ? modelWords(kind.command, setup) : []), ...(takesHardware(kind) && on ? flag("on", on) : []), ...options,
  ];
  return words.map(quoted).join(" ") + (readsText ? ` < ${JOB_FILE}` : "");
}
