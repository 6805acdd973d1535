// The fields that say what is asked about: the model, the hardware, and a job to check.

import {button, html, present} from "../../drawing/elements.js";
import {shortNumber} from "../../drawing/words.js";
import {hubAddressOf, isHubAddress} from "../hub-address.js";
import type {Lists} from "../messages.js";
import {chosenFiles, control, type Editor, field, fileChooser, withValue} from "./fields.js";
import {matching, type Offer, search} from "./search.js";

const byName = new Intl.Collator("en", {numeric: true});
const isOptional = (editor: Editor) => editor.kind.command === "check";

function onPaste(input: HTMLElement, isWholeText: (text: string) => boolean, take: (text: string) => void): void {
  input.addEventListener("paste", (event) => {
    const text = event.clipboardData?.getData("text") ?? "";
    if (!isWholeText(text.trim())) return;
    event.preventDefault();
    take(text);
  });
}

function modelOffers({presets}: Lists, text: string): Offer[] {
  const found = matching(presets.toSorted((a, b) => byName.compare(a.name, b.name)).map(({name, source, parameters}) => ({value: name, detail: shortNumber(parameters), keywords: source})), text);
  const address = hubAddressOf(text);
  return present([
    /^\d+(\.\d+)?[MBT]$/i.test(text) && {value: text, detail: "a bare size: weights only"}, ...found,
    address !== undefined && {value: address, label: `Fetch ${address.replace("hf://", "")}`, detail: "from Hugging Face"},
  ]);
}

export function modelField(editor: Editor, fetch: (address: string) => void): HTMLElement {
  const {model, modelFiles} = editor.setup();
  const useFiles = (files: File[]) => { editor.changed("model", {modelFiles: files}); };
  const head = {label: "Model", aside: fileChooser("Open a file", "model", useFiles)};
  if (modelFiles.length > 0) {
    return field("model", {...head, hint: "Read here, and sent nowhere. Of weights, only the header is read."}, chosenFiles("model", modelFiles, () => { useFiles([]); }));
  }
  const input = withValue(html("input", {...control("model"), placeholder: isOptional(editor) ? "The job's own" : "Search"}), model,
    (value) => { editor.typed("model", {model: value}); });
  onPaste(input, (text) => text.startsWith("{"), (text) => { useFiles([new File([text], "config.json")]); });
  return field("model", {...head, hint: "A name, a Hub id, a config.json or a GGUF."},
    search(input, "Models", (text) => modelOffers(editor.lists(), text), ({value}) => {
      editor.typed("model", {model: value});
      if (isHubAddress(value)) fetch(value);
    }));
}

// The count has a box of its own, unless the name is a sum such as L40S+2xL4.
function splitCount(on: string, unsaid = ""): [count: string, name: string] {
  const found = /^\s*(\d+)\s*[x×]\s*(?!\d+\s*[x×])([^+]+)$/i.exec(on);
  return found ? [found[1], found[2]] : [unsaid, on];
}

// People know a Mac by its product's name, and must then choose its chip.
const APPLE_PRODUCTS = "Apple MacBook Air Pro iMac mini Studio";

function hardwareOffers({cards, instances}: Lists, text: string): Offer[] {
  const [count, name] = splitCount(text);
  return matching([
    ...cards.map(({id, vendor, memory_gb}) => ({
      value: id, detail: memory_gb == null ? "" : `${memory_gb} GB`,
      keywords: `${vendor === "Apple" ? APPLE_PRODUCTS : vendor ?? ""} ${memory_gb ?? ""}GB`,
    })),
    ...instances.map(({id, provider, accelerator, devices}) =>
      ({value: id, detail: `${devices} × ${accelerator}`, keywords: `${provider ?? ""} ${accelerator}`})),
  ], name).map((offer) => (name === text ? offer : {...offer, value: `${count}x${offer.value}`}));
}

function pastedHardwareField(editor: Editor, text: string): HTMLElement {
  return field("on", {
    label: "Hardware", aside: button("Search instead", () => { editor.changed("on", {hardwareText: null}); }, {class: "plain"}),
    hint: "Such as nvidia-smi, nvidia-smi topo -m, rocm-smi, scontrol show nodes or kubectl get nodes -o json.",
  }, withValue(html("textarea", {...control("on"), rows: 6, wrap: "off"}), text, (value) => { editor.typed("on", {hardwareText: value}); }));
}

export function hardwareField(editor: Editor): HTMLElement {
  const {hardwareText} = editor.setup();
  if (hardwareText !== null) return pastedHardwareField(editor, hardwareText);
  // A job may say how many devices it takes, so there a count of 1 is not the same as none.
  const unsaid = isOptional(editor) ? "" : "1";
  const count = html("input", {type: "number", min: 1, inputmode: "numeric", "aria-label": "How many"});
  const name = html("input", {...control("on"), placeholder: isOptional(editor) ? "The job's own" : "A card or an instance"});
  const update = () => {
    const text = name.value.trim(), isCounted = text === "" || splitCount(text)[1] !== text || text.includes("+");
    editor.typed("on", {on: isCounted || ["", unsaid].includes(count.value) ? text : `${count.value}x${text}`});
  };
  const show = () => { [count.value, name.value] = splitCount(editor.setup().on, unsaid); };
  show();
  for (const input of [count, name]) input.addEventListener("input", update);
  name.addEventListener("blur", () => { if (name.value.trim()) show(); });
  const paste = (text: string) => { editor.changed("on", {hardwareText: text}); };
  onPaste(name, (text) => text.includes("\n") || /^[{[<]|UUID:/.test(text), paste);
  return field("on", {label: "Hardware", aside: button("Paste a tool's output", () => { paste(""); }, {class: "plain"})},
    html("div", {class: "counted"}, count, html("span", {"aria-hidden": true}, "×"),
      search(name, "Hardware", (text) => hardwareOffers(editor.lists(), text), () => { update(); show(); })));
}

export function jobField(editor: Editor): HTMLElement {
  const {jobText, jobFiles} = editor.setup();
  const useFiles = (files: File[]) => { editor.changed("job", {jobFiles: files}); };
  return field("job", {
    label: "Command, manifest or log", aside: fileChooser("Open a file", "job", useFiles),
    hint: "Also a script, a compose file or a trainer's config. It is read, never run.",
  }, jobFiles.length > 0 ? chosenFiles("job", jobFiles, () => { useFiles([]); })
    : withValue(html("textarea", {...control("job"), rows: 9}), jobText, (value) => { editor.typed("job", {jobText: value}); }));
}
