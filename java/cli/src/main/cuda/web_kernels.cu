// The jobs of the page-rank, page-views and links commands.
#include <cuprite/mapreduce.cuh>

#include "access_log.cuh"
#include "html.cuh"

// Servers escape a CR in a request, so a lone one ends a line too. Counter 0 is the lines that are
// neither blank nor a request.
template <class Emit, class Take>
__device__ void eachRequest(Bytes lines, Emit& emit, Take take) {
  for (long long start = 0, end; start < lines.size; start = end + 1) {
    end = lines.find('\r', start);
    const Bytes line = lines.slice(start, end).trim();
    const LoggedRequest request = parseRequest(line);
    if (!request.url.empty()) {
      take(request);
    } else if (!line.empty()) {
      emit.count(0);
    }
  }
}

struct PageRank : cuprite::Sum<long long> {
  using Key = Bytes;

  template <class Emit>
  __device__ static void map(Bytes line, Emit& emit) {
    eachRequest(line, emit, [&](LoggedRequest request) { emit(request.url, 1); });
  }
};
CUPRITE_JOB(PageRank)

// A key is a hash, the client, a space and the URL. Results are sorted by key, and the hash lets
// that tell nearly any two visits apart by their first bytes.
struct Visits : cuprite::Distinct {
  using Key = Bytes;

  template <class Emit>
  __device__ static void map(Bytes line, Emit& emit) {
    eachRequest(line, emit, [&](LoggedRequest request) {
      const auto visit = cuprite::join(request.client, ' ', request.url);
      unsigned hash = 0;
      auto mix = [&](unsigned char byte) { hash = (hash ^ byte) * 0x01000193; };
      visit.each(mix);
      emit(cuprite::join(hash, visit));
    });
  }
};
CUPRITE_JOB(Visits)

struct PageViews : cuprite::Sum<long long> {
  using Key = Bytes;

  template <class Emit>
  __device__ static void map(Bytes visit, cuprite::None, Emit& emit) {
    emit(visit.slice(visit.find(' ', sizeof(unsigned)) + 1), 1);
  }
};
CUPRITE_JOB(PageViews)

// A key is a link, a zero byte that no link has, and the number of its file.
struct Links : cuprite::Distinct {
  using Key = Bytes;

  // A record is a piece of markup and the text after it.
  __device__ static long long recordEnd(Bytes page, long long start) {
    return page.find('<', html::markupEnd(page, start));
  }

  template <class Emit>
  __device__ static void map(cuprite::Record markup, Emit& emit) {
    const Bytes link = html::linkOf(markup);
    if (!link.empty()) emit(cuprite::join(html::Unescaped{link}, '\0', markup.file));
  }
};
CUPRITE_JOB(Links)
