package dev.cuprite.bench;

import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;

/** A benchmark that takes this runs once on each peer. */
@State(Scope.Benchmark)
@SuppressWarnings("NullAway.Init")
public class Peers {
  @Param({"ffm", "javacpp"})
  public String binding;

  public Peer peer;

  @Setup
  public void open() {
    peer = Peer.named(binding);
  }
}
