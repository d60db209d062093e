/**
 * Kernels and MapReduce jobs on Apache Spark 4: start at {@link SparkKernel} or {@link SparkJob}.
 */
package dev.cuprite.spark;
