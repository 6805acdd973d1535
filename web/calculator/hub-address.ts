// Models on the Hub, named as the command names them.

export const isHubAddress = (text: string) => text.startsWith("hf://");

export const staysInside = (path: string) => !/\/\.{0,2}\//.test(`/${path}/`);

/** The parts of hf://org/name[@revision][:tag], or null if it is not spelled so. */
export function parseHubAddress(address: string): {id: string; revision: string; tag: string} | null {
  const found = /^hf:\/\/(?:models\/(?=[^/@]+\/[^/@]))?([\w.-]+(?:\/[\w.-]+)?)(?:@([^:]*?[^:/]))?\/*(?::(.*))?$/.exec(address.trim());
  if (!found) return null;
  const [, id, revision = "", tag = ""] = found as unknown as [string, string, string?, string?];
  return staysInside(id) && (!revision || staysInside(revision)) ? {id, revision, tag} : null;
}

/** The address that this text may mean: an address, a Hub id, or the URL of a model's page. */
export function hubAddressOf(text: string): string | undefined {
  const page = /^https:\/\/(?:huggingface\.co|hf\.co)\/([\w.-]+\/[\w.-]+)(?:\/(?:tree|blob|resolve)\/([^/?#]+)(?:\/([^?#]*\.gguf))?)?/.exec(text);
  const [, id, revision, file] = (page ?? []) as (string | undefined)[];
  const address = id ? `hf://${id}${revision && revision !== "main" ? `@${revision}` : ""}${file ? `:${file}` : ""}`
    : isHubAddress(text) ? text : /^[\w.-]+\/[\w.-]/.test(text) ? `hf://${text}` : "";
  return parseHubAddress(address) ? address : undefined;
}
