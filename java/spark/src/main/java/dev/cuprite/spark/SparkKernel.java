package dev.cuprite.spark;

import dev.cuprite.Program;
import dev.cuprite.spark.task.KernelWork;
import dev.cuprite.spark.task.Primitive;
import dev.cuprite.spark.task.Recipe;
import java.io.Serializable;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.function.MapPartitionsFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.catalyst.expressions.GenericRowWithSchema;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;

/**
 * A kernel over each partition of a Dataset or an RDD, in batches of columns. Keep the object for
 * all uses of the kernel: each executor compiles it once.
 *
 * <p>The kernel takes an {@code int} that counts the batch's rows, a pointer for each input and
 * each output, and then the arguments: numbers, booleans, and primitive arrays for pointers. It is
 * launched with a thread a row. A row with a null input is kept from it, and gets null outputs.
 */
public final class SparkKernel {
  private final KernelWork work;
  private final StructType inputs;
  private final StructType outputs;

  /**
   * Gives an RDD's element as the kernel's inputs, in order.
   *
   * @param <T> the type of the elements
   */
  @FunctionalInterface
  public interface Inputs<T> extends Function<T, Row>, Serializable {}

  private SparkKernel(KernelWork work, StructType inputs, StructType outputs) {
    this.work = work;
    this.inputs = inputs;
    this.outputs = outputs;
  }

  /**
   * Describes a kernel. The driver needs no device.
   *
   * @param program such as {@code device -> device.compile(source)}
   * @param inputs names and SQL types, such as {@code "x float, kind int"}
   * @param outputs in the same form
   */
  public static SparkKernel of(
      Recipe<Program> program, String kernel, String inputs, String outputs) {
    StructType in = StructType.fromDDL(inputs);
    StructType out = StructType.fromDDL(outputs);
    return new SparkKernel(new KernelWork(program, kernel, types(in), types(out)), in, out);
  }

  /** Returns the rows with the outputs as new columns. The inputs are found by name. */
  public Dataset<Row> appendTo(Dataset<?> rows, Object... arguments) {
    StructType given = rows.schema();
    int[] columns = Arrays.stream(inputs.fields()).mapToInt(field -> find(field, given)).toArray();
    StructType schema = given;
    for (StructField output : outputs.fields()) {
      if (Arrays.stream(schema.fieldNames()).anyMatch(output.name()::equalsIgnoreCase)) {
        throw new IllegalArgumentException(
            "there is already a column \"" + output.name() + "\"; give the output another name");
      }
      schema = schema.add(output.name(), output.dataType());
    }
    // The function is sent to the executors, so it must not capture this.
    KernelWork kernel = work;
    Object[] rest = List.of(arguments).toArray();
    MapPartitionsFunction<Row, Row> append =
        part -> run(kernel, part, row -> select(row, columns), rest, SparkKernel::append);
    return rows.toDF().mapPartitions(append, Encoders.row(schema));
  }

  /**
   * Pairs each element with its outputs. As for {@code cache}, copy objects that a reader reuses.
   */
  public <T> JavaPairRDD<T, Row> map(JavaRDD<T> elements, Inputs<T> cells, Object... arguments) {
    KernelWork kernel = work;
    StructType schema = outputs;
    Object[] rest = List.of(arguments).toArray();
    return elements.mapPartitionsToPair(
        part ->
            run(
                kernel,
                part,
                element -> cells(cells.apply(element), 0),
                rest,
                (element, values) ->
                    new Tuple2<T, Row>(element, new GenericRowWithSchema(values, schema))));
  }

  private static <T, R> Iterator<R> run(
      KernelWork kernel,
      Iterator<T> rows,
      Function<T, @Nullable Object[]> cells,
      Object[] arguments,
      BiFunction<T, @Nullable Object[], R> join) {
    return Attempts.run(
        task -> kernel.run(task, rows, cells, arguments),
        done -> join.apply(done.getKey(), done.getValue()));
  }

  private static @Nullable Object[] select(Row row, int[] columns) {
    @Nullable Object[] cells = new Object[columns.length];
    Arrays.setAll(cells, i -> row.get(columns[i]));
    return cells;
  }

  private static @Nullable Object[] cells(Row row, int spare) {
    @Nullable Object[] cells = new Object[row.length() + spare];
    for (int i = 0; i < row.length(); i++) {
      cells[i] = row.get(i);
    }
    return cells;
  }

  private static Row append(Row row, @Nullable Object[] values) {
    @Nullable Object[] cells = cells(row, values.length);
    System.arraycopy(values, 0, cells, row.length(), values.length);
    return RowFactory.create(cells);
  }

  private static int find(StructField input, StructType given) {
    List<String> names = List.of(given.fieldNames());
    int column = names.indexOf(input.name());
    if (column < 0 || column != names.lastIndexOf(input.name())) {
      throw new IllegalArgumentException(
          "the kernel takes one column \"%s\", and the Dataset has %s"
              .formatted(input.name(), names));
    }
    StructField found = given.fields()[column];
    if (!found.dataType().equals(input.dataType())) {
      throw new IllegalArgumentException(
          "the kernel takes \"%s\" as %s, and the column is %s; cast it"
              .formatted(input.name(), input.dataType().sql(), found.dataType().sql()));
    }
    return column;
  }

  private static List<Primitive> types(StructType columns) {
    return Arrays.stream(columns.fields()).map(SparkKernel::type).toList();
  }

  private static Primitive type(StructField column) {
    return switch (column.dataType().typeName()) {
      case "byte" -> Primitive.BYTE;
      case "short" -> Primitive.SHORT;
      case "integer" -> Primitive.INT;
      case "long" -> Primitive.LONG;
      case "float" -> Primitive.FLOAT;
      case "double" -> Primitive.DOUBLE;
      default ->
          throw new IllegalArgumentException(
              "\"%s\" is %s; a kernel's columns are tinyint, smallint, int, bigint, float or double"
                  .formatted(column.name(), column.dataType().sql()));
    };
  }
}
