/** The {@code cuprite} command line tool: a class a command, each listed in {@link Main}. */
@NullMarked
package dev.cuprite.cli;

import org.jspecify.annotations.NullMarked;
