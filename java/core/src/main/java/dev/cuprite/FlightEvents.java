package dev.cuprite;

import jdk.jfr.Category;
import jdk.jfr.DataAmount;
import jdk.jfr.Description;
import jdk.jfr.Event;
import jdk.jfr.Label;
import jdk.jfr.Name;
import jdk.jfr.StackTrace;
import org.jspecify.annotations.Nullable;

/** The Flight Recorder events. Only {@link Tracing} may name this class. */
final class FlightEvents {
  private FlightEvents() {}

  static Tracing.@Nullable Span begin(Tracing.Kind kind) {
    DeviceEvent event =
        switch (kind) {
          case COMPILE -> new Compile();
          case ALLOCATE -> new Allocate();
          case TRANSFER -> new Transfer();
          case LAUNCH -> new Launch();
          case WAIT -> new Wait();
        };
    if (!event.isEnabled()) {
      return null;
    }
    event.begin();
    return event;
  }

  @Category("Cuprite")
  abstract static class DeviceEvent extends Event implements Tracing.Span {
    @Label("Device")
    @Nullable String device;

    abstract void describe(String subject, long amount);

    @Override
    public void end(Device on, String subject, long amount) {
      end();
      if (shouldCommit()) {
        device = on.name();
        describe(subject, amount);
        commit();
      }
    }
  }

  @Name("dev.cuprite.Compile")
  @Label("Compile")
  @Description("Compiling source or loading an image, from the cache or not")
  static final class Compile extends DeviceEvent {
    @Label("Source")
    @Nullable String source;

    @Label("Size")
    @DataAmount
    long bytes;

    @Override
    void describe(String subject, long amount) {
      source = subject;
      bytes = amount;
    }
  }

  @Name("dev.cuprite.Allocate")
  @Label("Allocate")
  @Description("Allocating a buffer")
  static final class Allocate extends DeviceEvent {
    @Label("Memory")
    @Nullable String memory;

    @Label("Size")
    @DataAmount
    long bytes;

    @Override
    void describe(String subject, long amount) {
      memory = subject;
      bytes = amount;
    }
  }

  @Name("dev.cuprite.Transfer")
  @Label("Transfer")
  @Description("A blocking transfer, or the call that submits one")
  static final class Transfer extends DeviceEvent {
    @Label("Direction")
    @Nullable String direction;

    @Label("Size")
    @DataAmount
    long bytes;

    @Override
    void describe(String subject, long amount) {
      direction = subject;
      bytes = amount;
    }
  }

  @Name("dev.cuprite.Launch")
  @Label("Launch")
  @Description("The call that checks and submits a kernel, a batch or a recording")
  @StackTrace(false)
  static final class Launch extends DeviceEvent {
    @Label("Kernel")
    @Nullable String kernel;

    @Label("Request")
    long request;

    @Override
    void describe(String subject, long amount) {
      kernel = subject;
      request = amount;
    }
  }

  @Name("dev.cuprite.Wait")
  @Label("Wait")
  @Description("A thread waiting for a request")
  static final class Wait extends DeviceEvent {
    @Label("Spun or Parked")
    @Nullable String how;

    @Label("Request")
    long request;

    @Override
    void describe(String subject, long amount) {
      how = subject;
      request = amount;
    }
  }
}
