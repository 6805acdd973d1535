package org.accelplan;

import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.LongConsumer;

/** A native object and a count of its users: its owner, and each call in progress. The last to leave frees it. */
final class Lease implements AutoCloseable {
  /** Stands for an optional object that was left out. */
  static final Lease NONE = new Lease(0, null);

  final long pointer;
  private final LongConsumer free;
  private final AtomicInteger users = new AtomicInteger(1);

  Lease(long pointer, LongConsumer free) {
    this.pointer = pointer;
    this.free = free;
  }

  /** Adds a user, unless the object is already freed. */
  boolean join() {
    for (int count = users.get(); count > 0; count = users.get()) {
      if (users.compareAndSet(count, count + 1)) {
        return true;
      }
    }
    return false;
  }

  @Override
  public void close() {
    if (this != NONE && users.decrementAndGet() == 0) {
      free.accept(pointer);
    }
  }
}
