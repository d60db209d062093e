package dev.cuprite.spark.task;

import java.util.Collections;
import java.util.Iterator;
import java.util.NoSuchElementException;
import org.jspecify.annotations.Nullable;

/** An iterator that makes its elements a page at a time, when they are asked for. */
abstract class Pages<T> implements Iterator<T> {
  private @Nullable Iterator<T> page = Collections.emptyIterator();

  /** Returns null after the last. */
  abstract @Nullable Iterator<T> nextPage();

  @Override
  public final boolean hasNext() {
    while (page != null && !page.hasNext()) {
      page = nextPage();
    }
    return page != null;
  }

  @Override
  public final T next() {
    if (!hasNext() || page == null) {
      throw new NoSuchElementException();
    }
    return page.next();
  }
}
