// Lines of a web server's log: client ident user [time] "METHOD url HTTP/1.1" status ...
#pragma once
#include <cuprite/bytes.cuh>

using cuprite::Bytes;

struct LoggedRequest {
  Bytes client, url;
};

// The URL is empty if the line is not in the common or combined format, or names none. What follows
// the status is not read, so a line that is cut short there still counts.
__device__ inline LoggedRequest parseRequest(Bytes line) {
  const long long clientEnd = line.find(' '), identEnd = line.find(' ', clientEnd + 1);
  const long long time = line.find(" [", identEnd + 1);
  // A user's name may have spaces, but then so would a format with a virtual host in front.
  if (line.slice(clientEnd, identEnd) != " -" && line.find(' ', identEnd + 1) != time) return {};

  const long long method = line.find("] \"", time) + 3;
  long long at = method;
  while ((line[at] >= 'A' && line[at] <= 'Z') || line[at] == '-' || line[at] == '_') ++at;
  if (at == method || line[at] != ' ') return {};

  // The request ends at the quote before the status. Servers escape a quote inside it.
  const auto isDigit = [&](long long i) { return line[i] >= '0' && line[i] <= '9'; };
  long long end = at;
  for (bool found = false; !found;) {
    end = line.find('"', end + 1);
    if (end == line.size) return {};
    long long slashes = 0;
    while (line[end - 1 - slashes] == '\\') ++slashes;
    found = slashes % 2 == 0 && line[end + 1] == ' ' && isDigit(end + 2) && isDigit(end + 3) &&
            isDigit(end + 4) && line[end + 5] <= ' ';
  }

  // HTTP/0.9 names no protocol.
  long long space = end - 1;
  while (line[space] != ' ') --space;
  if (line.slice(space).startsWith(" HTTP/")) end = space;
  return {line.slice(0, clientEnd), line.slice(at, end).trim()};
}
