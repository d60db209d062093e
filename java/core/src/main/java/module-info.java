/** GPU computing for Java. */
@org.jspecify.annotations.NullMarked
module dev.cuprite {
  requires static jdk.jfr;
  requires static org.jspecify;

  exports dev.cuprite;
}
