package dev.cuprite.cli;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.cuprite.Device;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class MatrixCommandsTest {
  private record Pair(int i, int j, double cosine) {}

  private final Random random = new Random(1);

  @TempDir Path folder;

  private double[][] gaussian(int rows, int columns) {
    double[][] matrix = new double[rows][columns];
    Arrays.stream(matrix).forEach(row -> Arrays.setAll(row, i -> random.nextGaussian()));
    return matrix;
  }

  private Path csv(double[]... rows) throws IOException {
    return Files.write(
        Files.createTempFile(folder, "matrix", ".csv"),
        Arrays.stream(rows)
            .map(row -> Arrays.stream(row).mapToObj(x -> "" + x).collect(joining(",")))
            .toList());
  }

  private static double[][] numbers(Cli run) {
    return run.lines().stream()
        .map(line -> Arrays.stream(line.split("\t", -1)).mapToDouble(Double::parseDouble).toArray())
        .toArray(double[][]::new);
  }

  private static double dot(double[] a, double[] b) {
    return IntStream.range(0, a.length).mapToDouble(i -> a[i] * b[i]).sum();
  }

  @ParameterizedTest
  @MethodSource(Cli.DEVICES)
  void multiplyShapesAroundTheTilesToTheLastBit(String device) throws Exception {
    for (int[] sides : new int[][] {{1, 1, 1}, {130, 17, 257}, {128, 32, 1}, {3, 1000, 129}}) {
      double[][] a = gaussian(sides[0], sides[1]);
      double[][] b = gaussian(sides[1], sides[2]);
      double[][] expected = new double[sides[0]][sides[2]];
      for (int i = 0; i < sides[0]; i++) {
        for (int k = 0; k < sides[1]; k++) {
          for (int j = 0; j < sides[2]; j++) {
            expected[i][j] = Math.fma(a[i][k], b[k][j], expected[i][j]);
          }
        }
      }
      assertThat(numbers(Cli.piped("--device", device, "matmul", csv(a), csv(b))))
          .isDeepEqualTo(expected);
    }
  }

  @ParameterizedTest
  @MethodSource(Cli.DEVICES)
  void rankPairsAsJavaDoesWhateverThePanelsAndTheCut(String name) {
    double[][] rows = gaussian(300, 19);
    // Equal cosines, in different panels.
    for (int i = 0; i < rows.length; i += 37) {
      rows[i] = rows[0];
    }
    List<Pair> expected = new ArrayList<>();
    for (int i = 0; i < rows.length; i++) {
      for (int j = i + 1; j < rows.length; j++) {
        double cosine =
            dot(rows[i], rows[j]) / Math.sqrt(dot(rows[i], rows[i]) * dot(rows[j], rows[j]));
        expected.add(new Pair(i, j, cosine));
      }
    }
    expected.sort(Comparator.comparingDouble(pair -> -pair.cosine));
    try (Device device = Device.open(name);
        MatrixJobs jobs = new MatrixJobs(device, 5000);
        Matrix matrix =
            Matrix.upload(
                device, Arrays.stream(rows).flatMapToDouble(Arrays::stream).toArray(), 19)) {
      for (int most : new int[] {0, 1, 20, 3000, Integer.MAX_VALUE}) {
        List<Pair> found = new ArrayList<>();
        jobs.mostSimilar(matrix, most, (i, j, cosine) -> found.add(new Pair(i, j, cosine)));
        assertThat(found).hasSize(Math.min(most, expected.size()));
        for (int row = 0; row < found.size(); row++) {
          Pair pair = expected.get(row);
          assertThat(found.get(row).cosine).isCloseTo(pair.cosine, within(1e-12));
          assertThat(found.get(row)).isEqualTo(new Pair(pair.i, pair.j, found.get(row).cosine));
        }
      }
    }
  }

  @ParameterizedTest
  @MethodSource(Cli.DEVICES)
  void cosinesSurviveZeroTinyAndHugeRows(String device) throws Exception {
    double[][] rows = {{3e-200, 4e-200}, {0, 0}, {3e99, 4e99}, {-1, 0}};
    Cli run = Cli.piped("--device", device, "similarity", csv(rows));
    assertThat(run.out()).isEqualTo("0\t2\t1\n0\t1\t0\n1\t2\t0\n1\t3\t0\n0\t3\t-0.6\n2\t3\t-0.6\n");
    assertThat(run.err()).hasLineCount(1).contains("zeros", "1");
    assertThat(Cli.piped("--device", device, "similarity", csv(rows[0])).lines()).isEmpty();
  }

  @ParameterizedTest
  @MethodSource(Cli.DEVICES)
  void eachCentreIsTheMeanOfThePointsNearestToIt(String device) throws Exception {
    double[][] points = gaussian(2000, 3);
    Path file = csv(points);
    double[][] found = numbers(Cli.piped("--device", device, "kmeans", "-k", 11, file));
    double[][] sums = new double[11][4];
    for (double[] point : points) {
      Comparator<Integer> byDistance =
          Comparator.comparingDouble(
              c ->
                  IntStream.range(0, 3)
                      .mapToDouble(i -> Math.pow(point[i] - found[c][i], 2))
                      .sum());
      double[] sum = sums[IntStream.range(0, 11).boxed().min(byDistance).orElseThrow()];
      Arrays.setAll(sum, i -> sum[i] + (i < 3 ? point[i] : 1));
    }
    for (int c = 0; c < 11; c++) {
      double[] sum = sums[c];
      double[] expected = {sum[0] / sum[3], sum[1] / sum[3], sum[2] / sum[3], sum[3]};
      assertThat(found[c]).containsExactly(expected, within(1e-12));
    }
    assertThat(List.of(found)).isSortedAccordingTo(Comparator.comparingDouble(row -> -row[3]));
    assertThat(numbers(Cli.piped("--device", "cpu", "kmeans", "-k", 11, file)))
        .isDeepEqualTo(found);
    assertThat(numbers(Cli.piped("--device", device, "kmeans", "-k", 11, "--seed", 2, file))[0])
        .isNotEqualTo(found[0]);
    assertThat(Cli.piped("--device", device, "kmeans", "-k", 11, "--iterations", 1, file).err())
        .contains("--iterations");
  }

  @ParameterizedTest
  @MethodSource(Cli.DEVICES)
  void findSmallClustersBesideALargeOne(String device) throws Exception {
    double[][] points = new double[1004][];
    Arrays.setAll(points, i -> new double[] {i < 1000 ? 0 : i < 1002 ? 1e4 : -1e4, i % 2});
    Path file = csv(points);
    assertThat(Cli.piped("--device", device, "kmeans", "-k", 3, file).lines())
        .containsExactly("0\t0.5\t1000", "-10000\t0.5\t2", "10000\t0.5\t2");
    assertThat(Cli.piped("--device", device, "kmeans", "-k", 7, file).refusal())
        .contains("distinct points, 6");
  }

  @ParameterizedTest
  @MethodSource(Cli.DEVICES)
  void randomMatricesDependOnTheSeedAlone(String device) {
    List<String> product = Cli.piped("--device", device, "matmul", "--random", "5x3").lines();
    assertThat(product).hasSize(5).allMatch(row -> row.split("\t", -1).length == 5);
    assertThat(
            Cli.piped("--device", "cpu", "matmul", "--random", "5x3", "--random", "3x5", "--top", 2)
                .lines())
        .isEqualTo(product.subList(0, 2));
    assertThat(Cli.piped("matmul", "--random", "5x3", "--seed", 9).lines())
        .doesNotContainAnyElementsOf(product);
  }

  @Test
  void aTerminalGetsHeadingsAndASummary() {
    assertThat(Cli.onTerminal("similarity", "--random", "9x2").out())
        .contains("cosine", "36 pairs");
    assertThat(Cli.onTerminal("kmeans", "-k", 2, "--random", "9x2").out())
        .contains("size", "9 points");
  }

  @ParameterizedTest
  @CsvSource({
    "similarity, one matrix",
    "similarity absent.csv, absent.csv",
    "similarity --random 100000x2, --top",
    "similarity --random 0x2, 1000x64",
    "similarity --random 9999999999x9999999999, 1073741824",
    "matmul, two matrices",
    "matmul --random 2x3 --random 2x3, 2x3 by 2x3",
    "matmul --random 1x1 --random 1x9000000, 8388608",
    "kmeans -k 3 --random 3x3000000, 8388608",
    "kmeans --random 5x2, -k",
    "kmeans -k 0 --random 5x2, from 1",
    "kmeans -k 6 --random 5x2, 'points, 5'",
    "kmeans -k 1 --iterations 0 --random 5x2, --iterations",
  })
  void misuseIsOneLine(String words, String named) {
    assertThat(Cli.piped((Object[]) words.split(" ", -1)).refusal()).contains(named);
  }
}
