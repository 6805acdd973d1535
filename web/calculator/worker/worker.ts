// The library runs here, so that long work never holds up the page.

import {Catalog, describePresets, load} from "accelplan";
import wasm from "accelplan/accelplan.wasm";

import type {FromWorker, Lists, ToWorker} from "../messages.js";
import {reply} from "./answers.js";
import {download} from "./hub.js";

const send = (message: FromWorker) => { postMessage(message); };

function lists(): Lists {
  const {accelerators, instances} = new Catalog().describe();
  return {
    presets: describePresets().presets,
    cards: accelerators.map(({id, vendor, memory_gb}) => ({id, vendor, memory_gb})),
    instances: instances.map(({id, provider, accelerator, devices}) => ({id, provider, accelerator, devices})),
  };
}

let hasSentLists = false;

async function handle(message: ToWorker): Promise<void> {
  await load(new URL(wasm, location.href));
  if ("fetch" in message) {
    send({download: await download(message.fetch, (progress) => { send({progress}); })});
    return;
  }
  if (!hasSentLists) send({lists: lists()});
  hasSentLists = true;
  const replies = [];
  for (const setup of message.ask.setups) replies.push(await reply(message.ask, setup));
  send({replies});
}

addEventListener("message", (event: MessageEvent<ToWorker>) => {
  handle(event.data).catch((error: unknown) => { send({failure: error instanceof Error ? error.message : String(error)}); });
});
