package dev.cuprite.codegen;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class JavaNamesTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "__global__ void k(int n, const float* __restrict__ x, float *y) {} | n x y",
        "__global__ void __launch_bounds__(256, 2) k(Pair<int, 2> p, int m[][N], int d = 1) | p m"
            + " d",
        "__global__ void k(unsigned int, float*, Size /* size */ s) {} | argument1 argument2 s",
        "__global__ void ak(int a) {} __device__ void k(int b) {} __global__ void k(int c) {} | c",
        "__global__ void k(int a) {} __global__ void k(float b) {} | argument1",
        "KERNEL(k, int a) | argument1"
      })
  void parametersAreNamedWhereTheTextIsClear(String source, String names) {
    String[] expected = names.split(" ", -1);
    assertThat(
            JavaNames.parameters(JavaNames.withoutComments(source), "ns::k<int>", expected.length))
        .containsExactly(expected);
  }

  @Test
  void classesFollowTheirFiles() {
    assertThat(ClassName.of(Path.of("word_count.cu"), "a.b").path()).isEqualTo("a/b/WordCount");
    assertThat(ClassName.of(Path.of("c/fft-2d.cu"), "a.b").path()).isEqualTo("c/Fft2d");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> ClassName.of(Path.of("2d.cu"), ""))
        .withMessageContaining("start with a letter");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> ClassName.of(Path.of("k.cu"), "a; class B"))
        .withMessageContaining("not a Java name");
  }
}
