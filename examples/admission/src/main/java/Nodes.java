import static java.nio.charset.StandardCharsets.UTF_8;

import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeBuilder;
import io.fabric8.kubernetes.api.model.NodeSelectorRequirement;
import io.fabric8.kubernetes.api.model.NodeSelectorTerm;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceSlice;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.informers.ResourceEventHandler;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import org.accelplan.AccelplanException;
import org.accelplan.Cluster;
import org.accelplan.Topology;

/** Follows the Nodes and their ResourceSlices. Only hardware counts: a full or cordoned node may be free tomorrow. */
final class Nodes {
  private final KubernetesClient client;
  private final Cluster cluster = Cluster.fromCatalog();
  private final SharedIndexInformer<Node> nodes;
  private final SharedIndexInformer<ResourceSlice> slices;

  Nodes(KubernetesClient client) {
    this.client = client;
    Function<ResourceSlice, String> nodeOf = slice -> Objects.toString(slice.getSpec().getNodeName(), "");
    nodes = client.nodes().runnableInformer(0).addEventHandler(refreshing(node -> node.getMetadata().getName()));
    slices = client.resources(ResourceSlice.class).runnableInformer(0).addEventHandler(refreshing(nodeOf));
    slices.addIndexers(Map.of("node", slice -> List.of(nodeOf.apply(slice))));
    if (client.supports(ResourceSlice.class)) slices.run();
    nodes.run();
  }

  /** One node of each kind that the pod may go to. The caller closes them. Empty when one has not been read. */
  Optional<List<Topology>> kindsFor(PodSpec pod) {
    List<String> names =
        nodes.getStore().list().stream().filter(node -> selects(pod, node)).map(n -> n.getMetadata().getName()).toList();
    Map<Long, String> firstOfKind = new HashMap<>();
    long[] kinds = cluster.machineKinds(names);
    for (int index = 0; index < kinds.length; index++) firstOfKind.putIfAbsent(kinds[index], names.get(index));
    if (firstOfKind.containsKey(-1L)) return Optional.empty();
    return Optional.of(firstOfKind.values().stream().map(name -> cluster.machineTopology(name, false)).toList());
  }

  // One at a time, so that an older reading of a node never lands after a newer one.
  private synchronized void refresh(String name) {
    Node node = nodes.getStore().getByKey(name);
    if (node == null) {
      cluster.removeMachine(name);
      return;
    }
    List<HasMetadata> items = new ArrayList<>(slices.getIndexer().byIndex("node", name));
    var capacity = node.getStatus() == null ? null : node.getStatus().getCapacity();
    items.add(new NodeBuilder().withMetadata(node.getMetadata()).withNewStatus().withCapacity(capacity).endStatus().build());
    String listing = client.getKubernetesSerialization().asJson(Map.of("kind", "List", "items", items));
    try (Topology topology = Topology.fromBuffer(null, listing.getBytes(UTF_8), name)) {
      cluster.updateMachines(topology, name);
    } catch (AccelplanException unreadable) {
      System.err.println("workloads that may go to this node are not judged: " + unreadable.getMessage());
      cluster.removeMachine(name);
    }
  }

  private <T> ResourceEventHandler<T> refreshing(Function<T, String> nodeOf) {
    return new ResourceEventHandler<>() {
      @Override
      public void onAdd(T object) {
        refresh(nodeOf.apply(object));
      }

      @Override
      public void onUpdate(T before, T object) {
        onAdd(object);
      }

      @Override
      public void onDelete(T object, boolean stateIsUnknown) {
        onAdd(object);
      }
    };
  }

  private static boolean selects(PodSpec pod, Node node) {
    Map<String, String> labels = node.getMetadata().getLabels();
    List<NodeSelectorTerm> terms =
        Optional.ofNullable(pod.getAffinity())
            .map(affinity -> affinity.getNodeAffinity())
            .map(affinity -> affinity.getRequiredDuringSchedulingIgnoredDuringExecution())
            .map(required -> required.getNodeSelectorTerms())
            .orElse(List.of(new NodeSelectorTerm()));
    return (pod.getNodeName() == null || pod.getNodeName().equals(node.getMetadata().getName()))
        && labels.entrySet().containsAll(pod.getNodeSelector().entrySet())
        && terms.stream().anyMatch(term -> term.getMatchExpressions().stream().allMatch(rule -> holds(rule, labels)));
  }

  // Any other operator passes, which can only admit more.
  private static boolean holds(NodeSelectorRequirement rule, Map<String, String> labels) {
    return switch (rule.getOperator()) {
      case "In" -> rule.getValues().contains(labels.get(rule.getKey()));
      case "NotIn" -> !rule.getValues().contains(labels.get(rule.getKey()));
      case "Exists" -> labels.containsKey(rule.getKey());
      case "DoesNotExist" -> !labels.containsKey(rule.getKey());
      default -> true;
    };
  }
}
