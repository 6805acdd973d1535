package org.accelplan;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.nio.file.FileSystems;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.function.ToLongFunction;

/** Converts between Java's values and those of the native layer (see typemaps.i). */
final class Values {
  private Values() {}

  static byte[] bytes(String text) {
    if (text == null) {
      return null;
    }
    if (text.indexOf('\0') >= 0) {
      throw new IllegalArgumentException("a text holds a null character");
    }
    return text.getBytes(UTF_8);
  }

  static byte[] bytes(Path path) {
    if (path != null && path.getFileSystem() != FileSystems.getDefault()) {
      throw new IllegalArgumentException(path + " is not in the default file system; pass its bytes instead");
    }
    return path == null ? null : bytes(path.toString());
  }

  static byte[] bytes(List<String> texts) {
    ByteArrayOutputStream joined = new ByteArrayOutputStream();
    for (String text : texts) {
      joined.writeBytes(bytes(text));
      joined.write(0);
    }
    return joined.toByteArray();
  }

  static String text(byte[] bytes) {
    return bytes == null ? null : new String(bytes, UTF_8);
  }

  static OptionalInt knownInt(long number) {
    return number == -1 ? OptionalInt.empty() : OptionalInt.of((int) number);
  }

  static OptionalLong knownLong(long number) {
    return number == -1 ? OptionalLong.empty() : OptionalLong.of(number);
  }

  static OptionalDouble knownDouble(double number) {
    return number == -1 ? OptionalDouble.empty() : OptionalDouble.of(number);
  }

  /** Makes a call that gives an array, with a larger capacity for as long as it needs one. */
  static long[] filled(ToLongFunction<long[]> call) {
    for (long[] counted = new long[1 + 64]; ; counted = new long[Math.toIntExact(1 + counted[0])]) {
      AccelplanException.check(call.applyAsLong(counted));
      if (counted[0] < counted.length) {
        return Arrays.copyOfRange(counted, 1, 1 + (int) counted[0]);
      }
    }
  }
}
