package org.accelplan;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Map;

/** Loads the library from java.library.path, or else from the jar by way of a temporary file. */
final class NativeLibrary {
  private static final String NAME = "accelplan_jni";
  private static final String FILE = System.mapLibraryName(NAME);
  // The jar's folders have Meson's names for systems and processors.
  private static final Map<String, String> MESON_NAMES =
      Map.of("mac os x", "darwin", "amd64", "x86_64", "ppc64le", "ppc64");

  private NativeLibrary() {}

  /** Unpacks the library into a folder, for a program that cannot write one when it starts. */
  public static void main(String[] arguments) throws IOException {
    if (arguments.length != 1) {
      System.err.println("usage: java -cp JAR org.accelplan.NativeLibrary FOLDER");
      System.exit(2);
    }
    unpack(Files.createDirectories(Path.of(arguments[0])).resolve(FILE));
  }

  static void load() {
    try {
      System.loadLibrary(NAME);
    } catch (UnsatisfiedLinkError notOnThePath) {
      try {
        loadFromJar();
      } catch (IOException | UnsatisfiedLinkError cause) {
        var failure = new UnsatisfiedLinkError(
            "accelplan cannot load " + FILE + " from its jar by way of java.io.tmpdir (" + cause + "), or from"
                + " java.library.path. To put it there: java -cp JAR org.accelplan.NativeLibrary FOLDER");
        failure.initCause(cause);
        failure.addSuppressed(notOnThePath);
        throw failure;
      }
    }
  }

  private static void loadFromJar() throws IOException {
    Path copy = Files.createTempFile(null, FILE);
    try {
      copy.toFile().deleteOnExit(); // a signal ends the JVM without running finally blocks
      unpack(copy);
      System.load(copy.toAbsolutePath().toString());
    } finally {
      Files.delete(copy);
    }
  }

  private static void unpack(Path file) throws IOException {
    String platform = mesonName("os.name") + "-" + mesonName("os.arch");
    try (InputStream library = NativeLibrary.class.getResourceAsStream("native/" + platform + "/" + FILE)) {
      if (library == null) {
        throw new IOException("this jar was not built for " + platform);
      }
      try (OutputStream output = Files.newOutputStream(file)) {
        library.transferTo(output);
      }
    }
  }

  private static String mesonName(String property) {
    String name = System.getProperty(property).toLowerCase(Locale.ROOT);
    return MESON_NAMES.getOrDefault(name, name);
  }
}
