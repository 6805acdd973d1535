import static org.junit.jupiter.api.Assertions.*;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.*;
import java.util.stream.Stream;
import org.accelplan.*;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

/** Closing, threads and memory. */
class LifetimeTest {
  private static void assertClosed(Executable use) {
    assertEquals("closed", assertThrows(AccelplanException.class, use).reason());
  }

  @Test
  void useAfterCloseThrowsAndDoubleCloseDoesNot() {
    Plan plan = Planner.plan("gpt2", "T4");
    assertTrue(plan.memory().usedBytes() > 0);
    plan.close();
    plan.close();
    assertClosed(plan::fits);
    assertClosed(plan::memory);
    // A closed catalog must not pass for "none", which is the built-in one.
    Catalog catalog = Catalog.create();
    catalog.close();
    assertClosed(() -> Topology.fromName(catalog, "T4"));
  }

  @Test
  void aResultOutlivesItsParents() {
    Plan plan;
    try (Model model = Model.fromName("llama-3.1-8b");
        Topology topology = Topology.fromName("g6e.xlarge");
        Cluster cluster = Cluster.create(topology)) {
      plan = Plan.fromCluster(model, cluster);
    }
    assertEquals("g6e.xlarge", plan.ranks().get(0).instance().orElseThrow());
  }

  @Test
  void aCloseDuringAnotherThreadsCall() throws Exception {
    ExecutorService pool = Executors.newFixedThreadPool(3);
    for (int round = 0; round < 300; round++) {
      List<Future<?>> calls;
      try (Model model = Model.fromName("llama-3.1-70b");
          Topology topology = Topology.fromName("p5.48xlarge")) {
        CountDownLatch planning = new CountDownLatch(3);
        Executable untilClosed = () -> {
          for (; ; planning.countDown()) {
            try (Plan plan = Plan.create(model, topology)) {
              assertTrue(plan.fits());
            }
          }
        };
        calls = Stream.<Future<?>>generate(() -> pool.submit(() -> assertClosed(untilClosed))).limit(3).toList();
        planning.await(1, TimeUnit.MINUTES);
      }
      for (Future<?> call : calls) call.get();
    }
    pool.shutdown();
  }

  private static long residentKib() throws IOException {
    String status = Files.readString(Path.of("/proc/self/status"));
    return Long.parseLong(status.replaceAll("(?s).*RssAnon:\\s*(\\d+).*", "$1"));
  }

  private static void plan(Model model, Topology topology, int count) {
    Options wrong = new Options().engine("x".repeat(1000));
    for (int i = 0; i < count; i++) {
      try (Plan plan = Plan.create(model, topology, new Options().context(1 + i % 1024))) {
        assertEquals(1, plan.devices().length);
        if (i % 200 == 0) {
          assertFalse(plan.toJson().isEmpty());
          assertThrows(AccelplanException.class, () -> Plan.create(model, topology, wrong));
        }
      }
    }
  }

  @Test
  void aMillionPlansLeaveMemoryFlat() throws IOException {
    try (Model model = Model.fromName("gpt2");
        Topology topology = Topology.fromName("T4")) {
      plan(model, topology, 50_000);
      long before = residentKib();
      plan(model, topology, 1_000_000);
      long grown = residentKib() - before;
      assertTrue(grown < 8 * 1024, grown + " KiB");
    }
  }
}
