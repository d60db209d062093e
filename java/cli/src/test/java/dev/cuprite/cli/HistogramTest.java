package dev.cuprite.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class HistogramTest {
  @TempDir Path temp;

  @ParameterizedTest
  @MethodSource(Cli.DEVICES)
  void countsAlice(String device) throws IOException {
    Path alice = Cli.sharedData("alice.txt");
    assertThat(histogram(device, alice))
        .contains("10\t3736", "101\t15083")
        .isEqualTo(expected(Files.readAllBytes(alice)));
  }

  @ParameterizedTest
  @MethodSource(Cli.DEVICES)
  void countsAroundEveryBoundary(String device) throws IOException {
    int tile = Histogram.TILE_BYTES;
    int chunk = 64 << 20;
    Random random = new Random(1);
    for (int size : new int[] {0, 1, 15, 16, 17, tile - 1, tile + 1, chunk + 21}) {
      byte[] bytes = new byte[size];
      random.nextBytes(bytes);
      Path file = Files.write(temp.resolve("random"), bytes);
      assertThat(histogram(device, file)).as("%d bytes", size).isEqualTo(expected(bytes));
    }
  }

  @ParameterizedTest
  @MethodSource(Cli.DEVICES)
  @Timeout(300)
  void countsPastFourGibibytes(String device) throws IOException {
    long zeros = (1L << 32) + 5;
    Path sparse = temp.resolve("sparse");
    try (RandomAccessFile file = new RandomAccessFile(sparse.toFile(), "rw")) {
      file.seek(zeros);
      file.write(255);
    }
    assertThat(histogram(device, sparse)).containsExactly("0\t" + zeros, "255\t1");
  }

  @Test
  void readsAFileThatClaimsToBeEmpty() throws IOException {
    Path file = Path.of("/proc/version");
    assertThat(histogram("cpu", file)).isNotEmpty().isEqualTo(expected(Files.readAllBytes(file)));
  }

  @Test
  void aTerminalGetsBarsAndTheRate() throws IOException {
    Path file = Files.writeString(temp.resolve("text"), "aaaab");
    List<String> lines = Cli.onTerminal("histogram", "--device=cpu", file).lines();
    assertThat(lines)
        .contains(" 97 a      4  " + "█".repeat(40), " 98 b      1  " + "█".repeat(10));
    assertThat(lines).last().asString().matches("5 B in .* s, .*/s on .*");
  }

  @Test
  void unreadableFilesAreRefused() {
    assertThat(Cli.piped("histogram", "@no\nfile").refusal()).contains("@no\\nfile: No such file");
    assertThat(Cli.piped("histogram", temp).refusal()).contains(temp + ": Is a directory");
  }

  private static List<String> histogram(String device, Path file) {
    return Cli.piped("histogram", "--device", device, file).lines();
  }

  private static List<String> expected(byte[] bytes) {
    long[] counts = new long[256];
    for (byte b : bytes) {
      counts[b & 0xff]++;
    }
    return IntStream.range(0, 256)
        .filter(v -> counts[v] > 0)
        .mapToObj(v -> v + "\t" + counts[v])
        .toList();
  }
}
