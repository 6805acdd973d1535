import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.accelplan.*;

/** Which models hold which devices. No change counts until it is in the state file, so a restart loses nothing. */
final class Admission {
  // The options that a client may set. Those that describe hardware would let it claim any fit.
  private static final Set<String> CLIENT_OPTIONS =
      Set.of("engine", "context", "concurrency", "tp", "pp", "dp", "dtype", "kv-dtype", "quant", "utilization");

  private final Path state;
  private Cluster cluster;

  /** The hardware may have changed since the state was saved. */
  Admission(Topology topology, Path state) {
    this.state = state;
    cluster = Files.notExists(state) ? Cluster.create(topology) : Cluster.fromPath(topology, state);
  }

  /** Plans a model on the free devices and, if it fits, claims them. */
  synchronized PlanResult admit(String name, String modelName, Map<String, String> flags) {
    for (String flag : flags.keySet()) {
      if (!CLIENT_OPTIONS.contains(flag)) throw new IllegalArgumentException("a client may not set " + flag);
    }
    // By name only: unlike Planner.plan, this never opens a file.
    try (Model model = Model.fromName(modelName);
        Plan plan = Plan.fromCluster(model, cluster, new Options().flags(flags))) {
      PlanResult result = plan.describe();
      if (plan.fits() && !commit(next -> next.claimPlan(name, plan))) {
        throw new IllegalStateException("the devices were taken while the lock was held");
      }
      return result;
    }
  }

  /** False when there is no such model. */
  synchronized boolean release(String name) {
    return commit(next -> next.release(name));
  }

  synchronized ClusterResult describe() {
    return cluster.describe();
  }

  // A cluster locks itself. This class's own lock is there to keep the file in step with it.
  private boolean commit(Predicate<Cluster> change) {
    Cluster next = cluster.copy();
    try {
      if (!change.test(next)) return false;
      next.save(state);
      cluster.close();
      cluster = next;
      return true;
    } finally {
      if (cluster != next) next.close();
    }
  }
}
