// What web/build.mjs provides.

declare const WORKER_FILE: string;

declare module "accelplan/accelplan.wasm" {
  const file: string;
  export default file;
}
