package dev.cuprite.cli;

import dev.cuprite.Device;
import java.util.concurrent.Callable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

/** A command. It throws {@link BadInputException} for whatever the user can put right. */
abstract class Subcommand implements Callable<Integer> {
  @Spec
  @SuppressWarnings("NullAway.Init") // Set by picocli.
  private CommandSpec spec;

  abstract void run(Output output) throws InterruptedException;

  /** Opens the device that {@code --device} chose. */
  final Device openDevice() {
    try {
      return Device.open(root().device);
    } catch (IllegalArgumentException e) {
      throw new BadInputException("--device: " + e.getMessage());
    }
  }

  @Override
  public final Integer call() throws InterruptedException {
    Output output = root().output;
    run(output);
    output.flush();
    return 0;
  }

  private Main root() {
    return (Main) spec.root().userObject();
  }
}
