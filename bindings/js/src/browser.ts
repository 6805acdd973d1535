// The package in a page or a worker.

import create from "./accelplan.mjs";
import {instance, loadOnce} from "./instance.js";

export * from "./common.js";

/** Loads the library. Await it before any other call; later calls do nothing. `wasm` is the module's URL, if moved. */
export function load(wasm: string | URL = new URL("accelplan.wasm", import.meta.url)): Promise<void> {
  return loadOnce(create, async () => {
    const response = await fetch(wasm);
    if (!response.ok) throw new Error(`${response.url} gave HTTP ${response.status}`);
    return response.arrayBuffer();
  });
}

/**
 * Runs `work` with these files in the current folder, so that calls which take a path can name them. Only the bytes
 * that the library asks for are read, such as a GGUF's header. Browsers allow this in a worker alone.
 *
 * `folder` is what launch commands call the files' folder.
 */
export function withFiles<T>(files: readonly File[], work: () => T, folder = "/files"): T {
  if (!("FileReaderSync" in globalThis)) throw new Error("withFiles() works only in a worker");
  const {FS} = instance();
  FS.mkdirTree(folder);
  FS.mount(FS.filesystems.WORKERFS, {files}, folder);
  try {
    FS.chdir(folder);
    return work();
  } finally {
    FS.chdir("/");
    FS.unmount(folder);
  }
}
