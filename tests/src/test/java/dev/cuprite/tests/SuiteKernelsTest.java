package dev.cuprite.tests;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.cuprite.CompileOptions;
import dev.cuprite.PrecompiledProgram;
import dev.cuprite.Probe;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

/** The CPU device accepts some source that NVRTC does not, which must show with no GPU too. */
class SuiteKernelsTest {
  @Test
  void compileForAGpu() {
    Optional<String> problem = Probe.run().nvrtcProblem();
    assumeTrue(problem.isEmpty(), problem::get);
    for (String source : List.of(Kernels.SOURCE, ArgumentTest.SOURCE)) {
      PrecompiledProgram program =
          PrecompiledProgram.compile(source, CompileOptions.defaults(), List.of("sm_90"));
      assertThat(program.kernels()).hasSize(source.split("__global__", -1).length - 1);
    }
  }
}
