package dev.cuprite.cli;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cuprite.Device;
import dev.cuprite.JobRun;
import dev.cuprite.Result;
import java.io.ByteArrayOutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.regex.Pattern;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class TextCommandsTest {
  @TempDir Path folder;

  private static Map<String, Long> counts(byte[] text) {
    return Pattern.compile("[\\p{L}\\p{M}\\p{N}]+")
        .matcher(new String(text, UTF_8))
        .results()
        .map(word -> word.group().codePoints().map(Character::toLowerCase).toArray())
        .collect(groupingBy(codes -> new String(codes, 0, codes.length), counting()));
  }

  @ParameterizedTest
  @MethodSource(Cli.DEVICES)
  void agreeWithAnIndependentCountOfAlice(String device) {
    Path alice = Cli.sharedData("alice.txt");
    List<String> words = Cli.piped("--device", device, "wordcount", alice).lines();
    assertThat(words).hasSize(3043).startsWith("the\t1818", "and\t940", "to\t809");
    assertThat(words).contains("alice\t403");
    assertThat(Cli.piped("--device", device, "match", "Alice", alice).lines())
        .hasSize(398)
        .startsWith(alice + "\t25");
  }

  /** The limit makes chunks small, so that they, as well as windows, end everywhere. */
  @ParameterizedTest
  @MethodSource(Cli.DEVICES)
  void countWordsOfAnyScriptAmongBrokenBytes(String name) throws Exception {
    String[] pieces = " ,\n,\r\n,a,B,7,É,é,İ,Σ,Ж,\u0301,語,Ⱥ,K,𐐀,½,😀,—,\u00a0,\0".split(",", -1);
    String[] broken = {
      "\u0080",
      "\u00c3",
      "\u00e8\u00aa",
      "\u00c1\u0081",
      "\u00e0\u0081\u0081",
      "\u00ed\u00a0\u0080",
      "\u00f4\u0090\u0080\u0080",
      "\u00f0\u0080\u0081\u0081"
    };
    Random random = new Random(1);
    ByteArrayOutputStream text = new ByteArrayOutputStream();
    text.writeBytes(("\uFEFF" + "Жx".repeat(9_000)).getBytes(UTF_8));
    for (int i = 0; i < 400_000; i++) {
      text.writeBytes(
          random.nextInt(20) == 0
              ? broken[random.nextInt(broken.length)].getBytes(ISO_8859_1)
              : pieces[random.nextInt(pieces.length)].getBytes(UTF_8));
    }
    Path file = Files.write(folder.resolve("text"), text.toByteArray());
    try (Device device = Device.open(name);
        TextJobs jobs = new TextJobs(device)) {
      device.setMemoryLimit(8 << 20);
      try (JobRun<String, Long> run = jobs.countWords(List.of(file));
          Result<String, Long> result = run.result()) {
        assertThat(result.stream().collect(toMap(Map.Entry::getKey, Map.Entry::getValue)))
            .isEqualTo(counts(text.toByteArray()));
      }
      Path same = Files.writeString(folder.resolve("same"), "a".repeat(300_000));
      try (JobRun<Integer, Long> run = jobs.match("aaaa", List.of(same));
          Result<Integer, Long> result = run.result()) {
        assertThat(result.values().equals(LongStream.range(0, 299_997).boxed().toList())).isTrue();
      }
    }
  }

  @ParameterizedTest
  @MethodSource(Cli.DEVICES)
  void countWordsOnALineOfAHundredMegabytes(String device) throws Exception {
    Path file = Files.writeString(folder.resolve("line"), "one,Two;two.".repeat(8_400_000));
    assertThat(Cli.piped("--device", device, "wordcount", file).lines())
        .containsExactly("two\t16800000", "one\t8400000");
  }

  @Test
  void orderRowsAndCutThem() throws Exception {
    Path first = Files.writeString(folder.resolve("a"), "é b z B a");
    Path second = Files.writeString(folder.resolve("b"), "b b");
    assertThat(Cli.piped("wordcount", "--top", 3, folder).lines())
        .containsExactly("b\t4", "a\t1", "z\t1");
    assertThat(Cli.piped("match", "--top", 2, "b", folder).lines())
        .containsExactly(first + "\t3", second + "\t0");
    assertThat(Cli.piped("match", "ab", folder).lines()).isEmpty();
    assertThat(Cli.onTerminal("wordcount", folder).out()).contains("█", "4 distinct words");
  }

  @Test
  void refuseBadInputInOneLine() throws Exception {
    Path wide = Files.writeString(folder.resolve("wide"), "words", UTF_16);
    assertThat(Cli.piped("wordcount", wide).refusal()).contains("wide", "UTF-16");
    assertThat(Cli.piped("wordcount", folder.resolve("absent")).refusal()).contains("absent");
    assertThat(Cli.piped("wordcount", "--top", -1, wide).refusal()).contains("--top");
    assertThat(Cli.piped("match", "", wide).refusal()).contains("empty");
  }
}
