// What is particular to JavaScript. It runs where the packed package is installed, beside a copy of the manual's page.

import assert from "node:assert/strict";
import {Buffer} from "node:buffer";
import {execFileSync} from "node:child_process";
import {mkdirSync, readFileSync, writeFileSync} from "node:fs";
import process from "node:process";
import test from "node:test";

import * as ap from "accelplan";

const CONFIG = JSON.stringify({model_type: "llama", num_hidden_layers: 2});
const node = (...words) => execFileSync(process.execPath, words, {encoding: "utf8"});

assert.throws(() => ap.version(), /await load\(\) first/);
await assert.rejects(ap.load("missing.wasm"), {code: "ENOENT"});
await assert.rejects(ap.load("conformance.json"), {name: "CompileError"});
await Promise.all([ap.load(), ap.load()]);

test("the package has the library's version", () => {
  assert.equal(JSON.parse(readFileSync("node_modules/accelplan/package.json", "utf8")).version, ap.version());
});

test("it has the notices of what is compiled into it", () => {
  const notices = readFileSync("node_modules/accelplan/dist/THIRD_PARTY_NOTICES", "utf8");
  for (const name of ["Niels Lohmann", "Victor Zverovich", "Kirill Simonov", "Arseny Kapoulkine", "Emscripten authors", "Rich Felker"]) {
    assert.ok(notices.includes(name), name);
  }
});

test("the manual's examples print what it says", () => {
  const examples = [...readFileSync("javascript.md", "utf8").matchAll(/```js\n([^`]*)```\n```text\n([^`]*)```/g)];
  assert.ok(examples.length > 1);
  for (const [, source, printed] of examples) assert.equal(node("--input-type=module", "-e", source), printed);
});

test("options are written as JavaScript values", () => {
  const plan = ap.plan("llama-3.1-8b", "8xH100_SXM", {
    context: 4096, kvDtype: "fp8", eager: true, reserve: 1.5 * 2 ** 30, devices: [1], env: {CUDA_VISIBLE_DEVICES: "4,5"}, tp: null,
  });
  const {options} = plan.describe();
  assert.deepEqual([options.context, options["kv-dtype"], options.eager, options.reserve], ["4096", "fp8", "true", "1536MiB"]);
  assert.deepEqual(plan.devices, [5]);
  assert.throws(() => ap.plan("gpt2", "L4", {contxt: 1}), {reason: "unknown_option", message: /context/});
  assert.throws(() => ap.plan("gpt2", "L4", {reserve: 1.5}), {reason: "bad_option"});
});

test("a draft may be open already", () => {
  const draft = {name: "org/draft", model: ap.Model.fromBuffer(CONFIG)};
  assert.match(ap.plan("llama-2-7b", "H100_SXM", {speculate: "draft", draft}).describe().processes[0].command, /org\/draft/);
});

test("a value of the wrong type never reaches the library", () => {
  const topology = ap.topology("p5.48xlarge"), model = ap.model("gpt2");
  for (const call of [
    () => new ap.Plan(topology, model), () => new ap.Plan(model, null), () => new ap.Model("gpt2"), () => ap.Model.fromName(7),
    () => topology.deviceUuid(0.5), () => topology.deviceUuid("0"), () => topology.deviceUuid(2 ** 53), () => topology.place(1, 3),
    () => ap.Check.fromCommand("vllm serve gpt2"), () => ap.Model.fromBuffer({}), () => ap.DataType.name("fp32"),
  ]) assert.throws(call, TypeError, String(call));
  assert.throws(() => topology.deviceUuid(2n ** 63n), RangeError);
  assert.throws(() => ap.Model.fromName("gpt2\0-large"), {status: "invalid_argument"});
});

