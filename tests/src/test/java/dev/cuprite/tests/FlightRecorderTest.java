package dev.cuprite.tests;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.cuprite.Device;
import dev.cuprite.DeviceBuffer;
import dev.cuprite.Grid;
import dev.cuprite.Program;
import dev.cuprite.Request;
import dev.cuprite.UserRequest;
import dev.cuprite.junit.OnEachDevice;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.io.TempDir;

class FlightRecorderTest {
  @OnEachDevice
  void recordsWhatTheDeviceWasAskedToDo(Device device, @TempDir Path folder) throws Exception {
    Path file = folder.resolve("recording.jfr");
    try (Recording recording = new Recording()) {
      recording.start();
      String source = "extern \"C\" __global__ void mark(int* out) { *out = 1; }";
      try (Program program = device.compile(source);
          DeviceBuffer<int[]> buffer = device.upload(new int[3])) {
        UserRequest gate = device.newUserRequest();
        Request launch =
            device.queue().after(gate).launch(program.kernel("mark"), Grid.of(1, 1), buffer);
        assertFalse(launch.waitFor(Duration.ofMillis(5)));
        gate.complete();
        launch.waitFor();
      }
      recording.dump(file);
    }
    List<String> events =
        RecordingFile.readAllEvents(file).stream()
            .filter(
                event ->
                    event.hasField("device") && event.getString("device").equals(device.name()))
            .map(
                event ->
                    event.getEventType().getName()
                        + " "
                        + switch (event.getEventType().getLabel()) {
                          case "Allocate", "Transfer" -> event.getLong("bytes");
                          case "Launch" -> event.getString("kernel");
                          case "Wait" -> event.getString("how");
                          default -> event.getLong("bytes") > 0;
                        })
            .toList();
    List<String> expected =
        List.of(
            "dev.cuprite.Compile true",
            "dev.cuprite.Allocate 12",
            "dev.cuprite.Transfer 12",
            "dev.cuprite.Launch mark",
            "dev.cuprite.Wait parked");
    assertTrue(events.containsAll(expected), events.toString());
  }
}
