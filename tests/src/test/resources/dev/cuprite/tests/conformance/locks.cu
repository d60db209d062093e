// Each kernel adds to plain counters, so that a lock that fails loses updates.
#include <cuprite/lock.cuh>

#define KERNEL(name) __global__ void name(cuprite::Mutex* mutexes, int* totals, int count)

static_assert(sizeof(cuprite::Mutex) == 8, "Device.mutexes counts on this");

__device__ unsigned rank() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ unsigned pick(int count) { return rank() * 7 % count; }

// On the CPU device, sleeping lets the block's other threads run in the middle of the section.
__device__ void increment(int* total) {
  const int seen = *total;
  if (rank() % 61 == 0) __nanosleep(20);
  *total = seen + 1;
}

KERNEL(with) {
  mutexes[pick(count)].with([&] { increment(&totals[pick(count)]); });
}

KERNEL(lock_and_unlock) {
  mutexes[pick(count)].lock();
  increment(&totals[pick(count)]);
  mutexes[pick(count)].unlock();
}

KERNEL(guard) {
  cuprite::LockGuard guard(mutexes[pick(count)]);
  increment(&totals[pick(count)]);
}

KERNEL(mixed_forms) {
  cuprite::Mutex& mutex = mutexes[pick(count)];
  if (rank() % 97 == 0) {
    while (!mutex.try_lock()) {
    }
  } else if (rank() % 3 == 0) {
    mutex.lock();
  } else {
    return mutex.with([&] { increment(&totals[pick(count)]); });
  }
  increment(&totals[pick(count)]);
  mutex.unlock();
}

// The last mutex is always taken second.
KERNEL(nested) {
  mutexes[pick(count)].with([&] { mutexes[count].with([&] { increment(&totals[pick(count)]); }); });
}

KERNEL(block_scope) {
  __shared__ cuprite::BlockMutex mutex;
  __shared__ int total;
  if (threadIdx.x == 0) mutex.reset(), total = 0;
  __syncthreads();
  mutex.with([&] { increment(&total); });
  {
    cuprite::LockGuard guard(mutex);
    increment(&total);
  }
  __syncthreads();
  if (threadIdx.x == 0) totals[blockIdx.x] = total;
}

KERNEL(tickets) {
  totals[1 + rank()] = mutexes->with([&] { return totals[0]++; });
}

KERNEL(try_lock) {
  totals[0] = mutexes->try_lock();
  totals[1] = mutexes->try_lock();
  mutexes->unlock();
  totals[2] = mutexes->try_lock();
  mutexes->unlock();
}

// Warps queue behind a holder from the last to the first, and note the order they are served in.
KERNEL(fairness) {
  if (threadIdx.x % 32 != 0) return;
  const int warps = blockDim.x / 32, place = warps - 1 - threadIdx.x / 32;
  const auto wait_for_queue = [&](int length) {
    while (int(atomicAdd(reinterpret_cast<unsigned long long*>(mutexes), 0) >> 33) < length) {
    }
  };
  if (place > 0) wait_for_queue(place);
  cuprite::LockGuard guard(*mutexes);
  if (place == 0) wait_for_queue(warps);
  totals[1 + place] = totals[0]++;
}