test("an index past 32 bits does not wrap", () => {
  const topology = ap.topology("p5.48xlarge");
  assert.deepEqual([topology.deviceAccelerator(1), topology.deviceAccelerator(2 ** 32 + 1), topology.machineName(2 ** 32)], ["H100_SXM", null, null]);
  assert.throws(() => ap.plan("gpt2", topology).memoryBytes(ap.MemoryKind.USED, 2 ** 32), ap.AccelplanError);
  for (const name of [`${2 ** 32 + 1}xL4`, `${2 ** 32 + 1}xp5.48xlarge`]) assert.throws(() => ap.topology(name), ap.AccelplanError);
});

test("handles are freed in any order, and only once", () => {
  const model = ap.model("gpt2"), topology = ap.topology("L4"), plan = ap.plan(model, topology);
  model.free();
  model.free();
  topology[Symbol.dispose]();
  assert.equal(JSON.parse(JSON.stringify(plan)).model.name, "gpt2");
  assert.throws(() => model.name, /this Model has been freed/);
});

test("calls, failures and forgotten handles leave no memory behind", () => {
  const script = `
    import * as ap from "accelplan";
    await ap.load();
    const large = " ".repeat(1 << 20), round = async () => {
      for (let i = 0; i < 20; ++i) {
        try { ap.Model.fromBuffer(large); } catch {}
        ap.topology("1000xp5.48xlarge");
        new ap.Mesh([50000], Array.from({length: 50000}, (_, id) => 50000 - id));
      }
      gc();
      await new Promise((done) => setTimeout(done, 10));
      return process.memoryUsage().external;
    };
    const first = await round();
    for (let i = 0; i < 8; ++i) await round();
    console.log(await round() / first);`;
  assert.ok(Number(node("--expose-gc", "--input-type=module", "-e", script)) < 2);
});

test("paths are real files, and the Hub's cache is found by the environment", () => {
  mkdirSync("hub/models--org--tiny/snapshots/abc", {recursive: true});
  mkdirSync("hub/models--org--tiny/refs", {recursive: true});
  writeFileSync("hub/models--org--tiny/refs/main", "abc");
  writeFileSync("hub/models--org--tiny/snapshots/abc/config.json", CONFIG);
  const script = `process.env.HF_HUB_CACHE = "hub"; const ap = await import("accelplan"); await ap.load();
    console.log(ap.model("org/tiny").describe().layers)`;
  assert.equal(node("--input-type=module", "-e", script), "2\n");

  const topology = ap.topology("2xL4"), cluster = new ap.Cluster(topology);
  cluster.claim("job", 1);
  cluster.save("cluster.json");
  assert.deepEqual(ap.Cluster.fromPath(topology, "cluster.json").claimedDevices("job"), cluster.claimedDevices("job"));
  writeFileSync("cards.json", topology.toJson());
  assert.equal(ap.topology("cards.json").deviceCount, 2);
  assert.throws(() => ap.topology("H1000"), {reason: "unknown_hardware"});
});

test("bytes may be a part of a buffer, and UTF-16", () => {
  const wide = Buffer.from(`\ufeff${CONFIG.replace("{", '{"note": "é🙂",')}`, "utf16le");
  for (const bytes of [Buffer.from(`xx${CONFIG}xx`).subarray(2, -2), wide, Buffer.from(wide).swap16(), new Uint8Array(wide).buffer]) {
    assert.equal(ap.Model.fromBuffer(bytes).describe().layers, 2);
  }
  for (const damaged of [wide.subarray(0, -1), Buffer.from("\ufeff{\ud83d", "utf16le"), Buffer.from("\ufeff{\ude42}", "utf16le")]) {
    assert.throws(() => ap.Model.fromBuffer(damaged), {reason: "encoding"});
  }
});

test("a real number is spelled as in the native library", () => {
  const utilization = (text) => ap.plan("gpt2", "L4", {utilization: text}).describe().options.utilization;
  assert.deepEqual(["0.5", ".5", "+5e-1"].map(utilization), ["0.5", "0.5", "0.5"]);
  for (const text of ["0x.8", "0,5", "0.5.", "nan", "++0.5", "5e"]) assert.throws(() => utilization(text), {reason: "bad_option"}, text);
});
