package dev.cuprite.bench;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/**
 * Generated logs in the combined format. URLs have Zipf's frequencies, and each of a million
 * clients makes its requests in short visits.
 */
record AccessLogs(List<Path> files, long requests) {
  private static final int BLOCK_BYTES = 1 << 20;
  private static final int LONGEST_LINE = 512;
  private static final int URLS = 100_000;
  private static final int MEAN_VISIT = 8;

  private static final byte[][] OCTETS = table(256, i -> "." + i);
  private static final byte[][] TIMES =
      table(3600, i -> " - - [19/May/2015:20:%02d:%02d +0000] ".formatted(i / 60, i % 60));
  private static final byte[][] REQUESTS =
      table(URLS, i -> "\"GET " + url(i) + " HTTP/1.1\" 200 " + (i * 7919 % 90_000));
  private static final byte[][] ENDS =
      table(
          64,
          i ->
              " \"%s\" \"Mozilla/5.0 (X11; Linux x86_64; rv:%d.0) Gecko/20100101 Firefox/%2$d.0\"\n"
                  .formatted(i % 4 == 0 ? "-" : "https://example.com" + url(i), 70 + i));

  static AccessLogs write(long bytes) throws IOException {
    List<Path> files = Corpus.newFiles(bytes);
    long requests =
        IntStream.range(0, files.size())
            .parallel()
            .mapToLong(i -> write(files.get(i), bytes / files.size(), new SplittableRandom(i)))
            .sum();
    return new AccessLogs(files, requests);
  }

  List<Path> tenth() {
    return files.subList(0, files.size() / 10);
  }

  private static long write(Path file, long bytes, SplittableRandom random) {
    ByteBuffer block = ByteBuffer.allocate(BLOCK_BYTES);
    double logRange = Math.log(URLS + 1.0);
    long lines = 0;
    int client = 0;
    try (OutputStream out = Files.newOutputStream(file)) {
      for (long left = bytes; left > LONGEST_LINE; left -= block.position()) {
        block.clear();
        for (long size = Math.min(left, BLOCK_BYTES); block.position() + LONGEST_LINE < size; ) {
          client = random.nextInt(MEAN_VISIT) == 0 ? random.nextInt(1 << 20) : client;
          block.put((byte) '1').put((byte) '0').put(OCTETS[client >> 16]);
          block.put(OCTETS[(client >> 8) & 0xff]).put(OCTETS[client & 0xff]);
          block.put(TIMES[(int) (lines++ / 1000 % TIMES.length)]);
          block.put(REQUESTS[(int) Math.exp(random.nextDouble() * logRange) - 1]);
          block.put(ENDS[client % ENDS.length]);
        }
        out.write(block.array(), 0, block.position());
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return lines;
  }

  private static String url(int number) {
    return switch (number % 4) {
      case 0 -> "/p/" + number;
      case 1 -> "/images/photo-" + number + ".png";
      case 2 -> "/blog/2015/05/notes-on-topic-" + number + ".html";
      default -> "/search?source=feed&lang=en&query=term" + number;
    };
  }

  private static byte[][] table(int size, IntFunction<String> text) {
    return IntStream.range(0, size)
        .mapToObj(text)
        .map(s -> s.getBytes(US_ASCII))
        .toArray(byte[][]::new);
  }
}
