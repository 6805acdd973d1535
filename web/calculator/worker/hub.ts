// Reads a model's configs and headers from the Hub, as cli/hub does. This is all the calculator's network code.

import {AccelplanError, chooseGgufFiles, type Model, ModelBuilder} from "accelplan";

import {parseHubAddress, staysInside} from "../hub-address.js";
import type {Download, Fetch} from "../messages.js";

const SILENCE_MS = 30_000, AT_ONCE = 6, LARGEST_FILE = 256 << 20;
// A GGUF header does not say how long it is. A later shard's is short, and a tokenizer takes megabytes.
const SHORT_HEADER = 128 << 10, LONG_GGUF_HEADER = 4 << 20, LONGEST_HEADER = 100_000_000;
const INDEX = "model.safetensors.index.json", SINGLE_FILE = "model.safetensors";

type Part = Download["parts"][number];

class Repository {
  private readonly host: string;

  constructor(private readonly endpoint: string, private readonly token: string, readonly id: string, private revision: string) {
    this.host = new URL(endpoint).host;
  }

  label(name: string): string {
    return `hf://${this.id}/${name}`;
  }

  /** Later requests are of this commit, whatever is pushed meanwhile. */
  private pin(commit: unknown): void {
    if (typeof commit === "string" && /^[0-9a-f]{40}$/.test(commit)) this.revision = commit;
  }

  private refusal({status, headers}: Response): string {
    const code = headers.get("x-error-code"), said = headers.get("x-error-message")?.slice(0, 300) ?? "";
    if (code === "GatedRepo") {
      return this.token ? `${this.id} is gated, and your token's account has no access. Ask for it on the model's page.`
        : `${this.id} is gated. Ask for access on its page at ${this.host}, then give a token.`;
    }
    if (code === "RevisionNotFound") return `${this.id} has no branch, tag or commit “${this.revision}”.`;
    if (status === 401 && this.token && said.startsWith("Invalid credentials")) return "The token is invalid or has expired.";
    // The Hub does not tell strangers whether a private repository exists.
    if (code === "RepoNotFound" || status === 401) {
      return `${this.id} was not found on ${this.host}. Check its name, and if it is private, give a token that may read it.`;
    }
    if (status === 429) return `You have reached the rate limit of ${this.host}. Try again later${this.token ? "" : ", or give a token"}.`;
    return `${this.host} answered HTTP ${status}${said && `: ${said}`}.`;
  }

  /** At most the first `most` bytes, or null for a file that is not there. `have` is a start that was read already. */
  private async get(path: string, most: number, have?: Blob): Promise<Blob | null> {
    const stop = new AbortController();
    const waited = async <T>(step: Promise<T>) => {
      const timer = setTimeout(() => { stop.abort(); }, SILENCE_MS);
      try {
        return await step;
      } catch {
        throw new Error(stop.signal.aborted ? `${this.host} gave no answer for ${SILENCE_MS / 1000} s.` : `Cannot read from ${this.host}. Check your connection.`);
      } finally {
        clearTimeout(timer);
      }
    };
    try {
      const response = await waited(fetch(`${this.endpoint}/${path}`, {
        signal: stop.signal, credentials: "omit", referrerPolicy: "no-referrer", cache: "no-store",
        headers: {...(this.token && {Authorization: `Bearer ${this.token}`}), ...(have && {Range: `bytes=${have.size}-${most - 1}`})},
      }));
      // Mirrors send no code.
      if (response.status === 404 && (response.headers.get("x-error-code") ?? "EntryNotFound") === "EntryNotFound") return null;
      if (response.status === 416 && have) return have;
      if (!response.ok || !response.body) throw new Error(this.refusal(response));
      this.pin(response.headers.get("x-repo-commit"));
      // A server that ignores the range sends the whole file, so we stop reading it ourselves.
      const kept = response.status === 206 && have ? have : new Blob(), chunks: BlobPart[] = [kept], reader = response.body.getReader();
      for (let size = kept.size; size < most;) {
        const {value} = await waited(reader.read());
        if (!value) break;
        chunks.push(value);
        size += value.length;
      }
      return new Blob(chunks).slice(0, most);
    } finally {
      stop.abort();
    }
  }

  private pathOf(name: string): string {
    return `${this.id}/resolve/${encodeURIComponent(this.revision)}/${name.split("/").map(encodeURIComponent).join("/")}`;
  }

  async whole(name: string): Promise<Blob | null> {
    const bytes = await this.get(this.pathOf(name), LARGEST_FILE + 1);
    if (bytes && bytes.size > LARGEST_FILE) throw new Error(`${this.label(name)} is over the limit of ${LARGEST_FILE >> 20} MiB.`);
    return bytes;
  }

  start(name: string, bytes: number, have = new Blob()): Promise<Blob | null> {
    return this.get(this.pathOf(name), bytes, have);
  }

  async files(): Promise<string[]> {
    const listing = await jsonOf<{sha: unknown; siblings: {rfilename?: unknown}[]}>(
      await this.get(`api/models/${this.id}/revision/${encodeURIComponent(this.revision)}`, LARGEST_FILE));
    const names = Array.isArray(listing.siblings) ? listing.siblings.map((file) => String(file.rfilename)) : [];
    if (names.length === 0) throw new Error(`${this.host} lists no files of ${this.id}. Check the model's name.`);
    this.pin(listing.sha);
    return names.filter(staysInside);
  }
}

