package dev.cuprite.tests;

import static dev.cuprite.tests.Waiting.inThread;
import static dev.cuprite.tests.Waiting.parked;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.cuprite.CupriteException;
import dev.cuprite.DeviceBuffer;
import dev.cuprite.Request;
import dev.cuprite.RequestFailure;
import dev.cuprite.RequestState;
import dev.cuprite.Status;
import dev.cuprite.UserRequest;
import java.lang.reflect.InvocationTargetException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Every cell of the table of waits and tests over several requests, in every form. */
class WaitFamilyTest extends DeviceCase {
  /** The ways to give a call its requests, each of which is an overload. */
  enum Form {
    ARRAY(false, false),
    LIST(true, false),
    TIMED_ARRAY(false, true),
    TIMED_LIST(true, true);

    final boolean list;
    final boolean timed;

    Form(boolean list, boolean timed) {
      this.list = list;
      this.timed = timed;
    }

    Object call(String name, Request... requests) throws Exception {
      return call(name, Waiting.AMPLE, requests);
    }

    Object call(String name, Duration timeout, Request... requests) throws Exception {
      Class<?> type = list ? List.class : Request[].class;
      Object given = list ? Arrays.asList(requests) : requests;
      try {
        return timed && name.startsWith("wait")
            ? Request.class.getMethod(name, Duration.class, type).invoke(null, timeout, given)
            : Request.class.getMethod(name, type).invoke(null, given);
      } catch (InvocationTargetException e) {
        throw (Exception) e.getCause();
      }
    }

    /** The result as text, with each status as its index. */
    String show(String name, Request... requests) throws Exception {
      return text(call(name, requests));
    }

    /** What waitAll shows when it returns. */
    String waited() {
      return timed ? "true" : "null";
    }
  }

  private static String text(Object result) {
    if (result instanceof Status status) {
      return "#" + status.index();
    } else if (result instanceof Status[] statuses) {
      return Arrays.stream(statuses).map(WaitFamilyTest::text).toList().toString();
    }
    return result instanceof int[] indices ? Arrays.toString(indices) : String.valueOf(result);
  }

  private static final List<String> WAITS = List.of("waitAny", "waitSome", "waitAll");

  private Request finished() {
    Request request = queue.fill(zeros(1), 1);
    queue.finish();
    return request;
  }

  private Request behind(UserRequest gate) {
    return device.newQueue().after(gate).fill(zeros(1), 1);
  }

  @ParameterizedTest
  @EnumSource
  void withNothingActive(Form form) throws Exception {
    Request retired = finished();
    retired.waitFor();
    Request freed = behind(gate());
    freed.free();
    Request neverStarted = queue.record(commands -> {});
    for (Request[] none : new Request[][] {{}, {null, retired, freed, neverStarted}}) {
      for (String verb : List.of("wait", "test")) {
        assertThat(form.call(verb + "Any", none)).isEqualTo(Request.UNDEFINED);
        assertThat(form.show(verb + "AnyStatus", none)).isEqualTo("#-1");
        assertThat(form.call(verb + "Some", none)).isNull();
        assertThat(form.call(verb + "SomeStatus", none)).isNull();
        assertThat((Status[]) form.call(verb + "AllStatus", none)).hasSameSizeAs(none);
      }
      assertThat(form.show("waitAll", none)).isEqualTo(form.waited());
      assertThat(form.call("testAll", none)).isEqualTo(true);
    }
    assertThat(freed.cancel()).isTrue();
  }

  @ParameterizedTest
  @EnumSource
  void withNoneFinished(Form form) throws Exception {
    UserRequest gate = gate();
    Request[] active = {null, behind(gate), gate};
    assertThat(form.call("testAny", active)).isEqualTo(Request.UNDEFINED);
    assertThat(form.call("testAnyStatus", active)).isNull();
    assertThat(form.show("testSome", active)).isEqualTo("[]");
    assertThat(form.show("testSomeStatus", active)).isEqualTo("[]");
    assertThat(form.call("testAll", active)).isEqualTo(false);
    assertThat(form.call("testAllStatus", active)).isNull();
    if (form.timed) {
      for (Duration timeout :
          List.of(Duration.ofSeconds(-1), Duration.ZERO, Duration.ofMillis(1))) {
        assertThat(form.call("waitAny", timeout, active)).isEqualTo(Request.UNDEFINED);
        assertThat(form.call("waitAnyStatus", timeout, active)).isNull();
        assertThat(text(form.call("waitSome", timeout, active))).isEqualTo("[]");
        assertThat(text(form.call("waitSomeStatus", timeout, active))).isEqualTo("[]");
        assertThat(form.call("waitAll", timeout, active)).isEqualTo(false);
        assertThat(form.call("waitAllStatus", timeout, active)).isNull();
      }
    }
    assertThat(active[1].isNull() || gate.isNull()).isFalse();
    gate.complete();
  }

