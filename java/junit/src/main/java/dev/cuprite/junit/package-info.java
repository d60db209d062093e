/** A JUnit extension that gives each test a device of its own, and checks what it leaves behind. */
@org.jspecify.annotations.NullMarked
package dev.cuprite.junit;
