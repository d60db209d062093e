package dev.cuprite;

import static java.util.Objects.requireNonNull;

import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.List;

/**
 * A compiled MapReduce job. Any thread may run it, and several at once.
 *
 * <p>The {@code arguments} of a run fill the fields of the job's struct, in order, and are checked
 * as a kernel's are.
 *
 * @param <K> the type of the result's keys
 * @param <V> the type of the result's values
 */
public final class Job<K, V> implements AutoCloseable {
  /** What becomes of the pairs that {@code map} emits. */
  public enum Kind {
    // In the order of Rust's Mode.
    MAP_ONLY,
    GROUP,
    REDUCE,
    COMBINE
  }

  private static final String ALIAS = "cuprite_job";

  final Device device;
  final Codec<K> keyCodec;
  final Codec<V> valueCodec;
  private final NativeHandle handle;
  private final Kind kind;

  private Job(Device device, Codec<K> keyCodec, Codec<V> valueCodec, long handle) {
    this.device = device;
    this.keyCodec = keyCodec;
    this.valueCodec = valueCodec;
    this.handle = new NativeHandle(handle);
    kind = Kind.values()[JobNative.mode(handle)];
  }

  /**
   * Compiles the struct with this name, such as {@code WordCount} or {@code ns::Top<3>}.
   *
   * @throws CompileException with the compiler's log
   * @throws IllegalArgumentException if a codec does not suit the job's type
   */
  public static <K, V> Job<K, V> compile(
      Device device, String source, String name, Codec<K> keys, Codec<V> values) {
    return compile(device, source, CompileOptions.defaults(), name, keys, values);
  }

  /** The same, with defines, headers and other options. */
  public static <K, V> Job<K, V> compile(
      Device device,
      String source,
      CompileOptions options,
      String name,
      Codec<K> keys,
      Codec<V> values) {
    if (!name.matches("[\\w:<>, -]+")) {
      throw new IllegalArgumentException("\"" + name + "\" is not the name of a C++ struct");
    }
    String kernels =
        "\n\n#include <cuprite/mapreduce.cuh>\nusing %s = %s;\nCUPRITE_JOB(%1$s)\n"
            .formatted(ALIAS, name);
    try (Program program = device.compile(requireNonNull(source, "source") + kernels, options)) {
      return of(program, ALIAS, keys, values);
    }
  }

  /**
   * Takes a job from a program, perhaps a precompiled one, whose source has {@code
   * CUPRITE_JOB(name)}. The job stays usable when the program is closed.
   */
  public static <K, V> Job<K, V> of(Program program, String name, Codec<K> keys, Codec<V> values) {
    Device device = program.device();
    requireNonNull(name, "name");
    long job =
        program.call(
            handle ->
                JobNative.open(
                    device.handle(),
                    handle,
                    name,
                    keys.width,
                    keys.kind,
                    values.width,
                    values.kind));
    return new Job<>(device, keys, values, job);
  }

  /** Returns the device that the job runs on. */
  public Device device() {
    return device;
  }

  /** Returns which functions the job's struct has. */
  public Kind kind() {
    return kind;
  }

  /** Returns how Java sees the result's keys. */
  public Codec<K> keyCodec() {
    return keyCodec;
  }

  /** Returns how Java sees the result's values. */
  public Codec<V> valueCodec() {
    return valueCodec;
  }

  /** Runs the job and waits for its result. An interrupt cancels it. */
  public Result<K, V> run(Input input, Object... arguments) {
    try (JobRun<K, V> run = start(input, arguments)) {
      return run.result();
    }
  }

  /** Starts the job, and returns at once. */
  public JobRun<K, V> start(Input input, Object... arguments) {
    return start(false, input, arguments);
  }

  /**
   * Groups, combines or reduces pairs as if {@code map} had emitted them. For a job with {@code
   * combine}, that merges its results over parts of an input into the result over all of it.
   *
   * @param pairs from {@link Input#pairs} or {@link Input#of}
   */
  public Result<K, V> merge(Input pairs, Object... arguments) {
    try (JobRun<K, V> run = start(true, pairs, arguments)) {
      return run.result();
    }
  }

  private JobRun<K, V> start(boolean merging, Input input, Object[] arguments) {
    List<TypedBuffer<?>> uploaded = new ArrayList<>();
    CommandWriter writer = new CommandWriter(CommandWriter.wordsFor(arguments));
    try {
      input.write(device, writer, uploaded);
      for (Object argument : arguments) {
        writer.argument(argument);
      }
      writer.finish();
      long[] started =
          JobNative.start(
              handle.value(),
              merging,
              input.numbers,
              input.paths,
              writer.words(),
              writer.count(),
              writer.handleCount());
      return new JobRun<>(this, started[0], new Completion(device, started[1], 0));
    } finally {
      uploaded.forEach(TypedBuffer::close);
      Reference.reachabilityFence(writer);
      Reference.reachabilityFence(input);
      Reference.reachabilityFence(this);
    }
  }

  /** Runs that have started go on, and results stay usable. */
  @Override
  public void close() {
    handle.close();
  }
}
