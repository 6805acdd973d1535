// Taking a question elsewhere: as a command, as a link, or as its answer's JSON.

import {code, copyButton, quiet, replace} from "../drawing/elements.js";
import {SETUP_NAMES} from "./answers/comparison.js";
import {commandText, HARDWARE_FILE, JOB_FILE} from "./command.js";
import {takesHardware} from "./kinds.js";
import {leftOutOfAddress, type Question} from "./question.js";

const listed = (items: string[]) => new Intl.ListFormat("en-GB").format(items);

export function drawCommands(place: HTMLElement, question: Question): void {
  const {kind, setups} = question, leftOut = leftOutOfAddress(question);
  const toSave = [
    ...(kind.command === "check" && setups[0].jobFiles.length === 0 ? [`the job as ${JOB_FILE}`] : []),
    ...(takesHardware(kind) && setups.some((setup) => setup.hardwareText !== null) ? [`the hardware as ${HARDWARE_FILE}`] : []),
  ];
  replace(place,
    setups.map((setup, index) => [setups.length > 1 && quiet(`Set-up ${SETUP_NAMES[index]}`), code(commandText(kind, setup), "the accelplan command")]),
    toSave.length + leftOut.length > 0 && quiet(toSave.length > 0 && `First save ${listed(toSave)}. `, leftOut.length > 0 && `A link leaves out ${listed(leftOut)}.`));
}

export const linkButton = () => copyButton("Copy link", () => location.href, () => prompt("Copy this link:", location.href));

export function offerJson(link: HTMLElement, json: string | null): void {
  URL.revokeObjectURL(link.getAttribute("href") ?? "");
  link.hidden = json === null;
  if (json !== null) link.setAttribute("href", URL.createObjectURL(new Blob([json, "\n"], {type: "application/json"})));
}
