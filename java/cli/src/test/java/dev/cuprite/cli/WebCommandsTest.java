package dev.cuprite.cli;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jsoup.Jsoup;
import org.jsoup.nodes.Element;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class WebCommandsTest {
  private static final String TIME = " [19/May/2015:20:05:50 +0000] ";

  @TempDir Path folder;

  private static List<String> counted(Stream<String> urls) {
    return urls.collect(groupingBy(url -> url, counting())).entrySet().stream()
        .sorted(
            Map.Entry.<String, Long>comparingByValue().reversed().thenComparing(Map.Entry::getKey))
        .map(row -> row.getKey() + "\t" + row.getValue())
        .toList();
  }

  @ParameterizedTest
  @MethodSource(Cli.DEVICES)
  void agreeWithIndependentCountsOfARealLog(String device) throws Exception {
    Path log = Cli.sharedData("access.log");
    List<List<String>> visits =
        Files.readAllLines(log).stream()
            .map(line -> line.split(" ", -1))
            .map(fields -> List.of(fields[0], fields[6]))
            .toList();
    assertThat(Cli.piped("--device", device, "page-rank", log).lines())
        .startsWith("/favicon.ico\t264", "/style2.css\t168")
        .isEqualTo(counted(visits.stream().map(visit -> visit.get(1))).subList(0, 10));
    assertThat(Cli.piped("--device", device, "page-views", log, log).lines())
        .hasSize(716)
        .startsWith("/favicon.ico\t216", "/images/jordan-80.png\t158")
        .isEqualTo(counted(visits.stream().distinct().map(visit -> visit.get(1))));
  }

  @ParameterizedTest
  @MethodSource(Cli.DEVICES)
  void readOddRequestsAndCountTheLinesThatAreNone(String device) throws Exception {
    String lines =
        """
        \uFEFFa - -@"GET /x HTTP/1.1" 200 5
        a - -@"POST /x HTTP/2.0" 404 - "-" "agent \\" 200 "
        b - Ann Lee@"GET /x" 200 5\ra - -@"GET /x" 200 5

        ::1 ident bob@"GET /with space HTTP/1.0" 400 5
        a - -@"GET /q?\\" 200 =1 HTTP/1.1" 200 5
        a - -@"GET /é\tz HTTP/1.1" 200
        a - -@"-" 408 0
        a - -@"\\x16\\x03 \\x01" 400 0
        a - -@"GET HTTP/1.1" 400 0
        a - -@"GET /cut HTT
        example.com:80 a - -@"GET /x HTTP/1.1" 200 5
        not a log line\
        """;
    Path log =
        Files.writeString(folder.resolve("log"), lines.replace("@", TIME).replace("\n", "\r\n"));
    String rest = "/q?\\\" 200 =1\t1\n/with space\t1\n/é\\tz\t1\n";
    for (var command : Map.of("page-rank", 4, "page-views", 2).entrySet()) {
      Cli run = Cli.piped("--device", device, command.getKey(), log);
      assertThat(run.status()).isZero();
      assertThat(run.out()).isEqualTo("/x\t" + command.getValue() + "\n" + rest);
      assertThat(run.err()).hasLineCount(1).contains("skipped 6 lines");
    }
    assertThat(Cli.onTerminal("page-views", "--top", 1, log).out())
        .contains("█", "4 URLs")
        .doesNotContain("/with");
  }

  @ParameterizedTest
  @MethodSource(Cli.DEVICES)
  void findTheLinksThatAnHtmlParserFinds(String device) throws Exception {
    String[] pieces =
        """
        <a href="/@">~<A HREF='/@'>~<a href=/@>~<a\nclass=x\r\n href\n=\n" /@ "\n>~<a/href="/@"/>~\
        <a data-href="/no@" href="/@">~<a title='href="/no@" >' href=/@ href=/no@>~<a name=@>~\
        <abbr href="/no@">~<link href=/no@>~<p title="<a href=/no@>">~</a href=/no@>~<a href>~\
        <a href="?a=@&amp;b=&#x41;&#66&#0;&lt;&z=&#;">~<a href="/é語@">~<a href='/"@'>~<a =href=/no@>~\
        <!--~-->~<!-->~--!>~<!doctype <a href=/no@>~<?x <a href=/no@>~</script>~\
        <script>"</scripts><a href=/no@>"</SCRIPT >~\
        <style>~</style>~<textarea>~</textarea>~ a < b ~<3~text\n\
        """
            .split("~", -1);
    Random random = new Random(1);
    Set<String> expected = new TreeSet<>();
    for (int file = 0; file < 300; file++) {
      StringBuilder html = new StringBuilder(file % 2 == 0 ? "" : "\uFEFF");
      // Many threads share a large page.
      int length = file < 2 ? 30_000 : 60;
      for (int i = 0; i < length; i++) {
        html.append(
            pieces[random.nextInt(pieces.length)].replace("@", "" + random.nextInt(length / 2)));
      }
      // Unlike a browser, jsoup reads tags in a textarea that never ends.
      Path page = Files.writeString(folder.resolve(file + ".html"), html + "</textarea>");
      for (Element anchor : Jsoup.parse(page, "UTF-8").select("a[href]")) {
        String link = anchor.attr("href").strip().replace('\0', '\uFFFD');
        if (!link.isEmpty()) {
          expected.add(link + "\t" + page);
        }
      }
    }
    assertThat(Cli.piped("--device", device, "links", folder).lines())
        .hasSizeGreaterThan(1000)
        .containsExactlyElementsOf(new ArrayList<>(expected));
  }

  @ParameterizedTest
  @MethodSource(Cli.DEVICES)
  void findEveryLinkOfOneLargePage(String device) throws Exception {
    List<String> links = IntStream.range(100_000, 200_000).mapToObj(i -> "/page/" + i).toList();
    String html = "<li><a href='" + String.join("'>text</a><li><a href='", links) + "'>";
    Path page = Files.writeString(folder.resolve("page"), html);
    assertThat(Cli.piped("--device", device, "links", page).lines())
        .isEqualTo(links.stream().map(link -> link + "\t" + page).toList());
  }

  /** By the HTML standard, from which jsoup departs here. */
  @Test
  void aScriptMayWriteAnother() throws Exception {
    String html = "<script><!--<script></script><a href=no>--><script></script><a href=yes>";
    Path page = Files.writeString(folder.resolve("page"), html);
    assertThat(Cli.piped("links", page).lines()).containsExactly("yes\t" + page);
  }

  @Test
  void linksAreDistinctAndSortedHoweverTheFilesAreGiven() throws Exception {
    Path b =
        Files.writeString(
            folder.resolve("b\tc"), "<a href=x2><a href='x\n'><a href=x><a href='cut");
    Path a = Files.writeString(folder.resolve("a"), "<a href=\"x\t2\">");
    String shown = folder + "/b\\tc";
    assertThat(Cli.piped("links", b, a, b).lines())
        .containsExactly("x\t" + shown, "x2\t" + a, "x2\t" + shown);
    assertThat(Cli.piped("links", "--top", 2, b, a).lines())
        .containsExactly("x\t" + shown, "x2\t" + a);
  }

  @ParameterizedTest
  @ValueSource(strings = {"links", "page-rank", "page-views"})
  void takeAnEmptyFileAndRefuseBadOnes(String command) throws Exception {
    assertThat(Cli.piped(command, Files.createFile(folder.resolve("empty"))).lines()).isEmpty();
    Path wide = Files.writeString(folder.resolve("wide"), "<a href=x>", UTF_16);
    assertThat(Cli.piped(command, wide).refusal()).contains("wide", "UTF-16");
    assertThat(Cli.piped(command, folder.resolve("absent")).refusal()).contains("absent");
  }
}
