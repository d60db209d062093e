// As much of the HTML standard's tokeniser as it takes to find the links that a browser would.
#pragma once
#include <cuprite/bytes.cuh>

namespace html {

using cuprite::Bytes;

__device__ inline bool isSpace(unsigned char c) {
  return c == ' ' || c == '\t' || c == '\n' || c == '\r' || c == '\f';
}

__device__ inline bool isLetter(unsigned char c) { return unsigned((c | 0x20) - 'a') < 26; }

__device__ inline bool endsName(unsigned char c) { return isSpace(c) || c == '/' || c == '>'; }

// `letters` has only letters. Case does not count.
__device__ inline bool spells(Bytes name, Bytes letters) {
  if (name.size != letters.size) return false;
  for (long long at = 0; at < name.size; ++at) {
    if ((name[at] | 0x20) != (letters[at] | 0x20)) return false;
  }
  return true;
}

__device__ inline bool isNameAt(Bytes text, long long at, Bytes name) {
  return spells(text.slice(at, at + name.size), name) && endsName(text[at + name.size]);
}

// `at` is that of the "<!--". Returns that of the closing '>'.
__device__ inline long long commentEnd(Bytes text, long long at) {
  long long end = text.find('>', at + 4);
  while (end < text.size && !text.slice(end - 2).startsWith("--") &&
         !(end >= at + 7 && text.slice(end - 3).startsWith("--!"))) {
    end = text.find('>', end + 1);
  }
  return end;
}

__device__ inline bool holdsOnlyText(Bytes name) {
  return spells(name, "script") || spells(name, "style") || spells(name, "textarea") ||
         spells(name, "title") || spells(name, "xmp") || spells(name, "iframe") ||
         spells(name, "noembed") || spells(name, "noframes");
}

// Where the end tag of such an element starts. Between "<!--" and "-->", a script may write
// another.
__device__ inline long long textEnd(Bytes text, long long at, Bytes name) {
  const bool script = spells(name, "script");
  bool escaped = false, nested = false;
  for (at = text.find('<', at); at < text.size;) {
    if (text[at + 1] == '/' && isNameAt(text, at + 2, name)) {
      if (!nested) break;
      nested = false;
    }
    nested = nested || (escaped && isNameAt(text, at + 1, name));
    escaped = escaped || (script && text.slice(at).startsWith("<!--"));
    const long long next = text.find('<', at + 1);
    if (escaped && text.slice(0, next).find("-->", at) < next) escaped = nested = false;
    at = next;
  }
  return at;
}

// Steps to a tag's '>', or to the end of the text, and returns the value of its first href.
__device__ inline Bytes readAttributes(Bytes text, long long& at) {
  Bytes href;
  for (bool found = false;;) {
    while (isSpace(text[at]) || text[at] == '/') ++at;
    if (at >= text.size || text[at] == '>') return href;
    const long long start = at++;
    while (at < text.size && !endsName(text[at]) && text[at] != '=') ++at;
    const bool wanted = !found && spells(text.slice(start, at), "href");
    found = found || wanted;
    while (isSpace(text[at])) ++at;
    if (text[at] != '=') continue;
    for (++at; isSpace(text[at]);) ++at;
    const bool quoted = text[at] == '"' || text[at] == '\'';
    const long long from = at + quoted;
    if (quoted) {
      at = text.find(text[at], from);
    } else {
      while (at < text.size && !isSpace(text[at]) && text[at] != '>') ++at;
    }
    if (wanted) href = text.slice(from, at);
    at += quoted;
  }
}

// Steps past the tag, comment or declaration at `at`, or else past one byte. A start tag takes its
// element's content with it if that is only text.
__device__ inline long long markupEnd(Bytes text, long long at) {
  if (text[at] != '<') return at + 1;
  const bool closing = text[at + 1] == '/';
  const long long start = at + 1 + closing;
  if (isLetter(text[start])) {
    for (at = start; at < text.size && !endsName(text[at]);) ++at;
    const Bytes name = text.slice(start, at);
    readAttributes(text, at);
    return !closing && holdsOnlyText(name) ? textEnd(text, at, name) : at;
  }
  if (text.slice(at).startsWith("<!--")) return commentEnd(text, at);
  return closing || text[start] == '!' || text[start] == '?' ? text.find('>', at) : at + 1;
}

// If `markup` starts with a whole <a> tag, its href as it is written but for space around it.
__device__ inline Bytes linkOf(Bytes markup) {
  if (markup[0] != '<' || !isNameAt(markup, 1, "a")) return {};
  long long at = 2;
  const Bytes href = readAttributes(markup, at);
  return at < markup.size ? href.trim() : Bytes();
}

// A link with its character references replaced, and without the tabs and line ends in it, which
// are no part of a URL.
struct Unescaped {
  static constexpr unsigned replacement = 0xfffd;

  Bytes text;

  template <class Take>
  __device__ void each(Take& take) const {
    for (long long at = 0; at < text.size;) {
      const unsigned char c = text[at++];
      const unsigned code = c == '&' ? reference(at) : c == 0 ? replacement : c;
      if (c >= 0x80) {
        take(c);
      } else if (code != '\t' && code != '\n' && code != '\r') {
        cuprite::encodeUtf8(code, take);
      }
    }
  }

  // Steps past what follows an '&', if that is a number or one of XML's five names.
  __device__ unsigned reference(long long& at) const {
    const auto skips = [&](Bytes name) {
      const bool found = text.slice(at).startsWith(name);
      if (found) at += name.size;
      return found;
    };
    if (skips("lt;")) return '<';
    if (skips("gt;")) return '>';
    if (skips("quot;")) return '"';
    if (skips("apos;")) return '\'';
    if (skips("amp;") || text[at] != '#') return '&';

    const bool hex = (text[at + 1] | 0x20) == 'x';
    const unsigned base = hex ? 16 : 10;
    long long end = at + 1 + hex;
    unsigned code = 0;
    for (;; ++end) {
      const unsigned c = text[end], digit = isLetter(c) ? (c | 0x20) - 'a' + 10 : c - '0';
      if (digit >= (isLetter(c) ? base : 10)) break;
      code = min(code * base + digit, 0x110000u);
    }
    if (end == at + 1 + hex) return '&';
    at = end + (text[end] == ';');
    return code == 0 || code > 0x10ffff || code >> 11 == 0xd800 >> 11 ? replacement : code;
  }
};

}  // namespace html
