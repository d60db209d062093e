package dev.cuprite.codegen;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import javax.lang.model.SourceVersion;

/** Java names for C++ ones. */
final class JavaNames {
  private static final Pattern WORD = Pattern.compile("[\\p{L}\\p{Nd}]+");
  private static final Pattern COMMENT = Pattern.compile("//[^\\n]*|/\\*.*?\\*/", Pattern.DOTALL);

  /** A type, then the declared name, then perhaps array bounds. */
  private static final Pattern DECLARATION =
      Pattern.compile("[^\\[]+[\\s*&>]([A-Za-z]\\w*)\\s*(?:\\[.*)?", Pattern.DOTALL);

  private static final Set<String> TYPE_WORDS =
      Set.of(
          "const", "unsigned", "signed", "bool", "char", "short", "int", "long", "float", "double");

  private JavaNames() {}

  static String upperCamel(String text) {
    return WORD.matcher(text)
        .results()
        .map(word -> Character.toUpperCase(word.group().charAt(0)) + word.group().substring(1))
        .collect(joining());
  }

  /** A plain name stays as it is, and {@code ns::sum<float,4>} gives {@code nsSumFloat4}. */
  static String method(String kernel) {
    if (SourceVersion.isIdentifier(kernel)) {
      return kernel;
    }
    String joined = upperCamel(kernel);
    return Character.toLowerCase(joined.charAt(0)) + joined.substring(1);
  }

  /** Adds {@code _} until the name is no keyword and not taken, and takes it. */
  static String claim(String name, Set<String> taken) {
    String free = name;
    while (SourceVersion.isKeyword(free) || !taken.add(free)) {
      free += "_";
    }
    return free;
  }

  /**
   * The names in a kernel's declaration. Compilers do not tell them, so they are read from the
   * text, and numbered where that fails. Types never depend on this.
   */
  static List<String> parameters(String source, String kernel, int count) {
    String bare = kernel.replaceFirst("[<(].*", "").replaceFirst(".*::", "").strip();
    Matcher start =
        Pattern.compile("__global__[^;{}]*?\\b" + Pattern.quote(bare) + "\\s*\\(").matcher(source);
    List<List<String>> candidates =
        start
            .results()
            .map(found -> split(source, found.end()))
            .filter(list -> list.size() == count)
            .toList();
    // Overloads or namespaces may give two lists, and a wrong name is worse than a number.
    List<List<String>> named =
        candidates.stream().map(JavaNames::declaredNames).distinct().toList();
    return named.size() == 1
        ? named.get(0)
        : IntStream.range(0, count).mapToObj(JavaNames::numbered).toList();
  }

  static String withoutComments(String source) {
    return COMMENT.matcher(source).replaceAll(" ");
  }

  private static List<String> declaredNames(List<String> declarations) {
    List<String> names = new ArrayList<>();
    for (String declaration : declarations) {
      Matcher match = DECLARATION.matcher(declaration.replaceFirst("(?s)=.*", "").strip());
      boolean named = match.matches() && !TYPE_WORDS.contains(match.group(1));
      names.add(named ? match.group(1) : numbered(names.size()));
    }
    return names;
  }

  private static String numbered(int index) {
    return "argument" + (index + 1);
  }

  /** The comma-separated parts from {@code start} to the closing parenthesis. */
  private static List<String> split(String source, int start) {
    List<String> parts = new ArrayList<>();
    int depth = 0;
    int from = start;
    for (int at = start; at < source.length() && depth >= 0; at++) {
      char c = source.charAt(at);
      depth += "(<[{".indexOf(c) >= 0 ? 1 : ")>]}".indexOf(c) >= 0 ? -1 : 0;
      if (depth < 0 || (depth == 0 && c == ',')) {
        parts.add(source.substring(from, at));
        from = at + 1;
      }
    }
    return parts;
  }
}
