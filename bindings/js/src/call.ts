import {AccelplanError} from "./errors.js";
import {type Handle, type HandleClass, pointerOf} from "./handle.js";
import {instance} from "./instance.js";

type Counted = [pointer: number, count: bigint];
type Room = [items: number, capacity: bigint, outCount: number];

const encoder = new TextEncoder(), decoder = new TextDecoder("utf-8", {ignoreBOM: true});
const FIRST_CAPACITY = 64;

function refuse(expected: string, value: unknown): never {
  throw new TypeError(`expected ${expected}, not ${typeof value === "number" || value == null ? String(value) : `a value of type ${typeof value}`}`);
}

/** One call of a C function: converts its arguments and results, and frees their copies afterwards. */
export class Call {
  readonly raw = instance();
  private readonly cleanUps: (() => void)[] = [];
  private errorSlot = 0;

  defer(cleanUp: () => void): void {
    this.cleanUps.push(cleanUp);
  }

  finish(): void {
    for (const cleanUp of this.cleanUps) cleanUp();
  }

  // Any allocation may move the memory, so no view of it is kept.
  private get memory(): DataView {
    return new DataView(this.raw.HEAPU8.buffer);
  }

  private allocate(size: number): number {
    const pointer = size < 2 ** 31 ? this.raw._malloc(Math.max(size, 1)) : 0;
    if (pointer === 0) throw new AccelplanError(`there is no room for ${size} bytes`, "no_memory", "no_memory");
    this.defer(() => { this.raw._free(pointer); });
    return pointer;
  }

  private copied(bytes: Uint8Array): number {
    const pointer = this.allocate(bytes.length);
    this.raw.HEAPU8.set(bytes, pointer);
    return pointer;
  }

  /** Room for one output. */
  slot(): number {
    return this.allocate(8);
  }

  get error(): number {
    return (this.errorSlot ||= this.slot());
  }

  check(status: number): void {
    if (status === 0) return;
    const {raw} = this, error = this.int32At(this.error), file = raw._accelplan_error_file(error);
    this.defer(() => { raw._accelplan_error_free(error); });
    throw new AccelplanError(
      this.lentText(raw._accelplan_error_message(error)), this.lentText(raw._accelplan_status_name(status)),
      this.lentText(raw._accelplan_error_reason(error)), file === 0 ? null : this.lentText(file),
      this.narrowed(this.known(raw._accelplan_error_line(error))));
  }

  handle(handle: Handle, type: HandleClass<Handle>): number {
    return pointerOf(handle, type);
  }

  bool(value: boolean): number {
    return typeof value === "boolean" ? Number(value) : refuse("a boolean", value);
  }

  int32(value: number): number {
    return (value | 0) === value ? value : refuse("an integer of 32 bits", value);
  }

  int64(value: number | bigint): bigint {
    if (typeof value !== "bigint") return Number.isSafeInteger(value) ? BigInt(value) : refuse("a safe integer or a bigint", value);
    if (BigInt.asIntN(64, value) !== value) throw new RangeError(`${value} does not fit in 64 bits`);
    return value;
  }

  double(value: number): number {
    return typeof value === "number" ? value : refuse("a number", value);
  }

  text(value: string): number {
    if (typeof value !== "string") refuse("a string", value);
    // C would read only as far as that.
    if (value.includes("\0")) throw new AccelplanError("text may not hold a NUL character", "invalid_argument", "bad_text");
    return this.copied(encoder.encode(`${value}\0`));
  }

  bytes(value: Uint8Array | ArrayBuffer | string): Counted {
    const bytes = typeof value === "string" ? encoder.encode(value)
      : value instanceof ArrayBuffer ? new Uint8Array(value)
      : ArrayBuffer.isView(value) ? new Uint8Array(value.buffer, value.byteOffset, value.byteLength)
      : refuse("bytes or a string", value);
    return [this.copied(bytes), BigInt(bytes.length)];
  }

  ints(values: Iterable<number | bigint>): Counted {
    const items = BigInt64Array.from([...values], (value) => this.int64(value));
    return [this.copied(new Uint8Array(items.buffer)), BigInt(items.length)];
  }

  texts(values: readonly string[]): Counted {
    if (!Array.isArray(values)) refuse("an array of strings", values);
    const pointers = Uint32Array.from(values, (value: string) => this.text(value));
    return [this.copied(new Uint8Array(pointers.buffer)), BigInt(pointers.length)];
  }

  int32At(pointer: number): number {
    return this.memory.getInt32(pointer, true);
  }

  int64At(pointer: number): bigint {
    return this.memory.getBigInt64(pointer, true);
  }

  doubleAt(pointer: number): number {
    return this.memory.getFloat64(pointer, true);
  }

  /** The array that `fill` writes. It is called again if the first room was too small. */
  filled(fill: (room: Room) => void, capacity = FIRST_CAPACITY): bigint[] {
    const items = this.allocate(8 * capacity), outCount = this.slot();
    fill([items, BigInt(capacity), outCount]);
    const count = Number(this.int64At(outCount));
    return count > capacity ? this.filled(fill, count) : [...new BigInt64Array(this.raw.HEAPU8.buffer, items, count)];
  }

  known<T extends number | bigint>(value: T): T | null {
    return value === -1 || value === -1n ? null : value;
  }

  narrowed(value: bigint): number;
  narrowed(value: bigint | null): number | null;
  narrowed(value: bigint | null): number | null {
    if (value === null) return null;
    if (!Number.isSafeInteger(Number(value))) throw new RangeError(`${value} is more than a number holds exactly`);
    return Number(value);
  }

  lentText(pointer: number): string {
    const heap = this.raw.HEAPU8;
    return decoder.decode(heap.subarray(pointer, heap.indexOf(0, pointer)));
  }

  takenText(pointer: number): string {
    this.defer(() => { this.raw._accelplan_string_free(pointer); });
    return this.lentText(pointer);
  }
}

export function call<T>(work: (c: Call) => T): T {
  const c = new Call();
  try {
    return work(c);
  } finally {
    c.finish();
  }
}
