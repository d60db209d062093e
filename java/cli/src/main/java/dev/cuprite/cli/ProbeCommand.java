package dev.cuprite.cli;

import dev.cuprite.Probe;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "probe",
    description = "Show the GPUs, the driver and the compilers, and what is missing.")
final class ProbeCommand extends Subcommand {
  @Option(names = "--json", description = "Print one JSON object.")
  private boolean json;

  @Override
  void run(Output output) {
    Probe probe = Probe.run();
    output.line((json ? probe.toJson() : probe.toString()).stripTrailing());
  }
}
