package dev.cuprite.junit;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.ClassTemplate;
import org.junit.jupiter.api.TestTemplate;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * Runs a test on the CPU device and on each GPU, or on the one that {@code -Dcuprite.device} names.
 * On a method it takes the place of {@code @Test}. On a class it repeats every test in it,
 * parameterized ones too.
 */
@Documented
@Inherited
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.TYPE, ElementType.METHOD})
@ClassTemplate
@TestTemplate
@ExtendWith({CupriteExtension.class, EachDevice.class})
public @interface OnEachDevice {}
