package dev.cuprite.bench;

import dev.cuprite.CompileOptions;
import dev.cuprite.Device;
import dev.cuprite.DeviceBuffer;
import dev.cuprite.ElementType;
import dev.cuprite.Grid;
import dev.cuprite.Program;
import dev.cuprite.bench.Target.Needs;
import java.util.Arrays;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.State;

/** The time of one critical section under lock.cuh, beside cuda::binary_semaphore. */
@State(Scope.Thread)
public class Locks {
  private static final int THREADS = 16_896;
  private static final String ONE = "locks=1";
  private static final String MANY = "locks=own,4096";

  private static final String SOURCE =
      """
      #ifdef PEER
      #include <cuda/semaphore>
      struct alignas(8) Lock {
        cuda::binary_semaphore<cuda::thread_scope_device> semaphore{1};
        void lock() { semaphore.acquire(); }
        void unlock() { semaphore.release(); }
      };
      #else
      #include <cuprite/lock.cuh>
      using Lock = cuprite::Mutex;
      #endif

      __global__ void prepare(Lock* locks) { new (&locks[blockIdx.x * blockDim.x + threadIdx.x]) Lock(); }

      __global__ void contend(Lock* locks, int* totals, int count, int rounds) {
        const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
        unsigned random = thread * 2654435761u + 1;
        for (int round = 0; round < rounds; ++round) {
          random ^= random << 13, random ^= random >> 17, random ^= random << 5;
          const unsigned i = count ? random & (count - 1) : thread;
      #ifdef WITH
          locks[i].with([&] { totals[i] += 1; });
      #else
          locks[i].lock();
          totals[i] += 1;
          locks[i].unlock();
      #endif
        }
      }
      """;

  /** How many locks the threads pick from at random, or {@code own} for one each. */
  @Param({"1", "own", "4096"})
  public String locks = "";

  @Benchmark
  @Target(
      value = "Mutex.with, 16,896 threads on one",
      only = ONE,
      peer = "semaphore",
      speedup = 10,
      needs = Needs.GPU)
  @Target(
      value = "Mutex.with, {locks} locks",
      only = MANY,
      peer = "semaphore",
      speedup = 1,
      needs = Needs.GPU)
  public void with(Stopwatch watch) throws InterruptedException {
    measure("WITH", watch);
  }

  @Benchmark
  @Target(
      value = "Mutex.lock, 16,896 threads on one",
      only = ONE,
      peer = "semaphore",
      speedup = 2,
      needs = Needs.GPU)
  @Target(
      value = "Mutex.lock, {locks} locks",
      only = MANY,
      peer = "semaphore",
      speedup = 1,
      needs = Needs.GPU)
  public void lock(Stopwatch watch) throws InterruptedException {
    measure("PLAIN", watch);
  }

  @Benchmark
  public void semaphore(Stopwatch watch) throws InterruptedException {
    measure("PEER", watch);
  }

  private void measure(String form, Stopwatch watch) throws InterruptedException {
    Device device = Rig.device();
    Grid grid = Grid.of(THREADS / 128, 128);
    int count = locks.equals("own") ? 0 : Integer.parseInt(locks);
    // Enough that the launch itself does not count.
    int rounds = count == 1 ? 1 : 200;
    try (Program program = device.compile(SOURCE, CompileOptions.defaults().withDefine(form));
        DeviceBuffer<long[]> mutexes = device.mutexes(THREADS);
        DeviceBuffer<int[]> totals = device.allocate(ElementType.INT, THREADS)) {
      var contend = program.kernel("contend");
      device.queue().launch(program.kernel("prepare"), grid, mutexes);
      device.queue().launch(contend, grid, mutexes, totals, count, 0).waitFor();
      long start = System.nanoTime();
      device.queue().launch(contend, grid, mutexes, totals, count, rounds).waitFor();
      watch.record((System.nanoTime() - start) / (double) THREADS / rounds);
      if (Arrays.stream(totals.toArray()).sum() != THREADS * rounds) {
        throw new IllegalStateException(form + " lost updates");
      }
    }
  }
}
