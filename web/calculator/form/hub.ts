// Fetching a model from the Hub, which happens only at a click.

import {button, html, quiet, replace, required} from "../../drawing/elements.js";
import type {Download} from "../messages.js";
import {startWorker} from "../workers.js";

export class HubPanel {
  /** By their hf:// addresses. */
  readonly downloads = new Map<string, Download>();
  private address = "";
  private worker?: Worker;
  private beforeFetch?: () => void;

  private readonly action = button("", () => { this.click(); }, {class: "primary"});
  private readonly news = html("p", {role: "status"});
  // Its style hides it. As a password, the browser would offer to keep it.
  private readonly token = html("input", {class: "secret", autocomplete: "off", autocapitalize: "off", spellcheck: "false", placeholder: "hf_…", "aria-label": "Hugging Face token"});
  private readonly element = html("div", {class: "hub"}, this.action, this.news,
    html("details", {}, html("summary", {}, "Use a token"), this.token, quiet("For gated and private models. It goes to the Hub alone, and is not kept.")));

  constructor(private readonly onDownload: () => void) {}

  /** The panel, offering this address. `beforeFetch` puts the address into its field. */
  offer(address: string, beforeFetch: () => void): HTMLElement {
    if (address !== this.address) this.rest(address, "Fetch from Hugging Face");
    this.beforeFetch = beforeFetch;
    return this.element;
  }

  fetch(address: string): void {
    if (this.downloads.has(address)) return;
    this.rest(address, "Cancel");
    const endpoint = required("meta[name=hub]").getAttribute("content") ?? "";
    this.worker = startWorker({fetch: {address, endpoint, token: this.token.value.trim()}}, (message) => {
      if ("progress" in message) replace(this.news, `Reading ${message.progress}…`);
      if ("failure" in message) this.rest(address, "Try again", message.failure);
      if ("download" in message) {
        this.rest("", "");
        this.downloads.set(address, message.download);
        this.onDownload();
      }
    });
  }

  private click(): void {
    if (this.worker) {
      this.rest(this.address, "Fetch from Hugging Face");
    } else {
      this.beforeFetch?.();
      this.fetch(this.address);
    }
  }

  private rest(address: string, action: string, failure = ""): void {
    this.worker?.terminate();
    this.worker = undefined;
    this.address = address;
    replace(this.action, action);
    replace(this.news, failure && html("span", {class: "no"}, failure));
  }
}
