// What Node and browsers have alike.

export * from "./conveniences.js";
export {AccelplanError} from "./errors.js";
export * from "./generated/api.js";
export type {LaunchOptions, Options} from "./generated/options.js";
export type * as records from "./generated/records.js";
export {Handle} from "./handle.js";
export type {Draft} from "./options.js";
