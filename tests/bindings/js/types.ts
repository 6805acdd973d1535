// A user's program, which must compile against the installed package: each marked line with an error, and no other.

import {DataType, load, Model, Plan, plan, type records, tensorBytes, topology} from "accelplan";

await load();
using made = plan("llama-3.1-8b", "L40S", {context: "32k", kvDtype: "fp8"});
export const record: records.PlanResult = made.describe();
export const weights: number = record.memory.weights_bytes;
export const bytes: bigint | null = tensorBytes(DataType.FP32, [3, 224n]);
export const script: string = made.launch("slurm", {arguments: ["--x"], partition: "gpu"}).text;

// @ts-expect-error: not a format
plan("gpt2", "L4", {kvDtype: "fp9"});
// @ts-expect-error: an option of a launch
plan("gpt2", "L4", {partition: "gpu"});
// @ts-expect-error: swapped
new Plan(topology("L4"), Model.fromName("gpt2"));
// @ts-expect-error: made by its static methods
new Model();
// @ts-expect-error: null for training
export const context: number = record.serving.context;
