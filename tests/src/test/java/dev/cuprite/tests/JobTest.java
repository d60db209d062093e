package dev.cuprite.tests;

import static java.util.Map.entry;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.summingLong;
import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cuprite.Codec;
import dev.cuprite.Column;
import dev.cuprite.CompileException;
import dev.cuprite.CompileOptions;
import dev.cuprite.DeviceBuffer;
import dev.cuprite.ElementType;
import dev.cuprite.Input;
import dev.cuprite.Job;
import dev.cuprite.JobRun;
import dev.cuprite.Request;
import dev.cuprite.Result;
import dev.cuprite.junit.Unchecked;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CancellationException;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Each kind of job against plain Java, with ample memory and under a limit that makes it spill. */
@Unchecked
class JobTest extends JobCase {
  private static final long AMPLE = Long.MAX_VALUE;
  private static final long TIGHT = 2 << 20;

  private static final Codec<String> TAGGED_INT =
      Codec.variable(cell -> (char) cell.get(3) + "" + cell.getInt(4), text -> new byte[0]);

  private void limitMemory(boolean tight) {
    device.setMemoryLimit(tight ? TIGHT : AMPLE);
  }

  @ParameterizedTest
  @CsvSource({"1,false", "100,false", "200000,false", "1,true", "200000,true"})
  void combinesByteStringKeys(int distinct, boolean tight) throws Exception {
    limitMemory(tight);
    String text = text(200_000, distinct);
    Result<String, Long> result = own(words().run(Input.lines(file("text", text))));
    assertPairs(result, counts(text));
    assertThat(result.counter(0)).isEqualTo(200_000);
    assertThat(result.counter(1)).isEqualTo(text.lines().count());
    assertThat(device.memory().peakBytes()).isLessThanOrEqualTo(tight ? TIGHT : AMPLE);
  }

  @Test
  void tellsKeysApartWhenEveryHashIsTheSame() throws Exception {
    String source =
        """
        #include <cuprite/mapreduce.cuh>
        template <int weight> struct Lines : cuprite::Sum<long long> {
          using Key = cuprite::Bytes;
          template <class Emit> __device__ static void map(cuprite::Bytes line, Emit& emit) {
            emit(line, weight);
          }
        };
        """;
    CompileOptions colliding = CompileOptions.defaults().withDefine("CUPRITE_HASH_BITS", 0);
    Job<String, Long> job =
        own(Job.compile(device, source, colliding, "Lines<1>", Codec.STRING, Codec.LONG));
    String text = text(5_000, 700).replace(' ', '\n') + "1\0\n1\0\0\n";
    assertPairs(own(job.run(Input.lines(file("text", text)))), counts(text));
  }

