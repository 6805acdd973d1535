/// <reference lib="esnext.disposable" preserve="true" />

/** A C handle, and the function that releases it. */
export class Owned {
  constructor(readonly pointer: number, readonly release: (pointer: number) => void) {}
}

const living = new WeakMap<Handle, Owned>();
const collector = new FinalizationRegistry<Owned>(({pointer, release}) => { release(pointer); });

/** An object in the library's memory. The garbage collector frees it in time; `free()` or `using` does so at once. */
export abstract class Handle {
  protected constructor(owned: Owned) {
    if (!(owned instanceof Owned)) throw new TypeError(`a ${new.target.name} is made by a method, not by new`);
    living.set(this, owned);
    collector.register(this, owned, this);
  }

  /** Releases it. What was made from it stays usable, and a second call does nothing. */
  free(): void {
    const owned = living.get(this);
    living.delete(this);
    collector.unregister(this);
    owned?.release(owned.pointer);
  }

  [Symbol.dispose](): void {
    this.free();
  }
}

export interface HandleClass<T extends Handle> {
  readonly prototype: T;
  readonly name: string;
}

/** An object of this class around a handle that exists, without the class's own constructor. */
export function adopt<T extends Handle>(type: HandleClass<T>, owned: Owned): T {
  return Reflect.construct(Handle, [owned], type as unknown as new () => T) as T;
}

export function pointerOf(handle: Handle, type: HandleClass<Handle>): number {
  if (!Object.prototype.isPrototypeOf.call(type.prototype, handle)) throw new TypeError(`expected a ${type.name}`);
  const owned = living.get(handle);
  if (!owned) throw new TypeError(`this ${type.name} has been freed`);
  return owned.pointer;
}
