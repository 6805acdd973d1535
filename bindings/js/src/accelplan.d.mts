// Emscripten writes this module; see meson.build.
declare const create: import("./instance.js").Loader;
export default create;
