package dev.cuprite.cli;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class MatrixFileTest {
  private static final String ROWS = "1\t-2.5\n300\t4\n";

  @TempDir Path folder;

  private Cli timesIdentity(String text, String option) throws IOException {
    Path identity = Files.writeString(folder.resolve("identity"), "1;0\n0;1\n");
    return Cli.piped("matmul", option, Files.writeString(folder.resolve("m.csv"), text), identity);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "1,-2.5\n300,4",
        "\uFEFF1,-2.5\r\n3e2,4\r\n",
        "1\t-2.5\t\n\t\t\n\n+300.\t4\t\n",
        "Sales; all, 2024\n\nx;y1\n1;-2.5\n;\n300;4\n",
        "\"a,\nb\",c\n\"1\", \"-2.5\"\n 300 , 4 \n",
        "# saved by numpy\n   1.0e+00  -2.5e+00\n   3.0e+02   4.0e+00\n",
        ",x,y\n,1,-2.5\n,300,4\n",
        "1|\u22122.5\r300|4\r",
      })
  void readsAMatrixAsItWasSaved(String text) throws Exception {
    assertThat(timesIdentity(text, "--").out()).isEqualTo(ROWS);
  }

  @Test
  void saysWhenItSkipsAHeading() throws Exception {
    assertThat(timesIdentity("x,y\n\n1,2\n", "--").err()).contains("m.csv", "before line 3");
    assertThat(timesIdentity("\n1,2\n", "--").lines()).containsExactly("1\t2");
  }

  @Test
  void readsDecimalCommasOnlyWhenTold() throws Exception {
    assertThat(timesIdentity("1;-2,5\n300;4\n", "--decimal-comma").out()).isEqualTo(ROWS);
    assertThat(timesIdentity("1;1.234\n", "--decimal-comma").refusal()).contains("1.234");
  }

  @ParameterizedTest
  @CsvSource(
      delimiterString = " => ",
      value = {
        "1,2~~3~4,5 => line 3 has numbers in columns 1 to 1, but line 1 in 1 to 2",
        "1,2~3,4,5 => line 2 has numbers in columns 1 to 3",
        "NaN,NaN~1,2 => line 1, column 1: \"NaN\" is not a number",
        "x,y~1,-inf => line 2, column 2: \"-inf\"",
        "1,2~,4 => line 2, column 1: the cell is empty",
        ",2~3,4~5,6 => line 2 has numbers in columns 1 to 2",
        "1,2~3f,4 => \"3f\"",
        "ann,1,2~bob,3,4 => line 1, column 1: \"ann\"",
        "1,2~Total,2 => line 2, column 1: \"Total\"",
        "1,5;2,5~3,5;4,5 => --decimal-comma",
        "1,1e999 => 1e100",
        "1,2~\"3,4 => line 2",
        "x,y => no row of numbers",
        "~ => no row of numbers",
      })
  void namesTheLineAndTheCause(String text, String message) throws Exception {
    assertThat(timesIdentity(text.replace('~', '\n'), "--").refusal()).contains("m.csv", message);
  }

  @Test
  void refusesOtherEncodingsByName() throws Exception {
    Path file = Files.writeString(folder.resolve("m"), ROWS, UTF_16);
    assertThat(Cli.piped("similarity", file).refusal()).contains("UTF-16");
    try (OutputStream out = new GZIPOutputStream(Files.newOutputStream(file))) {
      out.write(ROWS.getBytes(UTF_8));
    }
    assertThat(Cli.piped("similarity", file).refusal()).contains("gzip");
  }
}
