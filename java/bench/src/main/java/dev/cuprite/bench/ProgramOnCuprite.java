package dev.cuprite.bench;

import dev.cuprite.Device;
import dev.cuprite.Grid;
import dev.cuprite.Kernel;

/** The whole program on Cuprite. */
final class ProgramOnCuprite implements AutoCloseable {
  private final Device device = Device.any();
  private final Kernel saxpy = device.compile(Rig.SOURCE).kernel("saxpy");

  void run(float[] hostX, float[] hostY, float[] result, Runnable done) {
    try (var x = device.upload(hostX);
        var y = device.upload(hostY)) {
      device
          .queue()
          .batch(
              commands -> {
                for (int step = 0; step < 200; step++) {
                  commands.launch(
                      saxpy, Grid.cover(x.length()), hostX.length - step, hostX[step], x, y);
                }
              });
      device.queue().read(y, result).onComplete((request, status) -> done.run());
    }
  }

  @Override
  public void close() {
    device.close();
  }
}
