import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.PodResourceClaim;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.resource.v1.DeviceRequest;
import io.fabric8.kubernetes.api.model.resource.v1.ExactDeviceRequest;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceClaim;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceClaimSpec;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceClaimTemplate;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.List;
import java.util.Objects;
import java.util.Set;

/** Counts the devices that a pod asks for, by limits or by DRA. */
record Devices(KubernetesClient client, String namespace, PodSpec pod) {
  private static final List<String> RESOURCES = List.of("nvidia.com/gpu", "amd.com/gpu", "aws.amazon.com/neuron");
  private static final Set<String> CLASSES = Set.of("gpu.nvidia.com", "gpu.amd.com");

  /** The most of one container, since an engine sees only its own container's. Throws when a claim does not say. */
  long count() {
    return pod.getContainers().stream().filter(each -> each.getResources() != null).mapToLong(this::of).max().orElse(0);
  }

  private long of(Container container) {
    long count = 0;
    for (String resource : RESOURCES) {
      count += container.getResources().getLimits().getOrDefault(resource, new Quantity("0")).getNumericalAmount().longValue();
    }
    for (var use : container.getResources().getClaims()) {
      PodResourceClaim claim =
          pod.getResourceClaims().stream().filter(each -> each.getName().equals(use.getName())).findAny().orElseThrow();
      for (DeviceRequest request : specOf(claim).getDevices().getRequests()) {
        if (use.getRequest() != null && !use.getRequest().equals(request.getName())) continue;
        ExactDeviceRequest exactly = request.getExactly();
        if (exactly == null || "All".equals(exactly.getAllocationMode())) {
          throw new IllegalStateException("its claim does not say how many devices it takes");
        }
        if (CLASSES.contains(exactly.getDeviceClassName())) count += Objects.requireNonNullElse(exactly.getCount(), 1L);
      }
    }
    return count;
  }

  private ResourceClaimSpec specOf(PodResourceClaim claim) {
    if (claim.getResourceClaimName() != null) {
      return client.resources(ResourceClaim.class).inNamespace(namespace).withName(claim.getResourceClaimName()).require().getSpec();
    }
    var templates = client.resources(ResourceClaimTemplate.class).inNamespace(namespace);
    return templates.withName(claim.getResourceClaimTemplateName()).require().getSpec().getSpec();
  }
}
