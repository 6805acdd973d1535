// The fields of the options table: a few that show, and the rest folded.

import {type Content, html} from "../../drawing/elements.js";
import {capitalized, distinct, groupBy} from "../../drawing/words.js";
import {ENGINES} from "../generated/settings.js";
import type {Setting} from "../kinds.js";
import {givenOptions} from "../question.js";
import {control, type Editor, field, withValue} from "./fields.js";

// Where a flag's name says too little, or is not plain words.
const LABELS = new Map(Object.entries({
  context: "Context, tokens", concurrency: "Requests at once", quant: "Weights", "kv-dtype": "KV cache format", dtype: "Number format",
  "input-tokens": "Prompt, tokens", "output-tokens": "Answer, tokens", rate: "Requests a second", ttft: "First token within",
  tpot: "Next tokens within", train: "Method", tokens: "Tokens to train on", "min-tokens-per-s": "Least tokens/s",
  tp: "Tensor parallel", pp: "Pipeline stages", dp: "Data parallel", cp: "Context parallel", ep: "Expert ranks",
  dcp: "Decode context parallel", zero: "ZeRO stage", env: "Visibility variables", "set-env": "Variables",
}));
const GROUPS = new Map(Object.entries({
  plan: "Mesh and context", serving: "Serving", training: "Training", hardware: "Hardware", recommend: "Candidates",
}));

const labelOf = (name: string) => LABELS.get(name) ??
  capitalized(name.replaceAll("-", " ").replace(/\b(kv|cpu|gpu|dp|tp)\b/g, (word) => word.toUpperCase()).replace("lora", "LoRA").replace("moe", "MoE"));
const groupOf = ({help, scopes}: Setting) => (help.startsWith("llama.cpp:") ? "llama.cpp" : GROUPS.get(scopes[0]) ?? "Other");

type Choice = [value: string, label: string];

function engineChoices({kind}: Editor): Choice[] {
  const isMixed = kind.command !== "plan", engines = ENGINES.filter(({trains}) => isMixed || trains === (kind.family === "training"));
  return [
    ...engines.map(({name, title}): Choice => [name, title]),
    ...engines.filter(({versions}) => versions.length > 1).flatMap(({name, title, versions}) =>
      versions.toReversed().map((version): Choice => [`${name}@${version}`, `${title} ${version}`])),
  ];
}

function choicesOf(setting: Setting, editor: Editor): Choice[] | null {
  if (setting.name === "engine") return engineChoices(editor);
  if (setting.type === "switch") return [["true", "On"], ["false", "Off"]];
  return setting.choices.length > 0 ? setting.choices.map((word) => [word, word]) : null;
}

const UNSET = new Map(Object.entries({quant: "As published", provider: "Any", engine: "Automatic"}));

function settingField(setting: Setting, editor: Editor, isBrief: boolean): HTMLElement {
  const {name} = setting, value = new Map(Object.entries(editor.setup().options)).get(name) ?? "", choices = choicesOf(setting, editor);
  const hint = `${setting.help}. Default: ${setting.default}.`;
  const attributes = {...control(name), title: isBrief && hint};
  // Without a method, it would be a question about serving.
  const unset: Choice[] = name === "train" && editor.kind.family === "training" ? [] : [["", UNSET.get(name) ?? "Default"]];
  const known = choices && [...unset, ...choices];
  const input = known
    ? html("select", attributes, [...known, ...(known.some(([each]) => each === value) ? [] : [[value, value]])].map(([each, label]) => html("option", {value: each}, label)))
    : setting.type === "list" ? html("textarea", {...attributes, rows: 2, placeholder: "One on each line"})
    : html("input", {...attributes, placeholder: setting.default.length <= 12 ? setting.default : "automatic"});
  return field(name, {label: labelOf(name), hint, isHintUnseen: isBrief},
    withValue(input, value, (typed) => { editor.typed(name, {options: {...editor.setup().options, [name]: typed}}); }));
}

function foldedSettings(settings: Setting[], editor: Editor): HTMLElement {
  const groups = [...groupBy(settings, groupOf)].map(([title, members]) => {
    const fields = members.map((setting) => settingField(setting, editor, false));
    return {fields, element: html("fieldset", {}, html("legend", {}, title), fields)};
  });
  const none = html("p", {class: "hint", hidden: true}, "No setting has those words.");
  const filter = withValue(html("input", {type: "search", placeholder: "Find a setting", "aria-label": "Find a setting"}), "", (text) => {
    const words = text.toLowerCase().split(/\s+/);
    for (const {fields, element} of groups) {
      for (const each of fields) each.hidden = !words.every((word) => `--${each.dataset.field ?? ""} ${each.textContent}`.toLowerCase().includes(word));
      element.hidden = fields.every((each) => each.hidden);
    }
    none.hidden = !groups.every(({element}) => element.hidden);
  });
  // Where the form scrolls by itself, what unfolds would be out of sight.
  const toggle = () => { if (folded.open) folded.parentElement?.scrollBy({top: folded.getBoundingClientRect().top - innerHeight / 3}); };
  const folded = html("details", {class: "more", toggle},
    html("summary", {}, `More settings (${settings.length})`), filter, none, groups.map(({element}) => element));
  return folded;
}

/** A setting that a link or a remedy has set shows with the common ones. */
export function settingFields(editor: Editor): Content {
  const {settings, common} = editor.kind, shown = distinct([...common, ...givenOptions(editor.setup()).map(([name]) => name)]);
  const settingCalled = (name: string): Setting =>
    settings.find((setting) => setting.name === name) ?? {name, type: "text", scopes: [], help: "From the link", default: "none", choices: []};
  return [
    shown.length > 0 && html("div", {class: "common"}, shown.map((name) => settingField(settingCalled(name), editor, true))),
    foldedSettings(settings.filter(({name}) => !shown.includes(name)), editor),
  ];
}
