import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.*;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.gson.JsonParser;
import java.io.*;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.*;
import java.util.jar.JarFile;
import java.util.regex.Pattern;
import org.accelplan.*;
import org.junit.jupiter.api.Test;

/** The installed jar: what it covers, and what is particular to Java. */
class JarTest {
  private static final Path CHECKOUT = Path.of(System.getProperty("checkout"));

  private static String bare(String name) {
    return name.replaceAll("[-_]", "").toLowerCase(Locale.ROOT);
  }

  private static List<String> found(String pattern, String text) {
    return Pattern.compile(pattern).matcher(text).results().map(each -> each.group(1)).toList();
  }

  private static List<Class<?>> publicClasses() throws Exception {
    List<Class<?>> classes = new ArrayList<>();
    try (JarFile jar = new JarFile(new File(Plan.class.getProtectionDomain().getCodeSource().getLocation().toURI()))) {
      for (var entry : Collections.list(jar.entries())) {
        if (entry.getName().endsWith(".class")) {
          classes.add(Class.forName(entry.getName().replace(".class", "").replace('/', '.')));
        }
      }
    }
    classes.removeIf(each -> !Modifier.isPublic(each.getModifiers()));
    return classes;
  }

  @Test
  void everyExportedFunctionIsOffered() throws Exception {
    Set<String> offered = new HashSet<>();
    for (Class<?> each : publicClasses()) {
      assertFalse(each.getName().matches(".*(Raw|SWIG).*"), each.getName());
      for (Method method : each.getMethods()) {
        String name = Map.of("close", "free", "label", "name", "copy", "clone").getOrDefault(method.getName(), method.getName());
        if (method.getDeclaringClass().getPackage() == Plan.class.getPackage()) {
          offered.add(bare((each == Accelplan.class ? "" : each.getSimpleName()) + name));
        }
      }
    }
    Process nm = new ProcessBuilder("nm", "-D", CHECKOUT.resolve("build/capi/libaccelplan.so").toString()).start();
    Set<String> missing = new TreeSet<>(found(" T accelplan_(\\w+)", new String(nm.getInputStream().readAllBytes(), UTF_8)));
    missing.removeIf(name -> offered.contains(bare(name.replace("launch_create", "plan_launch"))));
    // AccelplanException, Options and String stand for these.
    assertEquals(
        Set.of("error_status", "error_reason", "error_message", "error_file", "error_line", "error_free",
            "options_create", "options_set", "options_set_draft", "options_free", "string_free"),
        missing);
  }

  @Test
  void wildcardImportsAreUnambiguous() throws Exception {
    Set<String> names = new HashSet<>();
    for (Class<?> each : publicClasses()) {
      if (each.getEnclosingClass() == null) {
        assertTrue(names.add(each.getSimpleName()), each.getName());
        assertThrows(ClassNotFoundException.class, () -> Class.forName("java.lang." + each.getSimpleName()));
      }
    }
  }

  @Test
  void nothingThatMayGrowIsAnEnumOrARecord() throws Exception {
    for (Class<?> each : publicClasses()) {
      assertFalse(each.isEnum(), each.getName());
      if (JsonResult.class.isAssignableFrom(each)) assertEquals(0, each.getConstructors().length, each.getName());
    }
    assertSame(Status.NOT_FOUND, assertThrows(AccelplanException.class, () -> Model.fromName("llama-99")).status());
    assertEquals("NOT_FOUND", Status.values().get(Status.NOT_FOUND.number()).toString());
  }

  @Test
  void aResultIsItsJson() {
    Model model = Model.fromName("gpt2");
    assertEquals(JsonParser.parseString(model.toJson()), JsonParser.parseString(model.describe().toJson()));
    assertEquals(Set.of(model.describe()), new HashSet<>(List.of(Model.fromName("gpt2").describe())));
    assertNotEquals(model.describe(), Model.fromName("7B").describe());
  }

  @Test
  void nullIsAnEmptyOptionalList() {
    assertArrayEquals(new long[] {2, 3}, Selection.create(Planner.topology("p5.48xlarge"), "2,3", null).ids());
    assertEquals(8, Mesh.create("grid", new long[] {2, 4}, null, null).size());
    assertArrayEquals(new long[] {0}, Selection.fromCount(1, null, OptionalLong.of(1), false).ids());
  }

  @Test
  void shortSelectionsTakeTheDeviceCount() {
    assertArrayEquals(new long[] {0, 1}, Selection.fromText("0,1", OptionalLong.of(4)).ids());
    assertThrows(NoSuchMethodException.class, () -> Selection.class.getMethod("fromText", String.class));
  }

