// The jobs of the wordcount and match commands.
#include <cuprite/mapreduce.cuh>

struct WordCount : cuprite::Sum<long long> {
  using Key = cuprite::Bytes;

  // For each code point its lower case, or 0 if it is no letter, mark or number.
  const unsigned* lower;

  template <class Emit>
  __device__ void map(cuprite::Window window, Emit& emit) const {
    const cuprite::Bytes text = window.text;
    long long at = firstStart(window);
    while (true) {
      long long start = at;
      while (start < window.end && fold(text.nextCodePoint(at)) == 0) start = at;
      if (start >= window.end) return;
      long long end = at;
      while (fold(text.nextCodePoint(at)) != 0) end = at;
      emit(cuprite::generate([=, *this](auto& take) {
             for (long long next = start; next < end;) {
               cuprite::encodeUtf8(fold(text.nextCodePoint(next)), take);
             }
           }),
           1);
    }
  }

  __device__ unsigned fold(unsigned code) const { return __ldg(lower + code); }

  // Steps over the character or word that began in an earlier window.
  __device__ long long firstStart(cuprite::Window window) const {
    if (window.begin == 0) return 0;
    long long lead = window.begin - 1;
    while (lead > window.begin - 4 && (window.text[lead] & 0xc0) == 0x80) --lead;
    long long at = lead;
    bool inWord = false;
    while (at < window.begin || (inWord && at < window.end)) {
      inWord = fold(window.text.nextCodePoint(at)) != 0;
    }
    return at;
  }
};
CUPRITE_JOB(WordCount)

struct Match {
  using Key = int;
  using Value = long long;

  const unsigned char* wanted;
  int size;

  template <class Emit>
  __device__ void map(cuprite::Window window, Emit& emit) const {
    const cuprite::Bytes text(wanted, size), reach = window.text.slice(0, window.end + size - 1);
    for (long long at = reach.find(text, window.begin); at < window.end && at < reach.size;
         at = reach.find(text, at + 1)) {
      emit(window.file, window.offset + at);
    }
  }
};
CUPRITE_JOB(Match)
