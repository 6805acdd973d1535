import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.Gson;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URLDecoder;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Executors;
import org.accelplan.*;

/** Admits and releases models over HTTP. */
public final class Server {
  private record Reply(int code, String json) {
    static Reply error(int code, String message) {
      return new Reply(code, new Gson().toJson(Map.of("error", message)));
    }
  }

  private static final String MODELS = "/models/";
  private static final Set<Status> OUR_FAULTS = Set.of(Status.IO, Status.NO_MEMORY, Status.INTERNAL);

  private Server() {}

  public static void main(String[] arguments) throws IOException {
    if (arguments.length != 3) {
      System.err.println("usage: admission HARDWARE STATE_FILE PORT");
      System.exit(2);
    }
    Admission admission;
    try (Topology topology = Planner.topology(arguments[0])) {
      admission = new Admission(topology, Path.of(arguments[1]));
    }
    var address = new InetSocketAddress(InetAddress.getLoopbackAddress(), Integer.parseInt(arguments[2]));
    HttpServer server = HttpServer.create(address, 0);
    server.createContext(MODELS, exchange -> send(exchange, reply(admission, exchange)));
    server.setExecutor(Executors.newFixedThreadPool(8));
    server.start();
    System.out.println("listening on http://127.0.0.1:" + server.getAddress().getPort());
  }

  private static Reply reply(Admission admission, HttpExchange exchange) {
    String name = exchange.getRequestURI().getPath().substring(MODELS.length());
    try {
      return switch (exchange.getRequestMethod() + (name.isEmpty() ? " all" : " one")) {
        case "GET all" -> new Reply(200, admission.describe().toJson());
        case "PUT one" -> admit(admission, name, query(exchange.getRequestURI().getRawQuery()));
        case "DELETE one" -> admission.release(name) ? new Reply(200, "{}") : Reply.error(404, "no such model");
        default -> Reply.error(405, "use GET /models/, or PUT or DELETE /models/NAME");
      };
    } catch (IllegalArgumentException failure) {
      return Reply.error(400, failure.getMessage());
    } catch (AccelplanException failure) {
      if (failure.reason().equals("duplicate_claim")) return Reply.error(409, failure.getMessage());
      return Reply.error(OUR_FAULTS.contains(failure.status()) ? 500 : 400, failure.getMessage());
    }
  }

  private static Reply admit(Admission admission, String name, Map<String, String> flags) {
    String model = flags.remove("model");
    if (model == null) return Reply.error(400, "name a model, as in ?model=llama-3.1-8b");
    PlanResult plan = admission.admit(name, model, flags);
    return plan.fits() ? new Reply(201, plan.toJson()) : Reply.error(422, plan.reasons().get(0).message());
  }

  private static Map<String, String> query(String text) {
    Map<String, String> values = new HashMap<>();
    for (String pair : text == null ? new String[0] : text.split("&")) {
      String[] parts = pair.split("=", 2);
      values.put(URLDecoder.decode(parts[0], UTF_8), parts.length == 2 ? URLDecoder.decode(parts[1], UTF_8) : "");
    }
    return values;
  }

  private static void send(HttpExchange exchange, Reply reply) throws IOException {
    try (exchange) {
      byte[] body = (reply.json() + "\n").getBytes(UTF_8);
      exchange.getResponseHeaders().set("Content-Type", "application/json");
      exchange.sendResponseHeaders(reply.code(), body.length);
      exchange.getResponseBody().write(body);
    }
  }
}
