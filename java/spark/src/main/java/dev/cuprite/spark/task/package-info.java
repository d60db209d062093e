/** What a Spark task runs. It names no Spark type, so it is tested and timed on any GPU host. */
package dev.cuprite.spark.task;
