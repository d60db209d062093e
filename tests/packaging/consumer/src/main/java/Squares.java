import dev.cuprite.Device;
import dev.cuprite.DeviceBuffer;
import dev.cuprite.Grid;
import dev.cuprite.Program;
import java.util.Arrays;

/** A user's first program. */
public final class Squares {
  private static final String SOURCE =
      "__global__ void square(int* x) { x[threadIdx.x] *= x[threadIdx.x]; }";

  public static void main(String[] args) {
    try (Device device = Device.any();
        Program program = device.compile(SOURCE);
        DeviceBuffer<int[]> x = device.upload(new int[] {1, 2, 3})) {
      device.queue().launch(program.kernel("square"), Grid.of(1, 3), x);
      System.out.println(Arrays.toString(x.toArray()));
    }
  }
}
