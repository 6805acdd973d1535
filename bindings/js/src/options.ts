import type {Call} from "./call.js";
import {Model} from "./generated/api.js";
import {REPEATABLE, SIZES} from "./generated/options.js";

/** A draft model that is open already, and what the launch command calls it: its Hub id or its folder. */
export interface Draft {
  name: string;
  model: Model;
}

type Plain = string | number | bigint | boolean;
type Setting = Plain | Plain[] | Record<string, Plain>;

/** The value as the command line would have it, once for each use of the flag. */
function texts(flag: string, value: Setting): string[] {
  if (Array.isArray(value)) {
    if (REPEATABLE.includes(flag)) return value.map(String);
    // Without brackets, a list of one device would be read as a count.
    return [flag === "devices" ? `[${value.join(",")}]` : value.join(",")];
  }
  if (typeof value === "object") return Object.entries(value).map(([name, each]) => `${name}=${each}`);
  if (typeof value === "string" || !SIZES.includes(flag)) return [String(value)];
  // A small fraction is not rounded to bytes: it was meant in some other unit.
  return [`${typeof value === "number" && value >= 1024 ? Math.round(value) : value}B`];
}

/** A C handle with the given options, which lasts as long as the call. `others` are the keys that are no options. */
export function nativeOptions(c: Call, given: object, others: string[]): number {
  const {raw} = c, out = c.slot();
  c.check(raw._accelplan_options_create(out, c.error));
  const options = c.int32At(out);
  c.defer(() => { raw._accelplan_options_free(options); });
  for (const [key, value] of Object.entries(given) as [string, unknown][]) {
    if (value == null || others.includes(key)) continue;
    // The library refuses an unknown name, and suggests a near one.
    const flag = key.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`);
    if (flag === "draft" && typeof value === "object") {
      const {name, model} = value as Draft;
      c.check(raw._accelplan_options_set_draft(options, c.text(name), c.handle(model, Model), c.error));
      continue;
    }
    for (const text of texts(flag, value as Setting)) {
      c.check(raw._accelplan_options_set(options, c.text(flag), c.text(text), c.error));
    }
  }
  return options;
}