/** Empty for what is not a JSON object. The caller says what it lacks. */
async function jsonOf<T>(bytes: Blob | null): Promise<Partial<T>> {
  return Object(await new Response(bytes).json().catch(() => null)) as Partial<T>;
}

// A length that makes no sense is left for the library to explain.
async function safetensorsHeader(repository: Repository, name: string): Promise<Part | null> {
  let bytes = await repository.start(name, SHORT_HEADER);
  if (bytes?.size === SHORT_HEADER) {
    const length = Number(new DataView(await bytes.slice(0, 8).arrayBuffer()).getBigUint64(0, true));
    if (length <= LONGEST_HEADER && 8 + length > bytes.size) bytes = await repository.start(name, 8 + length, bytes);
  }
  return bytes && {add: "addSafetensors", label: repository.label(name), bytes};
}

async function shardHeaders(repository: Repository, index: Blob, report: (progress: string) => void): Promise<Part[]> {
  const map = (await jsonOf<{weight_map: Record<string, unknown>}>(index)).weight_map;
  const names = [...new Set(Object.values(map ?? {}).map(String))].sort(), parts: Part[] = [];
  if (names.length === 0 || !names.every(staysInside)) {
    throw new Error(`${repository.label(INDEX)}: expected JSON with a "weight_map" from tensors to files.`);
  }
  const waiting = names.entries();
  let done = 0;
  await Promise.all(Array.from({length: AT_ONCE}, async () => {
    for (const [place, name] of waiting) {
      const part = await safetensorsHeader(repository, name);
      if (!part) throw new Error(`${repository.label(name)}: the index lists this shard, and the repository lacks it.`);
      parts[place] = part;
      report(`header ${++done} of ${names.length}`);
    }
  }));
  return parts;
}

async function isCutOff(header: Blob): Promise<boolean> {
  const bytes = await header.arrayBuffer(), builder = new ModelBuilder();
  try {
    builder.addGguf(bytes);
    return false;
  } catch (error) {
    return error instanceof AccelplanError && error.reason === "truncated";
  } finally {
    builder.free();
  }
}

async function ggufHeaders(repository: Repository, files: string[], tag: string, report: (progress: string) => void): Promise<Part[]> {
  const names = chooseGgufFiles(files, tag).map((index) => files[index]), parts: Part[] = [];
  for (const name of names) {
    report(`header ${parts.length + 1} of ${names.length}`);
    let bytes = await repository.start(name, parts.length === 0 ? LONG_GGUF_HEADER : SHORT_HEADER);
    if (!bytes?.size) throw new Error(`${repository.label(name)}: the repository lists this file, and it is missing or empty.`);
    while (await isCutOff(bytes)) {
      const more: Blob | null = await repository.start(name, 2 * bytes.size, bytes);
      if (!more || more.size <= bytes.size) break;
      bytes = more;
    }
    parts.push({add: "addGguf", label: repository.label(name), bytes});
  }
  return parts;
}

async function untaggedParts(repository: Repository, report: (progress: string) => void): Promise<Part[]> {
  const configs: Part[] = [];
  for (const [add, name] of [["addConfig", "config.json"], ["addQuantConfig", "hf_quant_config.json"]] as const) {
    report(name);
    const bytes = await repository.whole(name);
    if (!bytes) break;
    configs.push({add, label: repository.label(name), bytes});
  }
  report("the headers");
  const single = await safetensorsHeader(repository, SINGLE_FILE);
  if (single) return [single, ...configs];
  const index = await repository.whole(INDEX);
  if (index) return [...await shardHeaders(repository, index, report), ...configs];
  // A mirror may serve files and no lists.
  const files = await repository.files().catch(() => []);
  if (files.some((name) => name.endsWith(".gguf"))) return ggufHeaders(repository, files, "", report);
  if (configs.length === 0) throw new Error(`${repository.id} has no config.json, safetensors or GGUF files. Check the model's name.`);
  return configs;
}

export async function modelOf({parts, source, revision}: Download): Promise<Model> {
  const builder = new ModelBuilder();
  try {
    for (const {add, label, bytes} of parts) builder[add](await bytes.arrayBuffer(), label);
    return builder.addSource(source, revision).build();
  } finally {
    builder.free();
  }
}

export async function download({address, endpoint, token}: Fetch, report: (progress: string) => void): Promise<Download> {
  const parsed = parseHubAddress(address);
  if (!parsed) throw new Error(`${address} is not a model on the Hub.`);
  if (!/^[!-~]*$/.test(token)) throw new Error("A token has only ASCII letters, digits and marks, and no spaces.");
  const {id, revision, tag} = parsed, repository = new Repository(endpoint.replace(/\/+$/, ""), token, id, revision || "main");
  const parts = tag ? await ggufHeaders(repository, await repository.files(), tag, report) : await untaggedParts(repository, report);
  const fetched = {parts, source: tag ? `${id}:${tag}` : id, revision};
  // What is no model, such as a network's log-in page, fails now, while the user can try again.
  (await modelOf(fetched)).free();
  return fetched;
}
