import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import java.io.File;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.util.concurrent.Executors;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;

/** A validating admission webhook. It turns away a workload whose command would start on no node. */
public final class Server {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final int MOST_BYTES = 8 << 20;

  private Server() {}

  public static void main(String[] arguments) throws IOException, GeneralSecurityException {
    if (arguments.length != 3) {
      System.err.println("usage: admission KEYSTORE.p12 ADDRESS PORT, with the password in KEYSTORE_PASSWORD");
      System.exit(2);
    }
    HttpsServer server = HttpsServer.create(new InetSocketAddress(arguments[1], Integer.parseInt(arguments[2])), 0);
    server.setHttpsConfigurator(new HttpsConfigurator(tls(new File(arguments[0]))));
    KubernetesClient client = new KubernetesClientBuilder().build();
    Judge judge = new Judge(client, new Nodes(client));
    server.createContext("/validate", exchange -> serve(judge, exchange));
    server.setExecutor(Executors.newFixedThreadPool(8));
    server.start();
    System.out.println("listening on https://" + arguments[1] + ":" + server.getAddress().getPort());
  }

  private static SSLContext tls(File keystore) throws IOException, GeneralSecurityException {
    char[] password = System.getenv().getOrDefault("KEYSTORE_PASSWORD", "").toCharArray();
    KeyManagerFactory keys = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
    keys.init(KeyStore.getInstance(keystore, password), password);
    SSLContext context = SSLContext.getInstance("TLS");
    context.init(keys.getKeyManagers(), null, null);
    return context;
  }

  private static void serve(Judge judge, HttpExchange exchange) throws IOException {
    try (exchange) {
      JsonNode request;
      try {
        request = JSON.readTree(exchange.getRequestBody().readNBytes(MOST_BYTES)).required("request");
      } catch (IOException | IllegalArgumentException malformed) {
        exchange.sendResponseHeaders(400, -1);
        return;
      }
      byte[] body = JSON.writeValueAsBytes(review(judge, request));
      exchange.getResponseHeaders().set("Content-Type", "application/json");
      exchange.sendResponseHeaders(200, body.length);
      exchange.getResponseBody().write(body);
    }
  }

  private static JsonNode review(Judge judge, JsonNode request) {
    // Scaling or relabelling what was admitted before must go on working.
    JsonNode pod = podOf(request.path("object"));
    Verdict verdict =
        pod.equals(podOf(request.path("oldObject"))) ? Verdict.PASS : judge.judge(request.path("namespace").asText(), pod);

    ObjectNode review = JSON.createObjectNode().put("apiVersion", "admission.k8s.io/v1").put("kind", "AdmissionReview");
    ObjectNode response = review.putObject("response").put("uid", request.path("uid").asText());
    response.put("allowed", verdict.allowed());
    if (!verdict.allowed()) {
      response.putObject("status").put("code", 403).put("message", verdict.message());
    } else if (!verdict.message().isEmpty()) {
      response.putArray("warnings").add("accelplan: " + verdict.message());
    }
    return review;
  }

  private static JsonNode podOf(JsonNode workload) {
    JsonNode spec = workload.path("spec");
    if (spec.has("jobTemplate")) return podOf(spec.get("jobTemplate"));
    return spec.has("template") ? spec.get("template") : workload;
  }
}
