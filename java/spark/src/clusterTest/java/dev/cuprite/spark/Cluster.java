package dev.cuprite.spark;

import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.SparkConf;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.sql.SparkSession;

/** Two executor processes of one core each, on loopback. The build supplies their jars. */
final class Cluster implements AutoCloseable {
  final SparkSession spark;
  private final AtomicLong shuffled = new AtomicLong();

  Cluster(SparkConf settings) {
    spark =
        SparkSession.builder()
            .master("local-cluster[2,1,1024]")
            .appName("cuprite")
            .config("spark.driver.host", "127.0.0.1")
            .config("spark.driver.bindAddress", "127.0.0.1")
            .config("spark.ui.enabled", false)
            .config("spark.master.rest.enabled", false)
            .config("spark.sql.shuffle.partitions", 2)
            .config("spark.sql.warehouse.dir", System.getenv("SPARK_HOME") + "/warehouse")
            .config(settings)
            .getOrCreate();
    spark
        .sparkContext()
        .addSparkListener(
            new SparkListener() {
              @Override
              public void onTaskEnd(SparkListenerTaskEnd end) {
                if (end.taskMetrics() != null) {
                  shuffled.addAndGet(end.taskMetrics().shuffleWriteMetrics().bytesWritten());
                }
              }
            });
  }

  /** Returns how many bytes the action wrote to the shuffle. */
  long shuffledBy(Runnable action) throws TimeoutException {
    settle();
    shuffled.set(0);
    action.run();
    settle();
    return shuffled.get();
  }

  /** Waits until listeners have heard all that has happened. */
  void settle() throws TimeoutException {
    spark.sparkContext().listenerBus().waitUntilEmpty();
  }

  @Override
  public void close() {
    spark.stop();
  }
}
