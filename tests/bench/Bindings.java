import java.util.Locale;
import java.util.OptionalLong;
import java.util.function.LongConsumer;
import org.accelplan.*;

/** The work of bindings.cpp, in Java. */
public class Bindings {
  static final Model MODEL = Model.fromName("llama-3.1-70b");
  static final Topology TOPOLOGY = Topology.fromName("p5.48xlarge");

  static void size(long i) {
    Accelplan.tensorBytes(DataType.FP32, new long[] {1 + i % 64, 3, 224, 224}).orElseThrow();
  }

  static void selection(long i) {
    try (Selection chosen = Selection.fromText("0,2,5", OptionalLong.of(8), OptionalLong.empty(), false)) {
      if (chosen.ids().length != 3) throw new AssertionError();
    }
  }

  static void plan(long i) {
    try (Plan plan = Plan.create(MODEL, TOPOLOGY, new Options().context(1024 * (1 + i % 64)))) {
      long ranks = plan.tp() * plan.pp() * plan.dp();
      if (!plan.fits() || ranks < 2 || plan.memoryBytes(MemoryKind.USED) <= 0) throw new AssertionError();
    }
  }

  static double batch(LongConsumer body, int threadCount, long calls) throws InterruptedException {
    Thread[] threads = new Thread[threadCount];
    long start = System.nanoTime();
    for (int each = 0; each < threadCount; each++) {
      threads[each] = new Thread(() -> {
        for (long i = 0; i < calls; i++) body.accept(i);
      });
      threads[each].start();
    }
    for (Thread thread : threads) thread.join();
    return (System.nanoTime() - start) / 1e9;
  }

  /** The fastest of 100 batches of 10 ms or more, after the compiler has warmed up. */
  static double secondsPerCall(LongConsumer body, int threads) throws InterruptedException {
    batch(body, threads, 100_000);
    long calls = 256;
    double best = Double.POSITIVE_INFINITY;
    for (int round = 0; round < 100; ) {
      double seconds = batch(body, threads, calls);
      if (seconds < 0.01) {
        calls *= 2;
      } else {
        best = Math.min(best, seconds / (calls * threads));
        round++;
      }
    }
    return best;
  }

  public static void main(String[] arguments) throws InterruptedException {
    System.out.printf(Locale.ROOT, "{\"size\": %e, \"selection\": %e, \"plan\": %e, \"two_threads\": %e}%n",
        secondsPerCall(Bindings::size, 1), secondsPerCall(Bindings::selection, 1),
        secondsPerCall(Bindings::plan, 1), secondsPerCall(Bindings::plan, 2));
  }
}
