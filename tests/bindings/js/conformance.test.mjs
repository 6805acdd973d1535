// Runs conformance.json; ../README.md says what each call does.

import assert from "node:assert/strict";
import {Buffer} from "node:buffer";
import {readFileSync, writeFileSync} from "node:fs";
import test from "node:test";

import * as ap from "accelplan";

await ap.load();

const pick = (source, ...keys) =>
  Object.fromEntries(keys.map((key) => [key, source[key.replace(/_(.)/g, (_, letter) => letter.toUpperCase())]]));

const CALLS = {
  tensor({type, dims}) {
    const dataType = ap.DataType.fromName(type);
    return {name: ap.DataType.name(dataType), bytes: ap.tensorBytes(dataType, dims), text: ap.tensorDimsToText(dims, 0)};
  },
  instance({name, catalog: text}) {
    const catalog = text === undefined ? new ap.Catalog() : ap.Catalog.fromBuffer(text);
    return {
      accelerator: catalog.instanceAccelerator(name), devices: catalog.instanceDeviceCount(name), workers: catalog.instanceWorkers(name),
      usd_per_hour: catalog.instanceUsdPerHour(name), vcpus: catalog.describeInstance(name).vcpus,
    };
  },
  accelerator({name, platform}) {
    const catalog = new ap.Catalog();
    return {id: catalog.acceleratorId(name), platform_name: catalog.acceleratorPlatformName(name, platform)};
  },
  select: ({spec, cuda_count}) => pick(ap.Selection.fromText(spec, cuda_count), "ids", "root"),
  visible({on, spec, settings}) {
    const selection = new ap.Selection(ap.topology(on), {spec, settings});
    return {...pick(selection, "ids", "physical"), child: selection.describe().env.CUDA_VISIBLE_DEVICES};
  },
  mesh({name, sizes, axis_names, axes, id}) {
    const mesh = new ap.Mesh(sizes, [], {name, axisNames: axis_names});
    return {name: mesh.name, last_axis: mesh.axisName(-1), group: mesh.group(axes, id), coordinates: mesh.coordinates(id)};
  },
  topology({file, text}) {
    if (text !== undefined) writeFileSync(file, text);
    const read = ap.Topology.fromPath(file), link = read.link(0, 1);
    return {
      devices: read.deviceCount, machine: read.machineName(0), recorded_machine: read.describe().machines[0].name,
      uuid: read.deviceUuid(0), link: ap.LinkType.name(link.type), lanes: link.lanes,
    };
  },
  place({on, count, free, required}) {
    const placed = ap.topology(on).place(count, free, {requiredIds: required});
    return {...pick(placed, "ids", "optimal"), has_bottleneck: placed.bottleneckBytesPerS !== null};
  },
  cluster({on, names, counts, per_machine, memory_bytes, shared}) {
    const cluster = new ap.Cluster(ap.topology(on));
    const claimed = names.map((name, i) => cluster.claim(name, counts[i], {perMachine: per_machine, memoryBytes: memory_bytes, shared}));
    const free = cluster.availableDevices().length;
    cluster.release(names[0]);
    return {claimed, free, free_after_release: cluster.availableDevices().length};
  },
  model: ({name}) => pick(ap.Model.fromName(name), "parameters", "weight_bytes", "kv_bytes_per_token", "max_context"),
  plan({model, on, options}) {
    const plan = ap.plan(model, on, options);
    return {
      ...pick(plan, "fits", "reason", "tp", "pp", "context", "devices"),
      weights_bytes: plan.memoryBytes(ap.MemoryKind.WEIGHTS), recorded_weights_bytes: plan.describe().memory.weights_bytes,
    };
  },
  training({model, on, options}) {
    const plan = ap.plan(model, on, options), {training, serving} = plan.describe();
    return {
      ...pick(plan, "fits", "max_concurrency"), ...pick(training, "method", "zero"), serves: serving != null,
      gradients_bytes: plan.memoryBytes(ap.MemoryKind.GRADIENTS), optimizer_bytes: plan.memoryBytes(ap.MemoryKind.OPTIMIZER),
    };
  },
  launch({model, on, options, target, arguments: words, launch_options}) {
    const plan = ap.plan(model, on, options), given = {arguments: words, ...launch_options};
    const launch = plan.launch(target, given), {processes} = launch.describe();
    return {
      programs: processes.map(({argv}) => argv[0]), last_argument: processes[0].argv.at(-1), note: processes[0].env.NOTE ?? null,
      same_when_saved: launch.text === ap.Launch.fromBuffer(plan.toJson(), target, given).text,
    };
  },
  check({arguments: words, model, on, options}) {
    const check = new ap.Check(words, ap.model(model), ap.topology(on), options);
    return {named: ap.Check.fromCommand(words).model(0), fits: check.fits, ...pick(check.plan(0), "tp", "tight"), unread: check.describe().jobs[0].unread};
  },
  check_file({file, text}) {
    const read = ap.Check.fromBuffer(text, {label: file});
    const check = new ap.CheckBuilder().addCheck(read).planJob(0, {model: ap.model(read.model(0))}).build(), [job] = check.describe().jobs;
    return {fits: check.fits, job_line: job.line, accelerator: job.accelerator};
  },
  gguf({text, on, options}) {
    const model = ap.Model.fromBuffer(Buffer.from(text, "hex")), {fits, offload, host} = ap.plan(model, on, options).describe();
    return {...pick(model, "is_gguf", "weight_bytes"), fits, gpu_layers: offload.gpu_layers, host_weights_bytes: host.weights_bytes};
  },
  suggest({on, options}) {
    const suggestion = ap.suggest(on, options), [first] = suggestion.describe().choices;
    return {first_fits: suggestion.plan(0).fits, first: first.model, quant: first.quant};
  },
  recommend({model, options}) {
    const made = ap.recommend(model, options);
    return {instances: Array.from({length: made.count}, (_, index) => made.instance(index)), first_fits: made.plan(0).fits};
  },
};

// JSON.parse would round an integer of 16 digits.
const CASES = JSON.parse(readFileSync("conformance.json", "utf8").replace(/(?<=[[ ])\d{16,}(?=[\]},])/g, '{"bigint": "$&"}'),
  (_, value) => (value?.bigint ? BigInt(value.bigint) : value));

function outcome(each) {
  try {
    return CALLS[each.call](each);
  } catch (error) {
    if (!(error instanceof ap.AccelplanError)) throw error;
    return {...pick(error, "status", "reason", "line"), mentions: error.message};
  }
}

for (const each of CASES) {
  test(`${each.call}: ${each.why}`, () => {
    const found = outcome(each);
    for (const [key, expected] of Object.entries(each.expect)) {
      if (key === "mentions") assert.ok(found.mentions.includes(expected), found.mentions);
      else assert.deepEqual(found[key], typeof found[key] === "bigint" ? BigInt(expected) : expected, found.mentions);
    }
  });
}
