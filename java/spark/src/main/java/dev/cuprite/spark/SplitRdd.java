package dev.cuprite.spark;

import dev.cuprite.spark.task.Split;
import java.util.List;
import org.apache.spark.Dependency;
import org.apache.spark.Partition;
import org.apache.spark.SparkContext;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.RDD;
import scala.collection.Iterator;
import scala.collection.immutable.Seq;
import scala.jdk.javaapi.CollectionConverters;
import scala.reflect.ClassTag;

/** A partition for each split, which prefers the hosts that store its start. */
final class SplitRdd extends RDD<Split> {
  private static final long serialVersionUID = 1L;

  private final transient Partition[] parts;

  private record Part(Split split, List<String> hosts) implements Partition {
    @Override
    public int index() {
      return split.index();
    }
  }

  SplitRdd(SparkContext context, List<Split> splits, HadoopStorage storage) {
    super(context, seq(List.<Dependency<?>>of()), ClassTag.apply(Split.class));
    parts =
        splits.stream()
            .map(split -> new Part(split, storage.hosts(split)))
            .toArray(Partition[]::new);
  }

  @Override
  public Partition[] getPartitions() {
    return parts;
  }

  @Override
  public Seq<String> getPreferredLocations(Partition partition) {
    return seq(((Part) partition).hosts);
  }

  @Override
  public Iterator<Split> compute(Partition partition, TaskContext context) {
    return seq(List.of(((Part) partition).split)).iterator();
  }

  private static <T> Seq<T> seq(List<T> list) {
    return CollectionConverters.asScala(list).toList();
  }
}