  @ParameterizedTest
  @EnumSource
  void waitsBlockUntilSomethingFinishesOrTheyAreInterrupted(Form form) throws Exception {
    Map<String, String> results =
        Map.of(
            "waitAny",
            "1",
            "waitAnyStatus",
            "#1",
            "waitSome",
            "[1]",
            "waitSomeStatus",
            "[#1]",
            "waitAll",
            form.waited(),
            "waitAllStatus",
            "[#-1, #1]");
    for (var expected : results.entrySet()) {
      UserRequest gate = gate();
      Request request = behind(gate);
      Callable<String> wait = () -> form.show(expected.getKey(), null, request);
      var interrupted = parked(wait);
      interrupted.thread().interrupt();
      assertThatThrownBy(interrupted::join).isInstanceOf(InterruptedException.class);
      assertThat(request.isNull()).isFalse();
      var patient = parked(wait);
      gate.complete();
      assertThat(patient.join()).as(expected.getKey()).isEqualTo(expected.getValue());
      assertThat(request.isNull()).isTrue();
    }
  }

  @ParameterizedTest
  @EnumSource
  void withSomeFinished(Form form) throws Exception {
    UserRequest open = gate();
    for (String verb : List.of("wait", "test")) {
      Request[] any = {open, finished(), null, finished()};
      assertThat(form.show(verb + "Any", any)).isEqualTo("1");
      assertThat(any[1].isNull() && !any[3].isNull()).isTrue();
      assertThat(form.show(verb + "AnyStatus", any)).isEqualTo("#3");
      assertThat(any[3].isNull()).isTrue();
      for (String name : List.of("Some", "SomeStatus")) {
        Request[] some = {open, finished(), any[1], finished()};
        assertThat(form.show(verb + name, some).replace("#", "")).isEqualTo("[1, 3]");
        assertThat(some[1].isNull() && some[3].isNull()).isTrue();
      }
    }
    Request[] all = {finished(), open};
    assertThat(form.call("testAll", all)).isEqualTo(false);
    assertThat(form.call("testAllStatus", all)).isNull();
    var waiting = parked(() -> form.show("waitAllStatus", all));
    assertThat(all[0].isNull()).isFalse();
    open.complete();
    assertThat(waiting.join()).isEqualTo("[#0, #1]");
    for (String name : List.of("testAll", "testAllStatus")) {
      Request[] done = {finished(), finished()};
      assertThat(form.show(name, done)).isIn("true", "[#0, #1]");
      assertThat(done).allMatch(Request::isNull);
    }
  }

  private Request[] succeededCancelledFailed() {
    Request cancelled = behind(gate());
    cancelled.cancel();
    return new Request[] {finished(), cancelled, behind(failedGate("no input"))};
  }

  @ParameterizedTest
  @EnumSource
  void statusFormsReportWhatPlainFormsThrow(Form form) throws Exception {
    RequestState[] states = {RequestState.COMPLETE, RequestState.CANCELLED, RequestState.FAILED};
    for (String name : List.of("waitSome", "testSome", "waitAll", "testAll")) {
      assertThat((Status[]) form.call(name + "Status", succeededCancelledFailed()))
          .extracting(Status::state)
          .containsExactly(states);
      Request[] requests = succeededCancelledFailed();
      Throwable thrown = catchThrowable(() -> form.call(name, requests));
      assertThat(thrown).isInstanceOf(CupriteException.class).hasMessageContaining("no input");
      assertThat(((RequestFailure) thrown).statuses())
          .extracting(Status::state)
          .containsExactly(states);
      assertThat(requests).allMatch(Request::isNull);
    }
    for (String name : List.of("waitAny", "testAny")) {
      Request[] requests = succeededCancelledFailed();
      assertThat(form.call(name, requests)).isEqualTo(0);
      assertThatThrownBy(() -> form.call(name, requests)).isInstanceOf(CancellationException.class);
      Throwable thrown = catchThrowable(() -> form.call(name, requests));
      assertThat(((RequestFailure) thrown).statuses()).extracting(Status::index).containsExactly(2);
      assertThat(form.call(name, requests)).isEqualTo(Request.UNDEFINED);
    }
  }

  @Test
  void aWaitOverSeveralThrowsAtOnceOnAnInterruptedThread() {
    for (String name : WAITS) {
      Thread.currentThread().interrupt();
      assertThatThrownBy(() -> Form.ARRAY.call(name, gate()))
          .isInstanceOf(InterruptedException.class);
      assertThat(Thread.interrupted()).isFalse();
    }
  }

  @Test
  void racingThreadsRetireEachRequestOnce() throws Exception {
    UserRequest gate = gate();
    DeviceBuffer<int[]> x = zeros(1);
    Request[] requests = new Request[2000];
    Arrays.setAll(requests, i -> queue.after(gate).fill(x, i));
    Queue<Integer> retired = new ConcurrentLinkedQueue<>();
    Callable<Object> byAny =
        () -> {
          for (int i = Request.waitAny(requests); i >= 0; i = Request.waitAny(requests)) {
            retired.add(i);
          }
          return null;
        };
    Callable<Object> bySome =
        () -> {
          for (int[] some = {}; some != null; some = Request.waitSome(requests)) {
            Arrays.stream(some).forEach(retired::add);
          }
          return null;
        };
    var threads = List.of(inThread(byAny), inThread(byAny), inThread(bySome), inThread(bySome));
    gate.complete();
    for (var thread : threads) {
      thread.join();
    }
    assertThat(retired.stream().sorted().toList())
        .isEqualTo(IntStream.range(0, requests.length).boxed().toList());
  }
}
