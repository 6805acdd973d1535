import type {Raw} from "./generated/raw.js";

/** What Emscripten's loaders give. */
export interface Instance extends Raw {
  HEAPU8: Uint8Array;
  ENV: Record<string, string | undefined>;
  FS: {
    filesystems: {WORKERFS: unknown};
    mkdirTree(folder: string): void;
    mount(system: unknown, contents: {files: readonly File[]}, folder: string): void;
    unmount(folder: string): void;
    chdir(folder: string): void;
  };
}

export type Loader = (settings: {
  instantiateWasm: (imports: WebAssembly.Imports, receive: (made: WebAssembly.Instance) => void) => void;
  preRun: ((made: Instance) => void)[];
}) => Promise<Instance>;

let loaded: Instance | undefined;
let loading: Promise<void> | undefined;

// Left to read the module itself, a loader that fails would print, and end a Node process.
async function start(create: Loader, bytes: BufferSource, environment: Instance["ENV"]): Promise<void> {
  loaded = await new Promise((resolve, reject) => {
    create({
      instantiateWasm: (imports, receive) => { WebAssembly.instantiate(bytes, imports).then((made) => { receive(made.instance); }, reject); },
      preRun: [(made) => Object.assign(made.ENV, environment)],
    }).then(resolve, reject);
  });
}

/** After a failure, such as a lost connection, the next call tries again. */
export function loadOnce(create: Loader, read: () => Promise<BufferSource>, environment: Instance["ENV"] = {}): Promise<void> {
  return (loading ??= read().then((bytes) => start(create, bytes, environment)).catch((error: unknown) => {
    loading = undefined;
    throw error;
  }));
}

export function instance(): Instance {
  if (!loaded) throw new Error("accelplan is not loaded: await load() first");
  return loaded;
}
