package dev.cuprite.spark.task;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.Optional;

/** Where a task finds the files of its split. */
public interface Storage {
  /** Returns the file on this host, if the device can read it as it is. */
  Optional<Path> local(String file);

  /** Opens any other file at a position. */
  InputStream open(String file, long position) throws IOException;

  /** Returns a folder for the copies of such files. */
  Path scratch();
}
