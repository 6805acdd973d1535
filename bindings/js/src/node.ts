// The package in Node, where a path names a real file.

import {readFile} from "node:fs/promises";

import create from "./accelplan-node.mjs";
import {loadOnce} from "./instance.js";

export * from "./common.js";

/** Loads the library. Await it before any other call; later calls do nothing. `wasm` is the module's file, if moved. */
export function load(wasm: string | URL = new URL("accelplan.wasm", import.meta.url)): Promise<void> {
  // Some calls say that they read a variable, such as HF_HOME.
  return loadOnce(create, () => readFile(wasm), process.env);
}
