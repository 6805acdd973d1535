package org.accelplan;

import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.util.function.LongConsumer;
import java.util.stream.Stream;

/** Owns a native object. Threads may share one. If it is never closed, the collector frees the object. */
public abstract class Handle implements AutoCloseable {
  // A cleaner takes a lock for each object, so threads are spread over several.
  private static final Cleaner[] CLEANERS = Stream.generate(Cleaner::create).limit(4).toArray(Cleaner[]::new);

  private final Lease lease;
  private final Cleaner.Cleanable ownership;
  private volatile boolean closed;

  @SuppressWarnings("deprecation") // threadId() replaces getId() only from Java 19.
  Handle(long pointer, LongConsumer free) {
    lease = new Lease(pointer, free);
    ownership = CLEANERS[(int) (Thread.currentThread().getId() % CLEANERS.length)].register(this, lease::close);
  }

  /** Keeps the object alive for one call. For a null handle the library gets NULL, and says if it needed one. */
  static Lease lease(Handle handle) {
    if (handle == null) {
      return Lease.NONE;
    }
    if (handle.closed || !handle.lease.join()) {
      String message = "this " + handle.getClass().getSimpleName() + " is closed";
      throw AccelplanException.of(Status.INVALID_ARGUMENT, "closed", message);
    }
    Reference.reachabilityFence(handle);
    return handle.lease;
  }

  String summary() {
    return "";
  }

  @Override
  public final String toString() {
    String summary;
    try {
      summary = closed ? "closed" : summary();
    } catch (AccelplanException failure) {
      summary = failure.reason(); // Another thread has just closed it.
    }
    return getClass().getSimpleName() + "[" + summary + "]";
  }

  /** Frees the object now, or when the calls that other threads have begun return. Closing twice is harmless. */
  @Override
  public final void close() {
    closed = true;
    ownership.clean();
  }
}