  @Test
  void meshesCompareAndPrintByValue() {
    Mesh mesh = Mesh.create("grid", new long[] {2}, null, null);
    assertTrue(new HashSet<>(List.of(mesh)).contains(Mesh.create("grid", new long[] {2}, null, null)));
    assertNotEquals(mesh, Mesh.create("grid", new long[] {2}, new long[] {1, 0}, null));
    assertEquals("Mesh[name=grid, shape=[2]]", mesh.toString());
    mesh.close();
    assertEquals("Mesh[closed]", mesh.toString());
  }

  @Test
  void everyOptionHasASetter() throws IOException {
    var table = JsonParser.parseString(Files.readString(CHECKOUT.resolve("data/options.json"))).getAsJsonObject();
    for (var option : table.getAsJsonArray("options")) {
      for (var scope : option.getAsJsonObject().getAsJsonArray("scopes")) {
        boolean toLaunch = scope.getAsString().equals("launch");
        Method[] methods = toLaunch ? LaunchOptions.class.getMethods() : Options.class.getMethods();
        var setters = Arrays.stream(methods).map(each -> bare(each.getName())).toList();
        assertTrue(setters.contains(bare(option.getAsJsonObject().get("name").getAsString())), option.toString());
      }
    }
  }

  record Reply(String pod, PlanResult plan) {}

  @Test
  void jacksonWritesAndReadsResults() throws IOException {
    ObjectMapper mapper = new ObjectMapper();
    for (String on : List.of("p5.48xlarge", "L4")) {
      Plan plan = Planner.plan("llama-3.1-70b", on);
      assertEquals(mapper.readTree(plan.toJson()), mapper.readTree(mapper.writeValueAsString(plan)));
      assertEquals(plan.describe(), mapper.readValue(plan.toJson(), PlanResult.class));
      Reply reply = new Reply("a", plan.describe());
      assertEquals(reply, mapper.readValue(mapper.writeValueAsString(reply), Reply.class));
    }
    assertEquals("[\"not_found\",\"fp8\"]", mapper.writeValueAsString(List.of(Status.NOT_FOUND, KvDtype.FP8)));
    assertEquals(
        "{\"ids\":[6],\"limiting_position\":null,\"bottleneck_bytes_per_s\":null,\"optimal\":true}",
        mapper.writeValueAsString(Planner.topology("p5.48xlarge").place(1, new long[] {6})));
  }

  @Test
  void aDraftMayBeLoadedAlready() {
    Model draft = Model.fromName("llama-3.2-1b");
    Options loaded = new Options().context(4096).draftModel(draft);
    assertEquals(
        Planner.plan("llama-3.1-8b", "H100_SXM", new Options().context(4096).draft("llama-3.2-1b")).describe(),
        Planner.plan("llama-3.1-8b", "H100_SXM", loaded).describe());
    draft.close();
    assertEquals("closed", assertThrows(AccelplanException.class, () -> Planner.plan("gpt2", "T4", loaded)).reason());
  }

  @Test
  void theJarCarriesItsLibrariesNotices() throws IOException {
    try (InputStream notices = Plan.class.getResourceAsStream("/META-INF/THIRD_PARTY_NOTICES")) {
      assertTrue(new String(notices.readAllBytes(), UTF_8).contains("Kirill Simonov"));
    }
  }

  @Test
  void typedOptionsMeanWhatTheirFlagsDo() {
    Options typed =
        new Options().reserve(1L << 31).eager(true).utilization(0.5).kvDtype(KvDtype.FP8).context(4096);
    Options text = new Options().flag("reserve", "2GiB").flag("eager", "true").flag("utilization", "0.5")
        .flag("kv-dtype", "fp8").context("4k");
    try (Plan one = Planner.plan("llama-3.1-8b", "H100_SXM", typed);
        Plan other = Planner.plan("llama-3.1-8b", "H100_SXM", text)) {
      assertEquals(other.describe(), one.describe());
    }
  }

  @Test
  void wrongArgumentsThrow() {
    assertThrows(IllegalArgumentException.class, () -> Model.fromName("gpt2\0-medium"));
    assertEquals("null_argument", assertThrows(AccelplanException.class, () -> Model.fromName(null)).reason());
    assertEquals("null_argument", assertThrows(AccelplanException.class, () -> Plan.create(null, null)).reason());
    assertThrows(NullPointerException.class, () -> Accelplan.tensorElementCount(null));
  }
}
