// The little that CUB needs of libstdc++, so that the library does not depend on it.
#include <pthread.h>

// CUB includes <iostream> and uses no stream. These start the streams, up to GCC 12 and from 13 on.
extern "C" void _ZNSt8ios_base4InitC1Ev() {}
extern "C" void _ZNSt8ios_base4InitD1Ev() {}
extern "C" void _ZSt21ios_base_library_initv() {}

// Guards the first use of function-local statics. Recursive, because one static's initialiser may
// use another.
static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

extern "C" int __cxa_guard_acquire(long long* guard) {
  pthread_mutex_lock(&mutex);
  if (*(char*)guard == 0) return 1;
  pthread_mutex_unlock(&mutex);
  return 0;
}

extern "C" void __cxa_guard_release(long long* guard) noexcept {
  __atomic_store_n((char*)guard, 1, __ATOMIC_RELEASE);
  pthread_mutex_unlock(&mutex);
}