  @ParameterizedTest
  @CsvSource({"1,false", "5000,false", "300000,false", "300000,true"})
  void sumsAcrossBothHalvesOfALong(int keys, boolean tight) {
    limitMemory(tight);
    long scale = -123_456_789;
    Map<Integer, Long> sums =
        spreadPairs(300_000, keys, 1).stream()
            .collect(
                groupingBy(
                    Map.Entry::getKey, TreeMap::new, summingLong(pair -> pair.getValue() * scale)));
    Job<Integer, Long> job = job("Sums", Codec.INT, Codec.LONG);
    assertPairs(own(job.run(Input.range(0, 300_000), keys, scale)), List.copyOf(sums.entrySet()));
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 8, 5000})
  void combinesStructs(int keys) {
    Codec<List<Long>> range =
        Codec.fixed(
            24,
            cell -> List.of(cell.getLong(), cell.getLong(), cell.getLong()),
            (cell, value) -> value.forEach(cell::putLong));
    long n = 200_000;
    assertPairs(
        own(job("Ranges", Codec.INT, range).run(Input.range(0, n), keys)),
        IntStream.range(0, keys)
            .mapToObj(key -> entry(key, List.of((long) key, n - keys + key, n / keys)))
            .toList());
  }

  @ParameterizedTest
  @CsvSource({"100000,2,false", "100000,2,true", "2,100000,true", "1000,0,false", "0,1,false"})
  void mapsInTheOrderOfTheInput(int indices, int copies, boolean tight) {
    limitMemory(tight);
    assertPairs(spread(indices, 1000, copies), spreadPairs(indices, 1000, copies));
  }

  @ParameterizedTest
  @CsvSource({"1,false", "1000,false", "1,true", "3,true", "1000,true", "300000,true"})
  void groupsAndReducesValuesInTheirOrder(int keys, boolean tight) {
    limitMemory(tight);
    Map<Integer, List<Long>> groups =
        spreadPairs(300_000, keys, 1).stream()
            .collect(
                groupingBy(
                    Map.Entry::getKey, TreeMap::new, mapping(Map.Entry::getValue, toList())));
    Input pairs = Input.of(spread(300_000, keys, 1));
    try (Result<Integer, Long> grouped = job("Grouped", Codec.INT, Codec.LONG).run(pairs)) {
      Samples.assertSame(
          grouped.toGroups().entrySet().toArray(), groups.entrySet().toArray(), "groups");
    }
    assertPairs(
        own(job("Digests", TAGGED_INT, Codec.LONG).run(pairs)),
        groups.entrySet().stream()
            .map(
                group ->
                    entry(
                        ":" + group.getKey(),
                        group.getValue().stream().reduce(1L, (a, b) -> 31 * a + b)))
            .toList());
    assertThat(device.memory().pinnedBytes() > 0).isEqualTo(tight);
  }

  @Test
  void combinesByteStringValuesInOrder() throws Exception {
    Path file = file("log", "b,1\na, x \nb,22\n,empty\nc\nb,333\n");
    assertThat(own(job("Latest", Codec.STRING, Codec.STRING).run(Input.lines(file))))
        .containsExactly(entry("", "empty"), entry("a", "x"), entry("b", "333"), entry("c", ""));
  }

  @Test
  void keepsDistinctKeysAndParsesOnlyWholeIntegers() throws Exception {
    String lines =
        "7\n+7\n-9223372036854775808\n9223372036854775807\n9223372036854775808\n1x\n-\n0";
    Job<Long, Codec.None> job = job("Numbers", Codec.LONG, Codec.NONE);
    assertThat(own(job.run(Input.lines(file("numbers", lines)))).keys())
        .containsExactly(Long.MIN_VALUE, -1L, 0L, 7L, Long.MAX_VALUE);
  }

  @Test
  void readsRowsWithSideBuffersAndSortsFloats() {
    Input rows = Input.rows(own(device.upload(new float[] {1, 2, -3, -4, 0, -1, -9, 0})), 2);
    DeviceBuffer<float[]> weights = own(device.upload(new float[] {1, 10}));
    Result<Long, Float> dots = own(job("Dots", Codec.LONG, Codec.FLOAT).run(rows, weights, 0.5f));
    assertThat(own(dots.valueBuffer(ElementType.FLOAT)).toArray())
        .containsExactly(21.5f, -42.5f, -9.5f, -8.5f);
    assertThat(own(dots.sortedByValue()).keys()).containsExactly(1L, 2L, 3L, 0L);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void sortsAndCutsResults(boolean tight) throws Exception {
    limitMemory(tight);
    String text = text(200_000, 50_000);
    Result<String, Long> result = own(words().run(Input.lines(file("text", text))));
    List<Map.Entry<String, Long>> expected = new ArrayList<>(counts(text));
    expected.sort(Map.Entry.comparingByValue(Comparator.reverseOrder()));
    for (int count : new int[] {0, 1, 37, 20_000}) {
      assertThat(result.top(count)).isEqualTo(expected.subList(0, count));
    }
    Result<String, Long> all = own(result.largestFirst(Long.MAX_VALUE));
    assertPairs(all, expected);
    assertPairs(own(all.sortedByKey()), counts(text));
    assertThat(all.keys(100, 40_000))
        .isEqualTo(expected.subList(100, 40_000).stream().map(Map.Entry::getKey).toList());
  }

  @Test
  void writesRowsThatStayRows() throws Exception {
    Result<String, Long> result = own(words().run(Input.lines(file("text", "a\tb c\\ é é"))));
    result.writeTo(folder.resolve("out"));
    assertThat(Files.readString(folder.resolve("out"))).isEqualTo("a\\tb\t1\nc\\\\\t1\né\t2\n");
    spread(2, 10, 1).writeTo(folder.resolve("out"));
    assertThat(Files.readString(folder.resolve("out"))).isEqualTo("-5\t0\n4\t1\n");
  }

  @Test
  void mergesPairsFromTheHostWithTheJobsCombine() {
    Column<String> keys = Column.of(Codec.STRING, List.of("b", "a", "b", ""));
    Column<String> copy = Column.of(Codec.STRING, 4, keys.data(), keys.offsets());
    Input pairs = Input.pairs(copy, Column.of(Codec.LONG, List.of(1L, 2L, 3L, 4L)));
    Result<String, Long> merged = own(words().merge(pairs));
    assertThat(merged.toMap()).containsExactly(entry("", 4L), entry("a", 2L), entry("b", 4L));
    assertThat(merged.values().data().order()).isEqualTo(ByteOrder.LITTLE_ENDIAN);
    assertThatIllegalArgumentException()
        .isThrownBy(
            () ->
                Column.of(
                    Codec.STRING,
                    2,
                    ByteBuffer.allocate(2),
                    LongBuffer.wrap(new long[] {0, 9, 2})));
  }

  @Test
  void runsAsARequestAndCanBeCancelledMidway() throws Exception {
    Job<Integer, Long> job = job("Sums", Codec.INT, Codec.LONG);
    try (JobRun<Integer, Long> run = job.start(Input.range(0, 1L << 40), 10, 1)) {
      Waiting.eventually("the job advances", () -> run.progress() > 0);
      assertThat(run.request().cancel()).isTrue();
      assertThatThrownBy(run::result).isInstanceOf(CancellationException.class);
    }
    Waiting.eventually("its memory is back", () -> device.memory().usedBytes() == 0);

    try (JobRun<Integer, Long> run = job.start(Input.range(0, 4), 1, 1)) {
      Request.waitAll(run.request());
      assertThat(run.progress()).isEqualTo(1);
      assertThat(own(run.result())).containsExactly(entry(0, 6L));
      assertThatIllegalStateException().isThrownBy(run::result);
    }
  }

  @Test
  void endsWhenItsThreadIsInterruptedOrItsDeviceClosed() throws Exception {
    Job<Integer, Long> job = job("Sums", Codec.INT, Codec.LONG);
    Input endless = Input.range(0, 1L << 40);
    var waiting = Waiting.parked(() -> job.run(endless, 10, 1));
    waiting.thread().interrupt();
    assertThatThrownBy(waiting::join).hasMessageContaining("interrupted");
    Waiting.eventually("its memory is back", () -> device.memory().usedBytes() == 0);

    try (JobRun<Integer, Long> run = job.start(endless, 10, 1)) {
      device.close();
      assertThatThrownBy(run::result).hasMessageContaining("closed");
    }
  }

  @Test
  void runsSeveralTimesAtOnceAndOutlivesItsJob() {
    Job<Integer, Long> job = job("Sums", Codec.INT, Codec.LONG);
    List<JobRun<Integer, Long>> runs =
        IntStream.range(0, 8).mapToObj(i -> own(job.start(Input.range(0, 1001), 1, i))).toList();
    job.close();
    for (int i = 0; i < runs.size(); i++) {
      assertThat(own(runs.get(i).result()).top(1)).containsExactly(entry(0, 500_500L * i));
    }
  }

  @Test
  void readsSucceedWhenItIsAJobThatNoticesTheirEnd() throws InterruptedException {
    Job<Integer, Long> job = job("Sums", Codec.INT, Codec.LONG);
    DeviceBuffer<int[]> seven = ints(7);
    for (int round = 0; round < 20; round++) {
      int[] host = new int[1];
      Request read = queue.read(seven, host);
      job.run(Input.range(0, 100), 1, 1).close();
      read.waitFor();
      assertThat(host).containsExactly(7);
    }
  }

  @Test
  void failsWithTheWorkThatWasToWriteItsInput() {
    DeviceBuffer<float[]> data = own(device.allocate(ElementType.FLOAT, 2));
    queue.after(failedGate("no data")).fill(data, 1f);
    Job<Long, Float> job = job("Dots", Codec.LONG, Codec.FLOAT);
    assertThatThrownBy(() -> job.run(Input.rows(data, 2), data, 0f))
        .hasMessageContaining("no data");
  }

  @Test
  void noticesAMapThatIsNotRepeatable() {
    Job<Integer, Integer> job = job("Impure", Codec.INT, Codec.INT);
    assertThatThrownBy(() -> job.run(Input.range(0, 100), zeros(100)))
        .hasMessageContaining("when it ran again");
  }

  @Test
  void refusesWhatDoesNotSuitTheJob() {
    Job<Long, Float> dots = job("Dots", Codec.LONG, Codec.FLOAT);
    DeviceBuffer<float[]> floats = own(device.allocate(ElementType.FLOAT, 2));
    Input rows = Input.rows(floats, 2);
    Map<String, Runnable> misuses =
        Map.of(
            "value's Codec must be for a floating", () -> job("Dots", Codec.LONG, Codec.INT),
            "CUPRITE_JOB(Nothing)", () -> job("Nothing", Codec.LONG, Codec.INT),
            "has 2 fields, but was given 1", () -> dots.run(rows, floats),
            "field 1 is a pointer to a floating", () -> dots.run(rows, zeros(2), 0f),
            "given the double 0.1", () -> dots.run(rows, floats, 0.1),
            "takes rows of a buffer, but", () -> dots.run(Input.range(0, 1), floats, 0f),
            "but an integer of 4", () -> dots.run(Input.rows(zeros(2), 1), floats, 0f),
            "takes records of files", () -> words().run(Input.text(List.of(folder))),
            "as a key a byte string", () -> words().merge(Input.of(spread(1, 1, 1))),
            "do not fit",
                () -> job("Impure", Codec.INT, Codec.INT).run(Input.range(0, 1L << 32), zeros(1)));
    misuses.forEach(
        (message, misuse) ->
            assertThatIllegalArgumentException()
                .isThrownBy(misuse::run)
                .withMessageContaining(message));
    Result<Integer, Long> result = spread(4, 1, 1);
    assertThatIllegalStateException().isThrownBy(result::toMap).withMessageContaining("toGroups");
    result.close();
    assertThatIllegalStateException().isThrownBy(result::keys).withMessageContaining("closed");
  }

  @Test
  void refusesKeysWithPadding() {
    String source =
        """
        #include <cuprite/mapreduce.cuh>
        struct Padded : cuprite::Distinct {
          struct Key { char a; int b; };
          template <class Emit> __device__ static void map(int i, Emit& emit) { emit({0, i}); }
        };
        """;
    assertThatThrownBy(() -> Job.compile(device, source, "Padded", Codec.LONG, Codec.NONE))
        .isInstanceOf(CompileException.class)
        .hasMessageContaining("no padding");
  }
}
