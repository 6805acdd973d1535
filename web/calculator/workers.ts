// The page's side of its workers.

import type {Ask, FromWorker, Lists, Reply, ToWorker} from "./messages.js";

/** Work that nobody waits for any more gets this long, and is then stopped with its worker. */
const PATIENCE_MS = 700;

export function startWorker(first: ToWorker, receive: (message: FromWorker) => void): Worker {
  const worker = new Worker(new URL(WORKER_FILE, import.meta.url), {type: "module"});
  worker.onmessage = (event: MessageEvent<FromWorker>) => { receive(event.data); };
  worker.onerror = () => { receive({failure: "its script did not load"}); };
  worker.postMessage(first);
  return worker;
}

/** Answers the newest question, and passes over those that were asked meanwhile. */
export class Planner {
  private worker?: Worker;
  private isLoaded = false;
  private isBusy = false;
  private waiting?: Ask;
  private timer?: ReturnType<typeof setTimeout>;

  constructor(private readonly onLists: (lists: Lists) => void, private readonly onReplies: (replies: Reply[]) => void) {}

  ask(ask: Ask): void {
    if (this.isBusy) {
      this.waiting = ask;
      if (this.isLoaded) this.timer ??= setTimeout(() => { this.stop(); this.finish([]); }, PATIENCE_MS);
      return;
    }
    this.isBusy = true;
    if (this.worker) this.worker.postMessage({ask} satisfies ToWorker);
    else this.worker = startWorker({ask}, (message) => { this.receive(message); });
  }

  private receive(message: FromWorker): void {
    if ("lists" in message) {
      this.isLoaded = true;
      this.onLists(message.lists);
    } else if ("replies" in message) {
      this.finish(message.replies);
    } else if ("failure" in message) {
      this.stop();
      this.finish([{field: null, message: `The planner stopped: ${message.failure}. The next change starts it again.`}]);
    }
  }

  private stop(): void {
    this.worker?.terminate();
    this.worker = undefined;
    this.isLoaded = false;
  }

  private finish(replies: Reply[]): void {
    const next = this.waiting;
    clearTimeout(this.timer);
    this.timer = this.waiting = undefined;
    this.isBusy = false;
    if (next) this.ask(next);
    else this.onReplies(replies);
  }
}
