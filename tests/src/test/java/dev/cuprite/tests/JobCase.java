package dev.cuprite.tests;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cuprite.Codec;
import dev.cuprite.CompileOptions;
import dev.cuprite.Input;
import dev.cuprite.Job;
import dev.cuprite.Program;
import dev.cuprite.Result;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import org.junit.jupiter.api.io.TempDir;

/** A test class for the jobs in jobs.cu. */
abstract class JobCase extends DeviceCase {
  @TempDir Path folder;

  private Program jobs;

  static String source() {
    try (InputStream in = JobCase.class.getResourceAsStream("jobs.cu")) {
      return new String(in.readAllBytes(), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  final <K, V> Job<K, V> job(String name, Codec<K> keys, Codec<V> values) {
    if (jobs == null) {
      jobs = own(device.compile(source(), CompileOptions.defaults().withName("jobs.cu")));
    }
    return own(Job.of(jobs, name, keys, values));
  }

  final Job<String, Long> words() {
    return job("Words", Codec.STRING, Codec.LONG);
  }

  final Result<Integer, Long> spread(int indices, int keys, int copies) {
    return own(job("Spread", Codec.INT, Codec.LONG).run(Input.range(0, indices), keys, copies));
  }

  /** What {@link #spread} emits. */
  static List<Map.Entry<Integer, Long>> spreadPairs(int indices, int keys, int copies) {
    List<Map.Entry<Integer, Long>> pairs = new ArrayList<>();
    for (long value = 0; value < (long) indices * copies; value++) {
      pairs.add(Map.entry((int) (value / copies * 7919 % keys - keys / 2), value));
    }
    return pairs;
  }

  final Path file(String name, String text) throws IOException {
    Files.createDirectories(folder.resolve(name).getParent());
    return Files.writeString(folder.resolve(name), text);
  }

  /** Lines of words of 1 to about 40 bytes, many with a long prefix in common. */
  static String text(int words, int distinct) {
    Random random = new Random(Samples.SEED);
    StringBuilder text = new StringBuilder();
    for (int i = 0; i < words; i++) {
      int word = random.nextInt(distinct);
      text.append("é".repeat(word % 19)).append(word).append(random.nextInt(9) == 0 ? '\n' : ' ');
    }
    return text.toString();
  }

  /** In the order of the bytes, for {@link #text}. */
  static List<Map.Entry<String, Long>> counts(String text) {
    Map<String, Long> counts = new TreeMap<>();
    for (String word : text.strip().split("[ \n]", -1)) {
      counts.merge(word, 1L, Long::sum);
    }
    return List.copyOf(counts.entrySet());
  }

  static <K, V> void assertPairs(Result<K, V> result, List<Map.Entry<K, V>> expected) {
    Samples.assertSame(result.stream().toArray(), expected.toArray(), "pairs");
  }
}
