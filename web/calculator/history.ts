// The browser's history of questions. An entry's files and pasted text stay in this page's memory.

import {fromAddress, type Question, toAddress} from "./question.js";

const entries = new Map<string, Question>();
let next: "push" | "replace" | null = null;
let lastField: string | undefined;

export function currentQuestion(): Question {
  next = null;
  lastField = undefined;
  return entries.get(String(history.state)) ?? fromAddress(location.hash);
}

/** Keystrokes in one field make one step for Back. */
export function noteChange(typedField?: string): void {
  next = next === "push" || typedField === undefined || typedField !== lastField ? "push" : "replace";
  lastField = typedField;
}

/** Only for a question that was answered, so that nothing pasted into the wrong field reaches the address. */
export function record(question: Question): void {
  if (next === null) return;
  const id = next === "push" ? `${performance.timeOrigin} ${entries.size}` : String(history.state);
  entries.set(id, question);
  history[`${next}State`](id, "", toAddress(question));
  next = null;
}
