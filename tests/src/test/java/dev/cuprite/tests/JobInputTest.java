package dev.cuprite.tests;

import static java.util.Map.entry;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cuprite.Codec;
import dev.cuprite.FileTransferException;
import dev.cuprite.Input;
import dev.cuprite.Job;
import dev.cuprite.Result;
import dev.cuprite.junit.Unchecked;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** How files become records. */
class JobInputTest extends JobCase {
  private static final long FILE = 1L << 40;

  private Result<String, Long> records(Input input) {
    return own(job("Records", Codec.STRING, Codec.LONG).run(input));
  }

  @Test
  void dropsTheMarkAndLineEndsButKeepsOffsets() throws Exception {
    Path file = file("text", "\uFEFFa\r\n\r\n\nb\rc\nlast");
    assertThat(records(Input.lines(file)))
        .containsExactly(
            entry("a", 3L), entry("", 6L), entry("", 8L), entry("b\rc", 9L), entry("last", 13L));
    assertThat(records(Input.lines(file).binary()).keys())
        .containsExactly("\uFEFFa\r", "\r", "", "b\rc", "last");
  }

  @Test
  void readsFoldersInOrderAndNeverJoinsFiles() throws Exception {
    List<Path> files =
        List.of(
            file("a", "1;2"), file("b/empty", ""), file("b/mark", "\uFEFF"), file("c", "3\n4;"));
    Result<String, Long> lines = records(Input.lines(folder));
    assertThat(lines.files()).isEqualTo(files.stream().map(Path::toString).toList());
    assertThat(lines)
        .containsExactly(entry("1;2", 0L), entry("3", 3 * FILE), entry("4;", 3 * FILE + 2));
    assertThat(records(Input.records(files, (byte) ';')).keys()).containsExactly("1", "2", "3\n4");
    assertThat(records(Input.wholeFiles(files)).keys()).containsExactly("1;2", "3\n4;");
    assertThat(records(Input.lines(List.of()))).isEmpty();
  }

  @Test
  void splitsGiveEachLineOnceWhereverTheyCut() throws Exception {
    Path file = file("text", "\uFEFF" + text(2_000, 100).replace("\n", "\r\n"));
    List<Map.Entry<String, Long>> whole = records(Input.lines(file)).stream().toList();
    List<Map.Entry<String, Long>> pieces = new ArrayList<>();
    for (long from = 0, step = 1; from < Files.size(file); from += step, step += step / 4 + 1) {
      records(Input.lines(file).split(from, from + step)).forEach(pieces::add);
    }
    assertThat(pieces).hasSizeGreaterThan(100).isEqualTo(whole);
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 20, 3_000, 100_000})
  void recordsEndWhereTheJobSays(int longestQuote) throws Exception {
    Random random = new Random(Samples.SEED);
    List<Map.Entry<String, Long>> expected = new ArrayList<>();
    int[] sizes = {300_000, 0, 50, 280 * 1024 - 1, 10_000, 280 * 1024 + 1};
    for (int file = 0; file < sizes.length; file++) {
      boolean marked = file % 2 == 1;
      StringBuilder text = new StringBuilder();
      for (int room = sizes[file] - (marked ? 3 : 0); text.length() < room; ) {
        String quoted = "x;".repeat(random.nextInt(longestQuote + 1));
        String whole = random.nextInt(1000) + (quoted.isEmpty() ? ";" : "'" + quoted + "';");
        String record = whole.substring(0, Math.min(whole.length(), room - text.length()));
        expected.add(entry(record, file * FILE + text.length() + (marked ? 3 : 0)));
        text.append(record);
      }
      file("file" + file, (marked ? "\uFEFF" : "") + text);
    }
    Job<String, Long> job = job("Statements", Codec.STRING, Codec.LONG);
    assertPairs(own(job.run(Input.wholeFiles(List.of(folder)), (byte) '\'')), expected);
  }

  @Test
  void aRecordEndThatACutMisleadsFailsTheJob() throws Exception {
    Job<String, Long> job = job("Lenient", Codec.STRING, Codec.LONG);
    Path file = file("text", "\"" + "quoted line\n".repeat(30_000) + "\"\nlast\n");
    assertThatThrownBy(() -> job.run(Input.wholeFiles(List.of(file))))
        .hasMessageContainingAll("recordEnd", "text.size");
  }

  @Test
  void aRecordHasAtLeastOneByte() throws Exception {
    Job<String, Long> job = job("NeverAdvances", Codec.STRING, Codec.LONG);
    assertThat(own(job.run(Input.wholeFiles(List.of(file("text", "abc"))))).keys())
        .containsExactly("a", "b", "c");
  }

  @Test
  void aJobThatEndsItsRecordsTakesOnlyWholeFiles() throws Exception {
    Job<String, Long> job = job("NeverAdvances", Codec.STRING, Codec.LONG);
    Input lines = Input.lines(file("text", "abc"));
    assertThatThrownBy(() -> job.run(lines))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContainingAll("recordEnd", "Input.wholeFiles");
  }

  @ParameterizedTest
  @ValueSource(strings = {"UTF-16", "UTF-16LE", "UTF-16BE", "x-UTF-16LE-BOM", "X-UTF-32BE-BOM"})
  void refusesUtf16ByName(String charset) throws Exception {
    Path wide = Files.write(folder.resolve("wide"), "some words\n".getBytes(charset));
    assertThatThrownBy(() -> words().run(Input.lines(file("good", "a\n"), wide)))
        .isInstanceOf(FileTransferException.class)
        .hasMessageContainingAll(wide.toString(), "UTF-16");
  }

  @Test
  void refusesGzipAndMissingFilesByName() throws Exception {
    Path packed = folder.resolve("packed");
    try (OutputStream out = new GZIPOutputStream(Files.newOutputStream(packed))) {
      out.write(1);
    }
    assertThatThrownBy(() -> records(Input.lines(packed)))
        .hasMessageContainingAll("packed", "gzip");
    assertThat(records(Input.wholeFiles(List.of(packed)).binary()).size()).isOne();
    assertThatThrownBy(() -> records(Input.lines(folder.resolve("absent"))))
        .isInstanceOf(FileTransferException.class)
        .hasMessageContaining("absent");
  }

  @Test
  @Unchecked
  void takesALineOfAHundredMegabytes() throws Exception {
    Path file = file("text", "a,1\nb,2," + "x".repeat(100_000_000) + "\nc,3");
    assertThat(own(job("Latest", Codec.STRING, Codec.STRING).run(Input.lines(file))))
        .containsExactly(entry("a", "1"), entry("b", "2"), entry("c", "3"));
  }

  @Test
  void takesKeysLongerThanTheTablesArena() throws Exception {
    device.setMemoryLimit(2 << 20);
    String word = "x".repeat(200_000);
    String text = word + "a\nb\n" + word + "b\n" + word + "a\n";
    assertPairs(own(words().run(Input.lines(file("text", text)))), counts(text));
  }
}
